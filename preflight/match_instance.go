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
var localWithInstance = &Rule{on: "locals.*", examine: func(c *cursor) answer {
	return picksInstance(c).about("local." + c.match.Subject)
}}

// picksInstance matches an index into a resource, a data source or a module's output.
// Its related name is that declaration's.
func picksInstance(c *cursor) (picked answer) {
	if c.expr == nil {
		return answer{}
	}
	var sheltered hcl.Range
	_ = hclsyntax.VisitAll(c.expr, func(node hclsyntax.Node) hcl.Diagnostics { // It returns no diagnostics of its own.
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
func passesInstance(c *cursor) answer {
	passed := picksInstance(c)
	if local := symbolOf(c.expr, "local."); local != "" {
		passed = naming(local)
	}
	return passed.about(syntax.Label(c.top()) + " var." + c.match.Subject)
}

func mayHaveNoInstance(sc scope, m config.Match) certainty {
	_, declared := sc.Lookup(m.Related)
	return certainIf(declared && (strings.HasPrefix(m.Related, "module.") || !hasInstance(sc.Folder, m.Related)), absent)
}

func calleeValidatesInstance(sc scope, m config.Match) certainty {
	call, variable, _ := strings.Cut(m.Subject, " ")
	if callee := sc.Callees[call]; callee == nil || !callee.Traits(variable).Has(config.Validated) {
		return absent
	}
	if !strings.HasPrefix(m.Related, "local.") {
		return mayHaveNoInstance(sc, m)
	}
	for _, local := range sc.view.cluesOf(localWithInstance) {
		if local.module == sc.Module && local.Subject == m.Related {
			return mayHaveNoInstance(sc, local.Match)
		}
	}
	return absent
}
