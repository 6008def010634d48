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

// pathCondition says under which condition the expression being scanned is evaluated.
type pathCondition struct {
	config.Condition
	// logical is set in an operand of && or ||, whose failure the other operand can hide from 1.10.
	logical bool
}

func (cond pathCondition) under(reach config.Reach) pathCondition {
	cond.Reach = max(cond.Reach, reach)
	return cond
}

// settled says how surely the expression is evaluated, without looking up a local value in another file.
func (cond pathCondition) settled() config.Reach {
	if cond.Local != "" {
		return cond.under(config.Possible).Reach
	}
	return cond.Reach
}

// on gives the condition for one rule. In an operand of && or ||, a release that short-circuits may not fail.
func (cond pathCondition) on(rule *Rule, subject string) config.Condition {
	if !cond.logical {
		return cond.Condition
	}
	if support, _ := rule.support(subject); !shortCircuits.Set().Without(support.Accepts.Set()).Empty() {
		return cond.under(config.Possible).Condition
	}
	return cond.Condition
}

// onLocal defers the decision to a local value, which may be in another file.
func (cond pathCondition) onLocal(expr hclsyntax.Expression, negated bool) pathCondition {
	symbol := syntax.Symbol(expr)
	if cond.Local != "" || !strings.HasPrefix(symbol, "local.") {
		return cond.under(config.Possible)
	}
	cond.Local, cond.Negated = symbol, negated
	return cond
}

// ifAny gives the condition for what is evaluated once for each item of a collection.
func (cond pathCondition) ifAny(collection hclsyntax.Expression) pathCondition {
	switch n, written := syntax.Length(collection); {
	case !written:
		return cond.onLocal(collection, false)
	case n == 0:
		return cond.under(config.Unreached)
	}
	return cond
}

// branches gives the conditions for the two results of a conditional.
func (cond pathCondition) branches(condition hclsyntax.Expression) (yes, no pathCondition) {
	switch condition := syntax.Bare(condition).(type) {
	case *hclsyntax.UnaryOpExpr:
		if condition.Op == hclsyntax.OpLogicalNot {
			no, yes = cond.branches(condition.Val)
			return yes, no
		}
	case *hclsyntax.LiteralValueExpr:
		if syntax.Is(condition, true) {
			return cond, cond.under(config.Unreached)
		}
		if syntax.Is(condition, false) {
			return cond.under(config.Unreached), cond
		}
	}
	return cond.onLocal(condition, false), cond.onLocal(condition, true)
}

func (s *scanner) walkAll(cond pathCondition, exprs ...hclsyntax.Expression) {
	for _, expr := range exprs {
		s.walk(expr, cond)
	}
}

func (s *scanner) walk(expr hclsyntax.Expression, cond pathCondition) {
	switch e := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		s.reference(e, cond)
	case *hclsyntax.FunctionCallExpr:
		s.call(e, cond)
	case *hclsyntax.ConditionalExpr:
		yes, no := cond.branches(e.Condition)
		s.walk(e.Condition, cond)
		s.walk(e.TrueResult, yes)
		s.walk(e.FalseResult, no)
	case *hclsyntax.ForExpr:
		s.loop(e, cond)
	case *hclsyntax.BinaryOpExpr:
		if e.Op == hclsyntax.OpLogicalAnd || e.Op == hclsyntax.OpLogicalOr {
			s.offer(s.expression["op:logical"], cursor{expr: e, at: e.Range()}, cond)
			cond.logical = true
		}
		s.walkAll(cond, e.LHS, e.RHS)
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			s.walk(item.KeyExpr, cond)
			s.walk(item.ValueExpr, s.underKey(item.KeyExpr, cond))
		}
	case *hclsyntax.ObjectConsKeyExpr:
		if e.ForceNonLiteral || hcl.ExprAsKeyword(e.Wrapped) == "" {
			s.walk(e.Wrapped, cond)
		}
	case *hclsyntax.SplatExpr:
		s.walk(e.Source, cond)
		s.walk(e.Each, cond.under(config.Possible))
	case *hclsyntax.TupleConsExpr:
		s.walkAll(cond, e.Exprs...)
	case *hclsyntax.TemplateExpr:
		s.walkAll(cond, e.Parts...)
	case *hclsyntax.IndexExpr:
		s.walkAll(cond, e.Collection, e.Key)
	case *hclsyntax.TemplateWrapExpr:
		s.walk(e.Wrapped, cond)
	case *hclsyntax.TemplateJoinExpr:
		s.walk(e.Tuple, cond)
	case *hclsyntax.ParenthesesExpr:
		s.walk(e.Expression, cond)
	case *hclsyntax.RelativeTraversalExpr:
		s.walk(e.Source, cond)
	case *hclsyntax.UnaryOpExpr:
		s.walk(e.Val, cond)
	}
}

