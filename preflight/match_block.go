package preflight

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/syntax"
)

func needsScope(c *cursor) bool { return c.expr != nil && syntax.NeedsScope(c.expr) }

func hasItems(c *cursor) bool {
	n, _ := syntax.Length(c.expr)
	return n > 0
}

func (c *cursor) text() string {
	text, _ := syntax.Text(c.expr)
	return text
}

func (c *cursor) isText(want string) bool { return c.text() == want }

func (c *cursor) startsWith(prefixes ...string) bool {
	text := c.text()
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// relateToLabel always matches, and passes the top-level block's name to the rule's when function.
func relateToLabel(c *cursor) answer { return found(true).relatedTo(syntax.Label(c.top())) }

func isVariable(c *cursor) answer { return naming(symbolOf(c.expr, "var.")) }

// symbolOf returns expr as a symbol such as "var.x" if it is one, with that prefix.
func symbolOf(expr hclsyntax.Expression, prefix string) string {
	if symbol := syntax.Symbol(expr); strings.HasPrefix(symbol, prefix) {
		return symbol
	}
	return ""
}

// interpolatesVariable matches a value that is a variable, or a template with one in it.
func interpolatesVariable(c *cursor) answer {
	for _, part := range templateParts(c.expr) {
		if variable := symbolOf(part, "var."); variable != "" {
			return naming(variable)
		}
	}
	return answer{}
}

// templateParts returns the parts of a template, or else the expression itself.
func templateParts(expr hclsyntax.Expression) []hclsyntax.Expression {
	if template, ok := syntax.Bare(expr).(*hclsyntax.TemplateExpr); ok {
		return template.Parts
	}
	return []hclsyntax.Expression{expr}
}

func relatedHas(traits config.Traits) func(scope, config.Match) certainty {
	return func(sc scope, m config.Match) certainty {
		return certainIf(sc.Traits(m.Related)&traits == traits, absent)
	}
}

func inCalledModule(sc scope, _ config.Match) certainty {
	return certainIf(sc.Role == config.Child, absent)
}

func relatedIsMissing(sc scope, m config.Match) certainty {
	return certainIf(sc.Lacks(m.Related), absent)
}

func refersBeyondVariable(c *cursor) answer {
	if c.expr == nil {
		return answer{}
	}
	for _, reference := range syntax.References(c.expr) {
		if name := reference.Prefix(2); name != "" && name != "var."+syntax.Label(c.top()) {
			return found(true).about(name).at(reference.Range)
		}
	}
	return answer{}
}

func ignoresOwnVariable(c *cursor) bool {
	own := "var." + syntax.Label(c.top())
	return c.expr != nil && !syntax.Opaque(c.expr) &&
		!slices.ContainsFunc(syntax.References(c.expr), func(r syntax.Reference) bool { return r.Prefix(2) == own })
}

func triggersOnUnknownAttribute(c *cursor) answer {
	for _, item := range listItems(c.expr) {
		names := syntax.AddressOf(item).Names
		if len(names) > 2 && names[0] == "terraform_data" &&
			!slices.Contains([]string{"id", "input", "output", "triggers_replace"}, names[2]) {
			return found(true).about(strings.Join(names, ".")).at(item.Range())
		}
	}
	return answer{}
}

// connectsBy matches a connection block of a type that some provisioner is given,
// leaving out the kinds of provisioner in except.
func (c *cursor) connectsBy(protocol string, except ...string) answer {
	if c.expr != nil {
		return answer{}
	}
	kind, place := "ssh", c.at
	if argument := c.enclosing(0).Body.Attributes["type"]; argument != nil {
		kind, _ = syntax.Text(argument.Expr)
		place = argument.NameRange
	}
	users := []*hclsyntax.Block{c.enclosing(1)}
	if len(c.blocks) == 2 {
		users = slices.DeleteFunc(syntax.Blocks(c.top().Body, "provisioner"), func(provisioner *hclsyntax.Block) bool {
			return syntax.Argument(provisioner, "connection", "type") != nil
		})
	} else if syntax.Argument(c.enclosing(0), "type") == nil && syntax.Argument(c.top(), "connection", "type") != nil {
		return answer{} // It inherits the type, and the resource's block is matched for it.
	}
	users = slices.DeleteFunc(users, func(provisioner *hclsyntax.Block) bool {
		return slices.Contains(except, syntax.Label(provisioner))
	})
	runsAtCreation := slices.ContainsFunc(users, func(provisioner *hclsyntax.Block) bool {
		return syntax.Argument(provisioner, "when") == nil && syntax.Argument(provisioner, "on_failure") == nil
	})
	return found(kind == protocol && len(users) > 0).at(place).uncertainIf(!runsAtCreation || config.Optional(c.top()))
}

func hasUnusedBranch(c *cursor) answer {
	conditional, ok := syntax.Bare(c.expr).(*hclsyntax.ConditionalExpr)
	if !ok || syntax.Argument(c.top(), "sensitive") != nil || syntax.Argument(c.top(), "ephemeral") != nil {
		return answer{}
	}
	// The branch is unused exactly when the other one is evaluated.
	yes, no := pathCondition{}.branches(conditional.Condition)
	variable, other := symbolOf(conditional.TrueResult, "var."), no
	if variable == "" {
		variable, other = symbolOf(conditional.FalseResult, "var."), yes
	}
	return naming(variable).given(other.Condition).onlyIf(other.Reach == config.Evaluated)
}

func comparesLocal(c *cursor) answer {
	conditional, ok := syntax.Bare(c.expr).(*hclsyntax.ConditionalExpr)
	if !ok {
		return answer{}
	}
	if comparison, ok := syntax.Bare(conditional.Condition).(*hclsyntax.BinaryOpExpr); ok {
		return naming(symbolOf(comparison.LHS, "local."))
	}
	return naming(symbolOf(conditional.Condition, "local."))
}

func setsWriteOnly(c *cursor) answer {
	if c.expr == nil || !strings.HasSuffix(c.match.Subject, "_wo") && c.Form != syntax.JSON {
		return answer{}
	}
	return writeOnlyIn(c.match.Subject, c.at, c.expr)
}

// writeOnlyIn also looks inside the value, since JSON writes a provider's nested blocks as objects and lists of them.
func writeOnlyIn(name string, place hcl.Range, value hclsyntax.Expression) answer {
	if strings.HasSuffix(name, "_wo") {
		return found(!syntax.IsNull(value)).about(name).relatedTo(syntax.Symbol(value)).at(place)
	}
	for _, item := range listItems(value) {
		if inner := writeOnlyIn("", place, item); inner.certainty != absent {
			return inner
		}
	}
	if object, ok := value.(*hclsyntax.ObjectConsExpr); ok {
		for _, item := range object.Items {
			key, _ := syntax.Text(item.KeyExpr)
			if inner := writeOnlyIn(key, item.KeyExpr.Range(), item.ValueExpr); inner.certainty != absent {
				return inner
			}
		}
	}
	return answer{}
}

// unlessDefaultsToNull does not report a reusable module whose write-only argument is null unless the caller sets it.
func unlessDefaultsToNull(sc scope, m config.Match) certainty {
	return certainIf(!sc.Traits(m.Related).Has(config.DefaultsToNull), absent)
}

// item finds the first item with that key, in an argument that is an object. The value is nil if there is none.
func (c *cursor) item(name string) (key hcl.Range, value hclsyntax.Expression) {
	for _, item := range syntax.Items(c.expr) {
		if text, _ := syntax.Text(item.KeyExpr); text == name {
			return item.KeyExpr.Range(), item.ValueExpr
		}
	}
	return hcl.Range{}, nil
}

func declaresAliases(c *cursor) answer {
	key, value := c.item("configuration_aliases")
	return found(value != nil).at(key)
}

func usesUnconfiguredAlias(sc scope, m config.Match) certainty {
	for name := range sc.Names() {
		if strings.HasPrefix(name.Provider, m.Subject+".") && sc.Lacks("provider."+name.Provider) && !sc.HasOverrides() {
			return certain
		}
	}
	return absent
}

func calleeConfiguresProvider(sc scope, m config.Match) certainty {
	if callee := sc.Callees[m.Related]; callee != nil {
		for name := range callee.Names() {
			if name.Traits.Has(config.Configured) {
				return certain
			}
		}
	}
	return absent
}

func calleeLacksVariable(sc scope, m config.Match) certainty {
	if callee := sc.Callees[m.Related]; callee != nil {
		return certainIf(callee.Lacks("var."+m.Subject), absent)
	}
	return possible
}

func keyedByVariable(c *cursor) bool {
	return c.expr != nil &&
		slices.ContainsFunc(syntax.References(c.expr), func(r syntax.Reference) bool { return r.Prefix(1) == "var" })
}

func importsIntoModule(c *cursor) answer {
	target := syntax.AddressOf(c.expr)
	return naming(target.Prefix(2)).onlyIf(target.Prefix(1) == "module").uncertainIf(config.Optional(c.top()))
}

// withinModule drops the module steps of an address.
func withinModule(names []string) []string {
	for len(names) >= 2 && names[0] == "module" {
		names = names[2:]
	}
	return names
}

func isResourcePrefixed(names []string) bool {
	names = withinModule(names)
	return len(names) == 3 && names[0] == "resource"
}

func hasResourcePrefix(c *cursor) bool { return isResourcePrefixed(syntax.AddressOf(c.expr).Names) }

func movesAcrossTypes(c *cursor) answer {
	typeOf := func(argument string) string {
		names := withinModule(syntax.AddressOf(syntax.Argument(c.top(), argument)).Names)
		if len(names) < 2 {
			return ""
		}
		return names[len(names)-2]
	}
	from, to := typeOf("from"), typeOf("to")
	return found(from != "" && to != "" && from != to).about(from + " to " + to)
}

func lacksLifecycle(c *cursor) bool { return len(syntax.Blocks(c.top().Body, "lifecycle")) == 0 }

// listItems returns the items of a list that is written out, or nil.
func listItems(expr hclsyntax.Expression) []hclsyntax.Expression {
	if list, ok := expr.(*hclsyntax.TupleConsExpr); ok {
		return list.Exprs
	}
	return nil
}

// keyword returns an argument that is one bare word, which JSON writes as a string.
func (c *cursor) keyword() string {
	if c.Form == syntax.JSON {
		return c.text()
	}
	return hcl.ExprAsKeyword(c.expr)
}

func isConstWith(argument string) func(*cursor) bool {
	return func(c *cursor) bool {
		return syntax.Is(c.expr, true) && syntax.Is(syntax.Argument(c.top(), argument), true)
	}
}
