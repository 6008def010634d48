package preflight

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
)

const shortCircuits release.Spec = "1.10+"

// proviso says under which condition the expression being scanned is evaluated.
type proviso struct {
	config.Proviso
	// logical is set in an operand of && or ||, whose failure the other operand can hide from 1.10.
	logical bool
}

func (g proviso) under(reach config.Reach) proviso {
	g.Reach = max(g.Reach, reach)
	return g
}

// settled says how surely the expression is evaluated, without looking up a local value in another file.
func (g proviso) settled() config.Reach {
	if g.Local != "" {
		return g.under(config.Possible).Reach
	}
	return g.Reach
}

// on gives the condition for one rule. In an operand of && or ||, a release that short-circuits may not fail.
func (g proviso) on(rule *Rule, subject string) config.Proviso {
	if !g.logical {
		return g.Proviso
	}
	if support, _ := rule.support(subject); !shortCircuits.Set().Without(support.Accepts.Set()).Empty() {
		return g.under(config.Possible).Proviso
	}
	return g.Proviso
}

// onLocal defers the decision to a local value, which may be in another file.
func (g proviso) onLocal(expr hclsyntax.Expression, negated bool) proviso {
	symbol := syntax.Symbol(expr)
	if g.Local != "" || !strings.HasPrefix(symbol, "local.") {
		return g.under(config.Possible)
	}
	g.Local, g.Negated = symbol, negated
	return g
}

// ifAny gives the condition for what is evaluated once for each item of a collection.
func (g proviso) ifAny(collection hclsyntax.Expression) proviso {
	switch n, written := syntax.Length(collection); {
	case !written:
		return g.onLocal(collection, false)
	case n == 0:
		return g.under(config.Unreached)
	}
	return g
}

// branches gives the conditions for the two results of a conditional.
func (g proviso) branches(condition hclsyntax.Expression) (yes, no proviso) {
	switch condition := syntax.Bare(condition).(type) {
	case *hclsyntax.UnaryOpExpr:
		if condition.Op == hclsyntax.OpLogicalNot {
			no, yes = g.branches(condition.Val)
			return yes, no
		}
	case *hclsyntax.LiteralValueExpr:
		if syntax.Is(condition, true) {
			return g, g.under(config.Unreached)
		}
		if syntax.Is(condition, false) {
			return g.under(config.Unreached), g
		}
	}
	return g.onLocal(condition, false), g.onLocal(condition, true)
}

func (s *scanner) walkAll(g proviso, exprs ...hclsyntax.Expression) {
	for _, expr := range exprs {
		s.walk(expr, g)
	}
}

func (s *scanner) walk(expr hclsyntax.Expression, g proviso) {
	switch e := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		s.reference(e, g)
	case *hclsyntax.FunctionCallExpr:
		s.call(e, g)
	case *hclsyntax.ConditionalExpr:
		yes, no := g.branches(e.Condition)
		s.walk(e.Condition, g)
		s.walk(e.TrueResult, yes)
		s.walk(e.FalseResult, no)
	case *hclsyntax.ForExpr:
		s.loop(e, g)
	case *hclsyntax.BinaryOpExpr:
		if e.Op == hclsyntax.OpLogicalAnd || e.Op == hclsyntax.OpLogicalOr {
			s.offer(s.expression["op:logical"], site{expr: e, at: e.Range()}, g)
			g.logical = true
		}
		s.walkAll(g, e.LHS, e.RHS)
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			s.walk(item.KeyExpr, g)
			s.walk(item.ValueExpr, s.underKey(item.KeyExpr, g))
		}
	case *hclsyntax.ObjectConsKeyExpr:
		if e.ForceNonLiteral || hcl.ExprAsKeyword(e.Wrapped) == "" {
			s.walk(e.Wrapped, g)
		}
	case *hclsyntax.SplatExpr:
		s.walk(e.Source, g)
		s.walk(e.Each, g.under(config.Possible))
	case *hclsyntax.TupleConsExpr:
		s.walkAll(g, e.Exprs...)
	case *hclsyntax.TemplateExpr:
		s.walkAll(g, e.Parts...)
	case *hclsyntax.IndexExpr:
		s.walkAll(g, e.Collection, e.Key)
	case *hclsyntax.TemplateWrapExpr:
		s.walk(e.Wrapped, g)
	case *hclsyntax.TemplateJoinExpr:
		s.walk(e.Tuple, g)
	case *hclsyntax.ParenthesesExpr:
		s.walk(e.Expression, g)
	case *hclsyntax.RelativeTraversalExpr:
		s.walk(e.Source, g)
	case *hclsyntax.UnaryOpExpr:
		s.walk(e.Val, g)
	}
}

