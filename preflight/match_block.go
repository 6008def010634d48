package preflight

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/syntax"
)

func needsScope(s *site) bool { return s.expr != nil && syntax.NeedsScope(s.expr) }

func hasItems(s *site) bool {
	n, _ := syntax.Length(s.expr)
	return n > 0
}

func (s *site) text() string {
	text, _ := syntax.Text(s.expr)
	return text
}

func (s *site) isText(want string) bool { return s.text() == want }

func (s *site) startsWith(prefixes ...string) bool {
	text := s.text()
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// relateToLabel always matches, and passes the top-level block's name to the rule's when function.
func relateToLabel(s *site) answer { return found(true).relatedTo(syntax.Label(s.top())) }

func isVariable(s *site) answer { return naming(symbolOf(s.expr, "var.")) }

// symbolOf returns expr as a symbol such as "var.x" if it is one, with that prefix.
func symbolOf(expr hclsyntax.Expression, prefix string) string {
	if symbol := syntax.Symbol(expr); strings.HasPrefix(symbol, prefix) {
		return symbol
	}
	return ""
}

// interpolatesVariable matches a value that is a variable, or a template with one in it.
func interpolatesVariable(s *site) answer {
	for _, part := range templateParts(s.expr) {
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

func relatedHas(traits config.Traits) func(scope, *config.Sighting) certainty {
	return func(c scope, m *config.Sighting) certainty {
		return certainIf(c.Traits(m.Related)&traits == traits, absent)
	}
}

func relatedIsMissing(c scope, m *config.Sighting) certainty {
	return certainIf(c.Lacks(m.Related), absent)
}

func refersBeyondVariable(s *site) answer {
	if s.expr == nil {
		return answer{}
	}
	for _, reference := range syntax.References(s.expr) {
		if name := reference.Prefix(2); name != "" && name != "var."+syntax.Label(s.top()) {
			return found(true).about(name).at(reference.Range)
		}
	}
	return answer{}
}

func ignoresOwnVariable(s *site) bool {
	own := "var." + syntax.Label(s.top())
	return s.expr != nil && !syntax.Opaque(s.expr) && !slices.ContainsFunc(syntax.References(s.expr), func(r syntax.Reference) bool { return r.Prefix(2) == own })
}

func triggersOnUnknownAttribute(s *site) answer {
	for _, item := range listItems(s.expr) {
		names := syntax.AddressOf(item).Names
		if len(names) > 2 && names[0] == "terraform_data" && !slices.Contains([]string{"id", "input", "output", "triggers_replace"}, names[2]) {
			return found(true).about(strings.Join(names, ".")).at(item.Range())
		}
	}
	return answer{}
}

// connectsBy matches a connection block of a type that some provisioner is given, leaving out the kinds of provisioner in except.
func (s *site) connectsBy(protocol string, except ...string) answer {
	if s.expr != nil {
		return answer{}
	}
	kind, place := "ssh", s.at
	if argument := s.enclosing(0).Body.Attributes["type"]; argument != nil {
		kind, _ = syntax.Text(argument.Expr)
		place = argument.NameRange
	}
	users := []*hclsyntax.Block{s.enclosing(1)}
	if len(s.blocks) == 2 {
		users = slices.DeleteFunc(syntax.Blocks(s.top().Body, "provisioner"), func(provisioner *hclsyntax.Block) bool {
			return syntax.Argument(provisioner, "connection", "type") != nil
		})
	} else if syntax.Argument(s.enclosing(0), "type") == nil && syntax.Argument(s.top(), "connection", "type") != nil {
		return answer{} // It inherits the type, and the resource's block is matched for it.
	}
	users = slices.DeleteFunc(users, func(provisioner *hclsyntax.Block) bool { return slices.Contains(except, syntax.Label(provisioner)) })
	runsAtCreation := slices.ContainsFunc(users, func(provisioner *hclsyntax.Block) bool {
		return syntax.Argument(provisioner, "when") == nil && syntax.Argument(provisioner, "on_failure") == nil
	})
	return found(kind == protocol && len(users) > 0).at(place).doubtedIf(!runsAtCreation || config.Optional(s.top()))
}

func hasUnusedBranch(s *site) answer {
	conditional, ok := syntax.Bare(s.expr).(*hclsyntax.ConditionalExpr)
	if !ok || syntax.Argument(s.top(), "sensitive") != nil || syntax.Argument(s.top(), "ephemeral") != nil {
		return answer{}
	}
	// The branch is unused exactly when the other one is evaluated.
	yes, no := proviso{}.branches(conditional.Condition)
	variable, other := symbolOf(conditional.TrueResult, "var."), no
	if variable == "" {
		variable, other = symbolOf(conditional.FalseResult, "var."), yes
	}
	return naming(variable).given(other.Proviso).onlyIf(other.Reach == config.Evaluated)
}

func comparesLocal(s *site) answer {
	conditional, ok := syntax.Bare(s.expr).(*hclsyntax.ConditionalExpr)
	if !ok {
		return answer{}
	}
	if comparison, ok := syntax.Bare(conditional.Condition).(*hclsyntax.BinaryOpExpr); ok {
		return naming(symbolOf(comparison.LHS, "local."))
	}
	return naming(symbolOf(conditional.Condition, "local."))
}

func setsWriteOnly(s *site) answer {
	if s.expr == nil || !strings.HasSuffix(s.sighting.Subject, "_wo") && s.Form != syntax.JSON {
		return answer{}
	}
	return writeOnlyIn(s.sighting.Subject, s.at, s.expr)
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
func unlessDefaultsToNull(c scope, m *config.Sighting) certainty {
	return certainIf(!c.Traits(m.Related).Has(config.DefaultsToNull), absent)
}

func declaresAliases(s *site) answer {
	for _, item := range syntax.Items(s.expr) {
		if key, _ := syntax.Text(item.KeyExpr); key == "configuration_aliases" {
			return found(true).at(item.KeyExpr.Range())
		}
	}
	return answer{}
}

func usesUnconfiguredAlias(c scope, m *config.Sighting) certainty {
	for name := range c.Names() {
		if strings.HasPrefix(name.Provider, m.Subject+".") && c.Lacks("provider."+name.Provider) && !c.HasOverrides() {
			return certain
		}
	}
	return absent
}

func calleeConfiguresProvider(c scope, m *config.Sighting) certainty {
	if callee := c.Callees[m.Related]; callee != nil {
		for name := range callee.Names() {
			if name.Traits.Has(config.Configured) {
				return certain
			}
		}
	}
	return absent
}

func calleeLacksVariable(c scope, m *config.Sighting) certainty {
	if callee := c.Callees[m.Related]; callee != nil {
		return certainIf(callee.Lacks("var."+m.Subject), absent)
	}
	return possible
}

func keyedByVariable(s *site) bool {
	return s.expr != nil && slices.ContainsFunc(syntax.References(s.expr), func(r syntax.Reference) bool { return r.Prefix(1) == "var" })
}

func importsIntoModule(s *site) answer {
	target := syntax.AddressOf(s.expr)
	return naming(target.Prefix(2)).onlyIf(target.Prefix(1) == "module").doubtedIf(config.Optional(s.top()))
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

func hasResourcePrefix(s *site) bool { return isResourcePrefixed(syntax.AddressOf(s.expr).Names) }

func movesAcrossTypes(s *site) answer {
	typeOf := func(argument string) string {
		names := withinModule(syntax.AddressOf(syntax.Argument(s.top(), argument)).Names)
		if len(names) < 2 {
			return ""
		}
		return names[len(names)-2]
	}
	from, to := typeOf("from"), typeOf("to")
	return found(from != "" && to != "" && from != to).about(from + " to " + to)
}

func lacksLifecycle(s *site) bool { return len(syntax.Blocks(s.top().Body, "lifecycle")) == 0 }

// listItems returns the items of a list that is written out, or nil.
func listItems(expr hclsyntax.Expression) []hclsyntax.Expression {
	if list, ok := expr.(*hclsyntax.TupleConsExpr); ok {
		return list.Exprs
	}
	return nil
}

// keyword returns an argument that is one bare word, which JSON writes as a string.
func (s *site) keyword() string {
	if s.Form == syntax.JSON {
		return s.text()
	}
	return hcl.ExprAsKeyword(s.expr)
}

func isConstWith(argument string) func(*site) bool {
	return func(s *site) bool {
		return syntax.Is(s.expr, true) && syntax.Is(syntax.Argument(s.top(), argument), true)
	}
}
