package preflight

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/syntax"
)

// validatesInstance names a variable's validation that needs an instance of a resource. During a destroy there may be none.
const validatesInstance = "a validation of one instance's value"

// localWithInstance finds the local values that index into a resource. Its related name is that resource's.
var localWithInstance = &Rule{on: "locals.*", match: asks(func(s *site) answer {
	return picksInstance(s).about("local." + s.sighting.Subject)
})}

// picksInstance matches an index into a resource, a data source or a module's output.
// Its related name is that declaration's.
func picksInstance(s *site) (picked answer) {
	if s.expr == nil {
		return answer{}
	}
	var sheltered hcl.Range
	_ = hclsyntax.VisitAll(s.expr, func(node hclsyntax.Node) hcl.Diagnostics { // It returns no diagnostics of its own.
		if picked.certainty != absent || node.Range().Start.Byte < sheltered.End.Byte {
			return nil
		}
		if call, isCall := node.(*hclsyntax.FunctionCallExpr); isCall && (call.Name == "try" || call.Name == "can") {
			sheltered = call.Range()
		}
		switch collection := indexedBy(node); {
		case collection.Prefix(1) == "data":
			picked = naming(collection.Prefix(3))
		case collection.Prefix(1) == "module":
			// A module call keeps its instances. It is the collections in its outputs that become empty.
			picked = naming(collection.Prefix(2)).onlyIf(len(collection.Names) > 2)
		case strings.Contains(collection.Prefix(1), "_"):
			picked = naming(collection.Prefix(2))
		}
		return nil
	})
	return picked.about("")
}

// indexedBy returns what stands before a node's last index or splat.
func indexedBy(node hclsyntax.Node) syntax.Address {
	switch expr := node.(type) {
	case *hclsyntax.IndexExpr:
		return syntax.AddressOf(expr.Collection)
	case *hclsyntax.SplatExpr:
		return syntax.AddressOf(expr.Source)
	case *hclsyntax.ScopeTraversalExpr:
		for i, step := range slices.Backward(expr.Traversal) {
			if _, isIndex := step.(hcl.TraverseIndex); isIndex {
				return syntax.AddressOf(&hclsyntax.ScopeTraversalExpr{Traversal: expr.Traversal[:i]})
			}
		}
	}
	return syntax.Address{}
}

// passesInstance matches a module argument that picks an instance, or that is a local value, which may pick one.
// Its subject is the call's name and the variable.
func passesInstance(s *site) answer {
	passed := picksInstance(s)
	if local := symbolOf(s.expr, "local."); local != "" {
		passed = naming(local)
	}
	return passed.about(syntax.Label(s.top()) + " var." + s.sighting.Subject)
}

func mayHaveNoInstance(c scope, m *config.Sighting) certainty {
	_, declared := c.Lookup(m.Related)
	return certainIf(declared && (strings.HasPrefix(m.Related, "module.") || !hasInstance(c.Folder, m.Related)), absent)
}

func calleeValidatesInstance(c scope, m *config.Sighting) certainty {
	call, variable, _ := strings.Cut(m.Subject, " ")
	if callee := c.Callees[call]; callee == nil || !callee.Traits(variable).Has(config.Validated) {
		return absent
	}
	if !strings.HasPrefix(m.Related, "local.") {
		return mayHaveNoInstance(c, m)
	}
	for _, local := range c.view.cluesOf(localWithInstance) {
		if local.module == c.Module && local.Subject == m.Related {
			return mayHaveNoInstance(c, local.Sighting)
		}
	}
	return absent
}