// underKey allows for JSON, where a dynamic block inside a provider's nested block looks like an object.
func (s *scanner) underKey(key hclsyntax.Expression, g proviso) proviso {
	if s.Form == syntax.JSON {
		if name, _ := syntax.Text(key); name == "dynamic" {
			return g.under(config.Possible)
		}
	}
	return g
}

func (s *scanner) loop(e *hclsyntax.ForExpr, g proviso) {
	s.walk(e.CollExpr, g)
	s.symbols = append(s.symbols, e.KeyVar, e.ValVar)
	g = g.ifAny(e.CollExpr)
	if e.CondExpr != nil {
		s.walk(e.CondExpr, g)
		g, _ = g.branches(e.CondExpr)
	}
	s.walkAll(g, e.KeyExpr, e.ValExpr)
	s.symbols = s.symbols[:len(s.symbols)-2]
}

func (s *scanner) reference(e *hclsyntax.ScopeTraversalExpr, g proviso) {
	root := e.Traversal.RootName()
	// In a template file, every name is one of the template's own variables.
	if rows := s.expression["ref:"+root]; rows != nil && s.kind != config.TemplateFile && !slices.Contains(s.symbols, root) {
		s.offer(rows, site{expr: e, at: e.Range(), sighting: config.Sighting{Subject: syntax.AddressOf(e).Prefix(2)}}, g)
	}
}

func (s *scanner) call(e *hclsyntax.FunctionCallExpr, g proviso) {
	name, core := strings.CutPrefix(e.Name, "core::")
	construct := site{expr: e, call: e, at: e.NameRange, sighting: config.Sighting{Subject: name}}
	if core {
		s.offer(s.expression["call:core::"], construct, g)
	}
	if strings.HasPrefix(name, "provider::") {
		s.offer(s.expression["call:provider::"], construct, g)
	}
	s.offer(s.expression["call:"+name], construct, g)
	s.offer(s.expression["call:*"], construct, g)
	if name == "templatefile" && len(e.Args) == 2 && s.kind != config.TemplateFile {
		s.include(e, g)
	}

	s.calls++
	for i, argument := range e.Args {
		switch {
		case name == "convert" && i == 1: // A type, in which list(string) calls nothing.
		case name == "can", name == "try" && i < len(e.Args)-1:
			s.walk(argument, g.under(config.Sheltered))
		case name == "try" && i > 0:
			s.walk(argument, g.under(config.Possible)) // Only if all before it fail.
		case e.ExpandFinal && i < len(e.Args)-1:
			s.walk(argument, g.under(config.Possible)) // Only if the list to expand is known.
		default:
			s.walk(argument, g)
		}
	}
	s.calls--
}

func (s *scanner) include(e *hclsyntax.FunctionCallExpr, g proviso) {
	// A template is rendered only once its variables are known, as an object is whose keys are written out.
	computedKey := slices.ContainsFunc(syntax.Items(e.Args[1]), func(item hclsyntax.ObjectConsItem) bool { return syntax.NeedsScope(item.KeyExpr) })
	if _, written := syntax.Bare(e.Args[1]).(*hclsyntax.ObjectConsExpr); !written || computedKey || g.logical {
		g = g.under(config.Possible)
	}
	if g.Reach != config.Unreached {
		g.Owner = s.owner()
		s.includes = append(s.includes, config.Include{Path: config.PatternOf(e.Args[0]), Proviso: g.Proviso})
	}
}