// underKey allows for JSON, where a dynamic block inside a provider's nested block looks like an object.
func (s *scanner) underKey(key hclsyntax.Expression, cond pathCondition) pathCondition {
	if s.Form == syntax.JSON {
		if name, _ := syntax.Text(key); name == "dynamic" {
			return cond.under(config.Possible)
		}
	}
	return cond
}

func (s *scanner) loop(e *hclsyntax.ForExpr, cond pathCondition) {
	s.walk(e.CollExpr, cond)
	s.symbols = append(s.symbols, e.KeyVar, e.ValVar)
	cond = cond.ifAny(e.CollExpr)
	if e.CondExpr != nil {
		s.walk(e.CondExpr, cond)
		cond, _ = cond.branches(e.CondExpr)
	}
	s.walkAll(cond, e.KeyExpr, e.ValExpr)
	s.symbols = s.symbols[:len(s.symbols)-2]
}

func (s *scanner) reference(e *hclsyntax.ScopeTraversalExpr, cond pathCondition) {
	root := e.Traversal.RootName()
	// In a template file, every name is one of the template's own variables.
	if rows := s.expression["ref:"+root]; rows != nil && s.kind != config.TemplateFile && !slices.Contains(s.symbols, root) {
		s.offer(rows, cursor{expr: e, at: e.Range(), match: config.Match{Subject: syntax.AddressOf(e).Prefix(2)}}, cond)
	}
}

func (s *scanner) call(e *hclsyntax.FunctionCallExpr, cond pathCondition) {
	name, core := strings.CutPrefix(e.Name, "core::")
	construct := cursor{expr: e, call: e, at: e.NameRange, match: config.Match{Subject: name}}
	if core {
		s.offer(s.expression["call:core::"], construct, cond)
	}
	if strings.HasPrefix(name, "provider::") {
		s.offer(s.expression["call:provider::"], construct, cond)
	}
	s.offer(s.expression["call:"+name], construct, cond)
	s.offer(s.expression["call:*"], construct, cond)
	if name == "templatefile" && len(e.Args) == 2 && s.kind != config.TemplateFile {
		s.include(e, cond)
	}

	s.calls++
	for i, argument := range e.Args {
		switch {
		case name == "convert" && i == 1: // A type, in which list(string) calls nothing.
		case name == "can", name == "try" && i < len(e.Args)-1:
			s.walk(argument, cond.under(config.Sheltered))
		case name == "try" && i > 0:
			s.walk(argument, cond.under(config.Possible)) // Only if all before it fail.
		case e.ExpandFinal && i < len(e.Args)-1:
			s.walk(argument, cond.under(config.Possible)) // Only if the list to expand is known.
		default:
			s.walk(argument, cond)
		}
	}
	s.calls--
}

func (s *scanner) include(e *hclsyntax.FunctionCallExpr, cond pathCondition) {
	// A template is rendered only once its variables are known, as an object is whose keys are written out.
	_, isObject := syntax.Bare(e.Args[1]).(*hclsyntax.ObjectConsExpr)
	if _, isKnown := syntax.Length(e.Args[1]); !isObject || !isKnown || cond.logical {
		cond = cond.under(config.Possible)
	}
	if cond.Reach != config.Unreached {
		cond.Owner = s.owner()
		s.includes = append(s.includes, config.Include{Path: config.PatternOf(e.Args[0]), Condition: cond.Condition})
	}
}
