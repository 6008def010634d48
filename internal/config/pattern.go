package config

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/syntax"
)

// Pattern is a string made of text, local values and paths, such as "./${local.dir}".
// Symbols stand between pairs of NUL bytes. The empty pattern means "not given".
type Pattern string

const (
	symbolEdge = "\x00"
	// computed is a pattern that nothing can expand.
	computed Pattern = symbolEdge + symbolEdge
)

// PatternOf reduces an expression to a pattern.
func PatternOf(expr hclsyntax.Expression) Pattern {
	if expr == nil {
		return ""
	}
	if text, ok := syntax.Text(expr); ok && !strings.Contains(text, symbolEdge) {
		return Pattern(text)
	}
	if symbol := syntax.Symbol(expr); symbol != "" {
		return Pattern(symbolEdge + symbol + symbolEdge)
	}
	template, ok := syntax.Bare(expr).(*hclsyntax.TemplateExpr)
	if !ok {
		return computed
	}
	var pattern strings.Builder
	for _, part := range template.Parts {
		pattern.WriteString(string(PatternOf(part)))
	}
	return Pattern(pattern.String())
}

// expand fills in the symbols, whose values are patterns too.
func (p Pattern) expand(lookup func(symbol string) Pattern) (string, bool) {
	const mostSymbols = 64 // Also ends a cycle.
	text := string(p)
	for range mostSymbols {
		before, rest, found := strings.Cut(text, symbolEdge)
		if !found {
			return text, true
		}
		symbol, after, _ := strings.Cut(rest, symbolEdge)
		value := lookup(symbol)
		if value == computed {
			break
		}
		text = before + string(value) + after
	}
	return "", false
}
