package terragrunt

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tofuw/internal/finding"
	"tofuw/internal/syntax"
)

const (
	// UnknownValue is an expression that refers to nothing, calls nothing and is no constant, so no rule
	// has anything to say of it.
	UnknownValue = "([for unknown in [] : unknown][0])"
	// gapPlaceholder holds the place of what cannot be worked out, until the text around it shows how to
	// spell an unknown value there.
	gapPlaceholder = "tofuw_does_not_know"
	// maxPlaced bounds the lines whose places are kept. The rest have that of the first.
	maxPlaced = 20_000
)

// draft is the text of a string, as far as it can be worked out.
type draft struct {
	text strings.Builder
	// lines has the place at which each line was written, and gaps the cause of each gapPlaceholder.
	lines []finding.Place
	gaps  []*Obstacle
}

// write adds text that was all computed at one place.
func (d *draft) write(text string, place finding.Place) { d.quote(text, place, place.Line) }

// quote adds text that stands in a file, from a place up to the line last.
func (d *draft) quote(text string, place finding.Place, last int) {
	place.Column, place.Length = 1, 0
	for line := range strings.Lines(text) {
		if written := d.text.String(); len(d.lines) < maxPlaced && (written == "" || strings.HasSuffix(written, "\n")) {
			d.lines = append(d.lines, place)
		}
		d.text.WriteString(line)
		place.Line = min(place.Line+1, last)
	}
}

func (d *draft) leaveGap(c *config, at hcl.Range, cause *Obstacle) {
	d.gaps = append(d.gaps, cause)
	d.write(gapPlaceholder, c.place(at))
}

// render adds the value of expr. It takes a template apart, so that one unknown part leaves the others known.
func (d *draft) render(c *config, expr hclsyntax.Expression) {
	c.depth += depthOfAStep
	defer func() { c.depth -= depthOfAStep }()
	c.spend(costOfAValue)
	if c.depth < maxDepth && !c.exhausted() && d.renderParts(c, bare(expr)) {
		return
	}
	if text, blocked := c.asText(c.evaluate(expr, nil), "the value", expr.Range()); blocked != nil {
		d.leaveGap(c, expr.Range(), blocked)
	} else {
		d.write(text, c.place(expr.Range()))
	}
}

// renderParts reports false, having added nothing, if expr can only be evaluated whole.
func (d *draft) renderParts(c *config, expr hclsyntax.Expression) bool {
	switch expr := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		if !expr.Val.IsKnown() || expr.Val.IsMarked() || textOf(expr.Val) == "" {
			return false
		}
		end := expr.SrcRange.End
		c.charge(expr.Val)
		d.quote(textOf(expr.Val), c.place(expr.SrcRange), c.place(hcl.Range{Start: end, End: end}).Line)
	case *hclsyntax.TemplateExpr:
		for _, part := range expr.Parts {
			d.render(c, part)
		}
	case *hclsyntax.ConditionalExpr:
		switch condition, _ := c.asText(c.evaluate(expr.Condition, nil), "the condition", expr.Range()); condition {
		case "true":
			d.render(c, expr.TrueResult)
		case "false":
			d.render(c, expr.FalseResult)
		default:
			return false
		}
	case *hclsyntax.TemplateJoinExpr:
		loop, isLoop := expr.Tuple.(*hclsyntax.ForExpr)
		return isLoop && d.renderLoop(c, loop)
	case *hclsyntax.ScopeTraversalExpr:
		return d.renderLocal(c, expr.Traversal)
	case *hclsyntax.FunctionCallExpr:
		return d.renderFile(c, expr)
	default:
		return false
	}
	return true
}

