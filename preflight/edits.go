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

func (s *site) replace(start, end int, text string) finding.Edit {
	return finding.Edit{Offset: start, Old: string(s.Source[start:end]), New: text}
}

// lineAround returns the start of the line that holds start, and the end of the line that holds end.
func (s *site) lineAround(start, end int) (from, to int) {
	rest, _, _ := bytes.Cut(s.Source[end:], []byte("\n"))
	return bytes.LastIndexByte(s.Source[:start], '\n') + 1, min(end+len(rest)+1, len(s.Source))
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

// remove deletes a range, and its lines too if nothing else stands on them.
func (s *site) remove(r hcl.Range) []finding.Edit {
	start, end := r.Start.Byte, r.End.Byte
	if from, to := s.lineAround(start, end); isBlank(s.Source[from:start]) && isBlank(s.Source[end:to]) {
		return []finding.Edit{s.replace(from, to, "")}
	}
	end = len(s.Source) - len(bytes.TrimLeft(s.Source[end:], " \t"))
	// No space is left at the end of a line, nor inside an empty {}.
	if end == len(s.Source) || strings.ContainsRune("}\r\n", rune(s.Source[end])) {
		start = len(bytes.TrimRight(s.Source[:start], " \t"))
	}
	return []finding.Edit{s.replace(start, end, "")}
}

func deleteArgument(s *site) []finding.Edit {
	if s.expr == nil {
		return nil
	}
	return s.remove(s.argument.SrcRange)
}

// deleteUnlessOverriding leaves an override alone, since the value that it replaces would come back.
func deleteUnlessOverriding(s *site) []finding.Edit {
	if s.kind == config.OverrideFile {
		return nil
	}
	return deleteArgument(s)
}

// deleteUnlessInherited leaves a run's argument alone where the file's test block would supply another value.
func deleteUnlessInherited(s *site) []finding.Edit {
	if s.testRuns().defaults {
		return nil
	}
	return deleteArgument(s)
}

// deleteForgettingLifecycle drops a lifecycle that says only what a bare removed block does on OpenTofu.
func deleteForgettingLifecycle(s *site) []finding.Edit {
	block := s.enclosing(0)
	if s.expr != nil || block.Type != "lifecycle" || len(block.Body.Attributes) != 1 || len(s.top().Body.Blocks) != 1 ||
		!syntax.Is(syntax.Argument(block, "destroy"), false) {
		return nil
	}
	return s.remove(block.Range())
}

func deleteCorePrefix(s *site) []finding.Edit {
	name := s.call.NameRange
	return []finding.Edit{s.replace(name.Start.Byte, name.End.Byte, s.sighting.Subject)}
}

func deleteResourcePrefix(s *site) []finding.Edit {
	address, ok := s.expr.(*hclsyntax.ScopeTraversalExpr)
	// A resource type that is also a keyword needs its prefix.
	if names := withinModule(syntax.AddressOf(s.expr).Names); !ok || slices.Contains([]string{"data", "ephemeral", "module", "resource"}, names[1]) {
		return nil
	}
	start := address.SrcRange.Start.Byte
	text := string(s.Source[start:address.SrcRange.End.Byte])
	if !strings.HasPrefix(text, "resource.") {
		if strings.Count(text, ".resource.") != 1 {
			return nil
		}
		start += strings.Index(text, ".resource.") + 1
	}
	return []finding.Edit{s.replace(start, start+len("resource."), "")}
}

// rewriteConvert turns convert(x, number) into tonumber(x), and likewise for string and bool.
func rewriteConvert(s *site) []finding.Edit {
	if len(s.call.Args) != 2 || s.call.ExpandFinal {
		return nil
	}
	keyword := hcl.ExprAsKeyword(s.call.Args[1])
	if !slices.Contains([]string{"string", "number", "bool"}, keyword) {
		return nil
	}
	name, value, target := s.call.NameRange, s.call.Args[0].Range(), s.call.Args[1].Range()
	edits := []finding.Edit{s.replace(name.Start.Byte, name.End.Byte, "to"+keyword)}
	if between := s.Source[value.End.Byte:target.Start.Byte]; string(bytes.TrimSpace(between)) == "," {
		return append(edits, s.replace(value.End.Byte, target.End.Byte, ""))
	}
	// A comment stands between the arguments. It stays, and so does one comma, which may trail.
	after := s.Source[target.End.Byte:s.call.CloseParenRange.Start.Byte]
	if bytes.Contains(after, []byte(",")) {
		return nil
	}
	return append(edits, s.remove(target)...)
}

// addHostname is unsafe: the argument beats TF_CLOUD_HOSTNAME, which may name another host wherever the configuration really runs.
func addHostname(s *site) []finding.Edit {
	const hostname = `hostname = "app.terraform.io"`
	block := s.enclosing(0)
	if s.expr != nil || syntax.Argument(block, "hostname") != nil {
		return nil
	}
	opening, closing := block.OpenBraceRange.End.Byte, block.CloseBraceRange.Start.Byte
	from, to := s.lineAround(block.TypeRange.Start.Byte, opening)
	line := string(s.Source[from:to])
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	step, newline := "  ", "\n"
	if strings.HasPrefix(indent, "\t") {
		step = "\t"
	}
	if strings.HasSuffix(line, "\r\n") {
		newline = "\r\n"
	}
	if closing >= to {
		if bytes.Contains(s.Source[opening:to], []byte("/*")) {
			return nil // The next line may be inside the comment.
		}
		return []finding.Edit{s.replace(to, to, indent+step+hostname+newline)}
	}
	// A block on one line can hold only one argument, so it has to open up.
	text := newline + indent + step + hostname + newline
	if inner := bytes.TrimSpace(s.Source[opening:closing]); len(inner) > 0 {
		text += indent + step + string(inner) + newline
	}
	return []finding.Edit{s.replace(opening, closing, text+indent)}
}
