package preflight

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/syntax"
)

func isNative(c *cursor) bool { return c.Form == syntax.Native }

// parsedOnUse is for what fails as soon as its argument is looked at, whatever surrounds it in the expression.
func parsedOnUse(c *cursor) answer {
	return found(true).uncertainIf(c.reach != config.Evaluated || c.kind == config.TestFile)
}

// operand returns a call's nth argument, or nil.
func (c *cursor) operand(n int) hclsyntax.Expression {
	if n >= len(c.call.Args) || c.call.ExpandFinal {
		return nil
	}
	return c.call.Args[n]
}

// ifKnown is certain only if the collection is known, since a function is not called while an argument is unknown.
func (c *cursor) ifKnown(collection hclsyntax.Expression) answer {
	if _, written := syntax.Bare(collection).(*hclsyntax.TupleConsExpr); written {
		return found(true)
	}
	return found(true).given(pathCondition{Condition: c.match.Condition}.onLocal(collection, false).Condition)
}

// convertsByKeyword matches every call of convert. A release without it takes the type, such as string,
// for a reference, and that error is not caught by try.
func convertsByKeyword(c *cursor) answer {
	if target := c.operand(1); target != nil && c.kind != config.TemplateFile && len(target.Variables()) > 0 {
		return parsedOnUse(c).given(config.Condition{})
	}
	return found(true)
}

func (c *cursor) provider() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(c.match.Subject, "provider::"), "::")
	return name
}

func (c *cursor) inModule() bool { return c.kind == config.ModuleFile || c.kind == config.OverrideFile }

func callsBuiltIn(c *cursor) answer {
	return found(c.inModule() && c.provider() == "terraform").relatedTo("required_providers.terraform")
}

// crashesOnBuiltIn matches inside try too, since try does not catch a crash.
func crashesOnBuiltIn(c *cursor) answer {
	unsheltered := c.match.Condition
	if unsheltered.Reach == config.Sheltered {
		unsheltered.Reach = config.Possible
	}
	return callsBuiltIn(c).given(unsheltered).uncertainIf(c.inModule() && config.Optional(c.top()))
}

func builtInIsDeclared(sc scope, m config.Match) certainty {
	declared, found := sc.Lookup(m.Related)
	return certainIf(found && (declared.Provider == "" || strings.HasSuffix(declared.Provider, "builtin/terraform")), absent)
}

// whollyParenthesised matches the bug's condition:
// before 1.10.7, OpenTofu found no functions in an outermost pair of parentheses.
func whollyParenthesised(c *cursor) bool {
	if !c.inModule() || c.path() != "locals" && c.path() != "output" {
		return false
	}
	_, wrapped := c.argument.Expr.(*hclsyntax.ParenthesesExpr)
	return wrapped
}

func callsInImport(c *cursor) answer { return found(c.within("import")).relatedTo(c.provider()) }

// providerIsIdle matches the bug's condition: the call works by luck if something else has started the provider first.
func providerIsIdle(sc scope, m config.Match) certainty {
	for name := range sc.Names() {
		if belongsTo(name, m.Related) || strings.HasPrefix(name.Text, "module.") || name.Text == "provider."+m.Related {
			return possible
		}
	}
	return certain
}

// extendsWidely is certain only for constant arguments, since cidrsubnets is not called while one is unknown.
func extendsWidely(c *cursor) answer {
	prefix, known := syntax.Text(c.operand(0))
	if len(c.call.Args) < 2 || known && !strings.Contains(prefix, ":") {
		return answer{}
	}
	wide := false
	for _, argument := range c.call.Args[1:] {
		bits, constant := syntax.Number(argument)
		wide, known = wide || bits > 32, known && constant
	}
	return found(wide).uncertainIf(!known)
}

func countsByResource(c *cursor) bool {
	if len(c.blocks) != 1 || c.argument.Name != "count" && c.argument.Name != "for_each" {
		return false
	}
	return strings.Contains(syntax.AddressOf(c.operand(0)).Prefix(1), "_")
}

// guardsNull matches "x != null && x.a" and "x == null || x.a", where x is a variable.
func guardsNull(c *cursor) answer {
	logical := c.expr.(*hclsyntax.BinaryOpExpr)
	test, ok := syntax.Bare(logical.LHS).(*hclsyntax.BinaryOpExpr)
	wanted := hclsyntax.OpNotEqual
	if logical.Op == hclsyntax.OpLogicalOr {
		wanted = hclsyntax.OpEqual
	}
	if !ok || test.Op != wanted || !syntax.IsNull(test.RHS) || c.match.Condition.Reach != config.Evaluated {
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
			return failsOnNull(argument, variable) ||
				(e.Name == "length" || e.Name == "contains") && syntax.Symbol(argument) == variable
		})
	}
	return false
}