func (d *draft) renderLoop(c *config, loop *hclsyntax.ForExpr) bool {
	items, _ := c.evaluate(loop.CollExpr, nil).Unmark()
	if !items.IsKnown() || items.IsNull() || !items.CanIterateElements() || !items.Length().IsKnown() {
		return false
	}
	inner := *c
	inner.outer, inner.bound = c, map[string]cty.Value{}
	maps.Copy(inner.bound, c.bound)
	for elements := items.ElementIterator(); elements.Next(); {
		inner.bound[loop.KeyVar], inner.bound[loop.ValVar] = elements.Element()
		d.render(&inner, loop.ValExpr)
		if c.exhausted() {
			break
		}
	}
	return true
}

func (d *draft) renderLocal(c *config, reference hcl.Traversal) bool {
	for c.outer != nil {
		c = c.outer
	}
	name := routeOf(reference[1:])
	if reference.RootName() != "local" || len(reference) != 2 || len(name) != 1 {
		return false
	}
	locals := c.localAttributes()
	c.spend(len(locals))
	attribute := locals[name[0]]
	if attribute != nil {
		d.render(c, attribute.Expr)
	}
	return attribute != nil
}

// renderFile lets the lines of file and templatefile keep their places in the file that is read.
func (d *draft) renderFile(c *config, call *hclsyntax.FunctionCallExpr) bool {
	switch {
	case call.Name == "file" && len(call.Args) == 1:
		name, blocked := c.asText(c.evaluate(call.Args[0], nil), "the path", call.NameRange)
		if blocked != nil {
			return false
		}
		f := c.read(c.beside(name))
		c.spend(len(f.text))
		if f.err == nil {
			d.quote(string(f.text), finding.WholeFile(c.spell(f.path, c.original)), len(f.text))
		}
		return f.err == nil
	case call.Name == templateFile && len(call.Args) == 2:
		template, blocked := c.template(c.evaluate(call.Args[0], nil), c.evaluate(call.Args[1], nil), call.NameRange)
		if blocked == nil {
			d.render(template, c.parse(template.file).Template)
		}
		return blocked == nil
	}
	return false
}

// code returns the draft as a module file. A gap that stands for more than a value hides code, and then its cause is returned.
func (d *draft) code(name string) (string, *Obstacle) {
	text := d.text.String()
	if len(d.gaps) == 0 {
		return text, nil
	}
	if strings.HasSuffix(name, ".json") || len(text) > maxFileSize {
		return "", d.gaps[0]
	}
	var filled strings.Builder
	var gapLines []int
	tokens, _ := hclsyntax.LexConfig([]byte(text), "", hcl.InitialPos)
	done := 0
	for _, token := range tokens {
		filled.WriteString(text[done:token.Range.Start.Byte])
		word, filler := string(token.Bytes), UnknownValue
		switch {
		case token.Type == hclsyntax.TokenQuotedLit || token.Type == hclsyntax.TokenStringLit:
			filler = "${" + UnknownValue + "}"
		case token.Type == hclsyntax.TokenIdent && word != gapPlaceholder && strings.Contains(word, gapPlaceholder):
			return "", d.gaps[min(len(gapLines), len(d.gaps)-1)] // It is part of a name.
		}
		gapLines = append(gapLines, slices.Repeat([]int{token.Range.Start.Line}, strings.Count(word, gapPlaceholder))...)
		filled.WriteString(strings.ReplaceAll(word, gapPlaceholder, filler))
		done = token.Range.End.Byte
	}
	if fault := syntax.Parse([]byte(filled.String()), syntax.Native).Fault; fault.Text != "" {
		guilty, _ := slices.BinarySearch(gapLines, fault.Span.Line)
		return "", d.gaps[min(guilty, len(d.gaps)-1)]
	}
	return filled.String(), nil
}

func quoted(text string) string { return literal(cty.StringVal(text)) }

// literal spells a value as an expression. What JSON spells, HCL reads too.
func literal(value cty.Value) string {
	value, _ = value.UnmarkDeep()
	spelled, _ := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON() // It refuses a value that is not wholly known.
	return cmp.Or(syntax.Verbatim(string(spelled)), UnknownValue)
}
