package config

import (
	"iter"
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
	// needsLocals stands in the remembered facts for a pattern with local values, any part of which may be a secret.
	needsLocals Pattern = symbolEdge + "local" + symbolEdge

	modulePath = symbolEdge + "path.module" + symbolEdge
	rootPath   = symbolEdge + "path.root" + symbolEdge
)

// PatternOf reduces an expression to a pattern.
func PatternOf(expr hclsyntax.Expression) Pattern {
	if expr == nil {
		return ""
	}
	if address := syntax.AddressOf(expr); len(address.Names) >= 2 && !address.Keyed && !address.Wildcard {
		return Pattern(symbolEdge + strings.Join(address.Names, ".") + symbolEdge)
	}
	template, ok := syntax.Bare(expr).(*hclsyntax.TemplateExpr)
	if !ok {
		if text, ok := syntax.Text(expr); ok && !strings.Contains(text, symbolEdge) && len(text) <= maxPattern {
			return Pattern(text)
		}
		return computed
	}
	var pattern strings.Builder
	for _, part := range template.Parts {
		text := PatternOf(part)
		pattern.WriteString(string(text))
		if text == computed || pattern.Len() > maxPattern {
			return computed
		}
	}
	return Pattern(pattern.String())
}

// withLocals fills in the local values, which are patterns too. Only path.module and path.root remain as symbols.
func (p Pattern) withLocals(local func(symbol string) Pattern) Pattern {
	return p.filled(func(symbol string) Pattern {
		if !strings.HasPrefix(symbol, "local.") {
			return computed
		}
		return local(symbol)
	})
}

// filled is withLocals for symbols of any kind.
func (p Pattern) filled(value func(symbol string) Pattern) Pattern {
	const mostSymbols = 64 // Also ends a cycle.
	done, text := "", string(p)
	for range mostSymbols {
		before, rest, found := strings.Cut(text, symbolEdge)
		if !found {
			return Pattern(done + text)
		}
		symbol, after, _ := strings.Cut(rest, symbolEdge)
		switch spelled := symbolEdge + symbol + symbolEdge; {
		case spelled == modulePath, spelled == rootPath:
			done, text = done+before+spelled, after
		case symbol != "" && len(done)+len(text) <= maxPattern:
			done, text = done+before, string(value(symbol))+after
		default:
			return computed
		}
	}
	return computed
}

// reduction turns a pattern without local values into what is kept of it.
type reduction func(Pattern) Pattern

func asSource(p Pattern) Pattern {
	if strings.Contains(string(p), symbolEdge) {
		return computed
	}
	return sourceID(string(p))
}

func asPath(p Pattern) Pattern {
	if len(p) > maxPath {
		return computed
	}
	return p
}

// patterns yields the source of each call, then the path of each template.
func (f *Facts) patterns() iter.Seq2[*Pattern, reduction] {
	return func(yield func(*Pattern, reduction) bool) {
		for i := range f.Calls {
			if !yield(&f.Calls[i].Source, asSource) {
				return
			}
		}
		for i := range f.Includes {
			if !yield(&f.Includes[i].Path, asPath) {
				return
			}
		}
	}
}

// concealed returns what may be remembered of a pattern while the local values are not known.
func (p Pattern) concealed(reduce reduction) Pattern {
	hasLocals := false
	filled := p.withLocals(func(string) Pattern {
		hasLocals = true
		return ""
	})
	if hasLocals && filled != computed {
		return needsLocals
	}
	return reduce(filled)
}

// locate turns a template's pattern into a path from the root module. moduleDir is such a path too.
func (p Pattern) locate(moduleDir string) string {
	return strings.ReplaceAll(strings.ReplaceAll(string(p), modulePath, moduleDir), rootPath, ".")
}
