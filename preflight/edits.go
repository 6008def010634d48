package preflight

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/syntax"
)

func (c *cursor) replace(start, end int, text string) finding.Edit {
	return finding.Edit{Offset: start, Old: string(c.Source[start:end]), New: text}
}

// lineAround returns the start of the line that holds start, and the end of the line that holds end.
func (c *cursor) lineAround(start, end int) (from, to int) {
	rest, _, _ := bytes.Cut(c.Source[end:], []byte("\n"))
	return bytes.LastIndexByte(c.Source[:start], '\n') + 1, min(end+len(rest)+1, len(c.Source))
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

// remove deletes a range, and its lines too if nothing else stands on them.
func (c *cursor) remove(r hcl.Range) []finding.Edit {
	start, end := r.Start.Byte, r.End.Byte
	if from, to := c.lineAround(start, end); isBlank(c.Source[from:start]) && isBlank(c.Source[end:to]) {
		return []finding.Edit{c.replace(from, to, "")}
	}
	end = len(c.Source) - len(bytes.TrimLeft(c.Source[end:], " \t"))
	// No space is left at the end of a line, nor inside an empty {}.
	if end == len(c.Source) || strings.ContainsRune("}\r\n", rune(c.Source[end])) {
		start = len(bytes.TrimRight(c.Source[:start], " \t"))
	}
	return []finding.Edit{c.replace(start, end, "")}
}

func deleteArgument(c *cursor) []finding.Edit {
	if c.expr == nil {
		return nil
	}
	return c.remove(c.argument.SrcRange)
}

// deleteUnlessOverriding leaves an override alone, since the value that it replaces would come back.
func deleteUnlessOverriding(c *cursor) []finding.Edit {
	if c.kind == config.OverrideFile {
		return nil
	}
	return deleteArgument(c)
}

// deleteUnlessInherited leaves a run's argument alone where the file's test block would supply another value.
func deleteUnlessInherited(c *cursor) []finding.Edit {
	if c.testRuns().defaults {
		return nil
	}
	return deleteArgument(c)
}

// deleteForgettingLifecycle drops a lifecycle that says only what a bare removed block does on OpenTofu.
func deleteForgettingLifecycle(c *cursor) []finding.Edit {
	block := c.enclosing(0)
	if c.expr != nil || block.Type != "lifecycle" || len(block.Body.Attributes) != 1 || len(c.top().Body.Blocks) != 1 ||
		!syntax.Is(syntax.Argument(block, "destroy"), false) {
		return nil
	}
	return c.remove(block.Range())
}

func deleteCorePrefix(c *cursor) []finding.Edit {
	name := c.call.NameRange
	return []finding.Edit{c.replace(name.Start.Byte, name.End.Byte, c.match.Subject)}
}

func deleteResourcePrefix(c *cursor) []finding.Edit {
	address, ok := c.expr.(*hclsyntax.ScopeTraversalExpr)
	// A resource type that is also a keyword needs its prefix.
	names := withinModule(syntax.AddressOf(c.expr).Names)
	if !ok || slices.Contains([]string{"data", "ephemeral", "module", "resource"}, names[1]) {
		return nil
	}
	start := address.SrcRange.Start.Byte
	text := string(c.Source[start:address.SrcRange.End.Byte])
	if !strings.HasPrefix(text, "resource.") {
		if strings.Count(text, ".resource.") != 1 {
			return nil
		}
		start += strings.Index(text, ".resource.") + 1
	}
	return []finding.Edit{c.replace(start, start+len("resource."), "")}
}

// rewriteConvert turns convert(x, number) into tonumber(x), and likewise for string and bool.
func rewriteConvert(c *cursor) []finding.Edit {
	if len(c.call.Args) != 2 || c.call.ExpandFinal {
		return nil
	}
	keyword := hcl.ExprAsKeyword(c.call.Args[1])
	if !slices.Contains([]string{"string", "number", "bool"}, keyword) {
		return nil
	}
	name, value, target := c.call.NameRange, c.call.Args[0].Range(), c.call.Args[1].Range()
	edits := []finding.Edit{c.replace(name.Start.Byte, name.End.Byte, "to"+keyword)}
	if between := c.Source[value.End.Byte:target.Start.Byte]; string(bytes.TrimSpace(between)) == "," {
		return append(edits, c.replace(value.End.Byte, target.End.Byte, ""))
	}
	// A comment stands between the arguments. It stays, and so does one comma, which may trail.
	after := c.Source[target.End.Byte:c.call.CloseParenRange.Start.Byte]
	if bytes.Contains(after, []byte(",")) {
		return nil
	}
	return append(edits, c.remove(target)...)
}

// addHostname is unsafe: the argument beats TF_CLOUD_HOSTNAME,
// which may name another host wherever the configuration really runs.
func addHostname(c *cursor) []finding.Edit {
	const hostname = `hostname = "app.terraform.io"`
	block := c.enclosing(0)
	if c.expr != nil || syntax.Argument(block, "hostname") != nil {
		return nil
	}
	opening, closing := block.OpenBraceRange.End.Byte, block.CloseBraceRange.Start.Byte
	from, to := c.lineAround(block.TypeRange.Start.Byte, opening)
	line := string(c.Source[from:to])
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	step, newline := "  ", "\n"
	if strings.HasPrefix(indent, "\t") {
		step = "\t"
	}
	if strings.HasSuffix(line, "\r\n") {
		newline = "\r\n"
	}
	if closing >= to {
		if bytes.Contains(c.Source[opening:to], []byte("/*")) {
			return nil // The next line may be inside the comment.
		}
		return []finding.Edit{c.replace(to, to, indent+step+hostname+newline)}
	}
	// A block on one line can hold only one argument, so it has to open up.
	text := newline + indent + step + hostname + newline
	if inner := bytes.TrimSpace(c.Source[opening:closing]); len(inner) > 0 {
		text += indent + step + string(inner) + newline
	}
	return []finding.Edit{c.replace(opening, closing, text+indent)}
}
