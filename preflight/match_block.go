package preflight

import (
	"slices"
	"strings"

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

func (s *site) relate(name string) bool {
	s.sighting.Subject, s.sighting.Related = name, name
	return name != ""
}

func relateToCall(s *site) bool {
	s.sighting.Related = syntax.Label(s.top())
	return true
}

func relateToVariable(s *site) bool { return s.relate(symbolOf(s.expr, "var.")) }

// symbolOf returns expr as a symbol such as "var.x" if it is one, with that prefix.
func symbolOf(expr hclsyntax.Expression, prefix string) string {
	if symbol := syntax.Symbol(expr); strings.HasPrefix(symbol, prefix) {
		return symbol
	}
	return ""
}

// interpolatesVariable matches a value that is a variable, or a template with one in it.
func interpolatesVariable(s *site) bool {
	if template, ok := syntax.Bare(s.expr).(*hclsyntax.TemplateExpr); ok {
		return slices.ContainsFunc(template.Parts, func(part hclsyntax.Expression) bool { return s.relate(symbolOf(part, "var.")) })
	}
	return relateToVariable(s)
}

func relatedHas(traits config.Traits) func(scope, *config.Sighting) certainty {
	return func(c scope, m *config.Sighting) certainty {
		return certainIf(c.Traits(m.Related)&traits == traits, absent)
	}
}

func relatedIsMissing(c scope, m *config.Sighting) certainty {
	return certainIf(c.Lacks(m.Related), absent)
}

func refersBeyondVariable(s *site) bool {
	if s.expr == nil {
		return false
	}
	for _, reference := range syntax.References(s.expr) {
		if name := reference.Prefix(2); name != "" && name != "var."+syntax.Label(s.top()) {
			s.at, s.sighting.Subject = reference.Range, name
			return true
		}
	}
	return false
}

func ignoresOwnVariable(s *site) bool {
	own := "var." + syntax.Label(s.top())
	return s.expr != nil && !syntax.Opaque(s.expr) && !slices.ContainsFunc(syntax.References(s.expr), func(r syntax.Reference) bool { return r.Prefix(2) == own })
}

func triggersOnUnknownAttribute(s *site) bool {
	list, ok := s.expr.(*hclsyntax.TupleConsExpr)
	return ok && slices.ContainsFunc(list.Exprs, func(item hclsyntax.Expression) bool {
		names := syntax.AddressOf(item).Names
		s.at, s.sighting.Subject = item.Range(), strings.Join(names, ".")
		return len(names) > 2 && names[0] == "terraform_data" && !slices.Contains([]string{"id", "input", "output", "triggers_replace"}, names[2])
	})
}

// connectsBy matches a connection block of a type that some provisioner uses.
func (s *site) connectsBy(protocol string) bool {
	if s.expr != nil {
		return false
	}
	kind := "ssh"
	if argument := s.enclosing(0).Body.Attributes["type"]; argument != nil {
		kind, _ = syntax.Text(argument.Expr)
		s.at = argument.NameRange
	}
	users := []*hclsyntax.Block{s.enclosing(1)}
	if len(s.blocks) == 2 {
		users = slices.DeleteFunc(syntax.Blocks(s.top().Body, "provisioner"), func(provisioner *hclsyntax.Block) bool {
			return syntax.Argument(provisioner, "connection", "type") != nil
		})
	} else if syntax.Argument(s.enclosing(0), "type") == nil && syntax.Argument(s.top(), "connection", "type") != nil {
		return false // It inherits the type, and the resource's block is matched for it.
	}
	users = slices.DeleteFunc(users, func(provisioner *hclsyntax.Block) bool { return syntax.Label(provisioner) == "local-exec" })
	runsAtCreation := slices.ContainsFunc(users, func(provisioner *hclsyntax.Block) bool {
		return syntax.Argument(provisioner, "when") == nil && syntax.Argument(provisioner, "on_failure") == nil
	})
	return kind == protocol && len(users) > 0 && s.doubt(!runsAtCreation || config.Optional(s.top()))
}

func hasUnusedBranch(s *site) bool {
	conditional, ok := syntax.Bare(s.expr).(*hclsyntax.ConditionalExpr)
	if !ok || syntax.Argument(s.top(), "sensitive") != nil || syntax.Argument(s.top(), "ephemeral") != nil {
		return false
	}
	// The branch is unused exactly when the other one is evaluated.
	yes, no := proviso{}.branches(conditional.Condition)
	switch {
	case s.relate(symbolOf(conditional.TrueResult, "var.")):
		s.sighting.Proviso = no.Proviso
	case s.relate(symbolOf(conditional.FalseResult, "var.")):
		s.sighting.Proviso = yes.Proviso
	default:
		return false
	}
	return s.sighting.Proviso.Reach == config.Evaluated
}

func comparesLocal(s *site) bool {
	conditional, ok := syntax.Bare(s.expr).(*hclsyntax.ConditionalExpr)
	if !ok {
		return false
	}
	if comparison, ok := syntax.Bare(conditional.Condition).(*hclsyntax.BinaryOpExpr); ok {
		return s.relate(symbolOf(comparison.LHS, "local."))
	}
	return s.relate(symbolOf(conditional.Condition, "local."))
}

func setsWriteOnly(s *site) bool {
	if s.expr == nil || !strings.HasSuffix(s.sighting.Subject, "_wo") {
		return false
	}
	s.sighting.Related = syntax.Symbol(s.expr)
	return !syntax.IsNull(s.expr)
}

// unlessDefaultsToNull spares a reusable module that only offers a write-only argument to those who want it.
func unlessDefaultsToNull(c scope, m *config.Sighting) certainty {
	return certainIf(!c.Traits(m.Related).Has(config.DefaultsToNull), absent)
}

func declaresAliases(s *site) bool {
	return slices.ContainsFunc(syntax.Items(s.expr), func(item hclsyntax.ObjectConsItem) bool {
		key, _ := syntax.Text(item.KeyExpr)
		s.at = item.KeyExpr.Range()
		return key == "configuration_aliases"
	})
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

func importsIntoModule(s *site) bool {
	target := syntax.AddressOf(s.expr)
	return target.Prefix(1) == "module" && s.relate(target.Prefix(2)) && s.doubt(config.Optional(s.top()))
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

func movesAcrossTypes(s *site) bool {
	typeOf := func(argument string) string {
		names := withinModule(syntax.AddressOf(syntax.Argument(s.top(), argument)).Names)
		if len(names) < 2 {
			return ""
		}
		return names[len(names)-2]
	}
	from, to := typeOf("from"), typeOf("to")
	s.sighting.Subject = from + " to " + to
	return from != "" && to != "" && from != to
}

func lacksLifecycle(s *site) bool { return len(syntax.Blocks(s.top().Body, "lifecycle")) == 0 }
