package preflight

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/syntax"
)

func isNative(s *site) bool { return s.Form == syntax.Native }

// parsedOnUse is for what fails as soon as its argument is looked at, whatever surrounds it in the expression.
func parsedOnUse(s *site) answer {
	return found(true).doubtedIf(s.reach != config.Evaluated || s.kind == config.TestFile)
}

// operand returns a call's nth argument, or nil.
func (s *site) operand(n int) hclsyntax.Expression {
	if n >= len(s.call.Args) || s.call.ExpandFinal {
		return nil
	}
	return s.call.Args[n]
}

// ifKnown is certain only if the collection is known, since a function is not called while an argument is unknown.
func (s *site) ifKnown(collection hclsyntax.Expression) answer {
	if _, written := syntax.Bare(collection).(*hclsyntax.TupleConsExpr); written {
		return found(true)
	}
	return found(true).given(proviso{Proviso: s.sighting.Proviso}.onLocal(collection, false).Proviso)
}

// convertsByKeyword matches every call of convert. A release without it takes the type, such as string,
// for a reference, and that error is not caught by try.
func convertsByKeyword(s *site) answer {
	if target := s.operand(1); target != nil && s.kind != config.TemplateFile && len(target.Variables()) > 0 {
		return parsedOnUse(s).given(config.Proviso{})
	}
	return found(true)
}

func (s *site) provider() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(s.sighting.Subject, "provider::"), "::")
	return name
}

func (s *site) inModule() bool { return s.kind == config.ModuleFile || s.kind == config.OverrideFile }

func callsBuiltIn(s *site) answer {
	return found(s.inModule() && s.provider() == "terraform").relatedTo("required_providers.terraform")
}

// crashesOnBuiltIn matches inside try too, since try does not catch a crash.
func crashesOnBuiltIn(s *site) answer {
	unsheltered := s.sighting.Proviso
	if unsheltered.Reach == config.Sheltered {
		unsheltered.Reach = config.Possible
	}
	return callsBuiltIn(s).given(unsheltered).doubtedIf(s.inModule() && config.Optional(s.top()))
}

func builtInIsDeclared(c scope, m *config.Sighting) certainty {
	declared, found := c.Lookup(m.Related)
	return certainIf(found && (declared.Provider == "" || strings.HasSuffix(declared.Provider, "builtin/terraform")), absent)
}

// whollyParenthesised matches the bug's condition: before 1.10.7, OpenTofu found no functions in an outermost pair of parentheses.
func whollyParenthesised(s *site) bool {
	if !s.inModule() || s.path() != "locals" && s.path() != "output" {
		return false
	}
	_, wrapped := s.argument.Expr.(*hclsyntax.ParenthesesExpr)
	return wrapped
}

func callsInImport(s *site) answer { return found(s.within("import")).relatedTo(s.provider()) }

// providerIsIdle matches the bug's condition: the call works by luck if something else has started the provider first.
func providerIsIdle(c scope, m *config.Sighting) certainty {
	for name := range c.Names() {
		if belongsTo(name, m.Related) || strings.HasPrefix(name.Text, "module.") || name.Text == "provider."+m.Related {
			return possible
		}
	}
	return certain
}

// extendsWidely is certain only for constant arguments, since cidrsubnets is not called while one is unknown.
func extendsWidely(s *site) answer {
	prefix, known := syntax.Text(s.operand(0))
	if len(s.call.Args) < 2 || known && !strings.Contains(prefix, ":") {
		return answer{}
	}
	wide := false
	for _, argument := range s.call.Args[1:] {
		bits, constant := syntax.Number(argument)
		wide, known = wide || bits > 32, known && constant
	}
	return found(wide).doubtedIf(!known)
}

func countsByResource(s *site) bool {
	if len(s.blocks) != 1 || s.argument.Name != "count" && s.argument.Name != "for_each" {
		return false
	}
	return strings.Contains(syntax.AddressOf(s.operand(0)).Prefix(1), "_")
}

// guardsNull matches "x != null && x.a" and "x == null || x.a", where x is a variable.
func guardsNull(s *site) answer {
	logical := s.expr.(*hclsyntax.BinaryOpExpr)
	test, ok := syntax.Bare(logical.LHS).(*hclsyntax.BinaryOpExpr)
	wanted := hclsyntax.OpNotEqual
	if logical.Op == hclsyntax.OpLogicalOr {
		wanted = hclsyntax.OpEqual
	}
	if !ok || test.Op != wanted || !syntax.IsNull(test.RHS) || s.sighting.Proviso.Reach != config.Evaluated {
		return answer{}
	}
	variable := symbolOf(test.LHS, "var.")
	return naming(variable).onlyIf(failsOnNull(logical.RHS, variable))
}

// failsOnNull reports whether expr plainly reads into the variable, or hands it to a function that refuses null.
func failsOnNull(expr hclsyntax.Expression, variable string) bool {
	switch e := syntax.Bare(expr).(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return len(e.Traversal) > 2 && syntax.AddressOf(e).Prefix(2) == variable
	case *hclsyntax.BinaryOpExpr:
		ordered := e.Op != hclsyntax.OpEqual && e.Op != hclsyntax.OpNotEqual && syntax.Symbol(e.LHS) == variable
		return ordered || failsOnNull(e.LHS, variable) || failsOnNull(e.RHS, variable)
	case *hclsyntax.UnaryOpExpr:
		return failsOnNull(e.Val, variable)
	case *hclsyntax.FunctionCallExpr:
		return e.Name != "try" && e.Name != "can" && slices.ContainsFunc(e.Args, func(argument hclsyntax.Expression) bool {
			return failsOnNull(argument, variable) || (e.Name == "length" || e.Name == "contains") && syntax.Symbol(argument) == variable
		})
	}
	return false
}
