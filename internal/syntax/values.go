package syntax

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Bare strips the wrappers that leave a value as it is: parentheses and "${...}".
func Bare(expr hclsyntax.Expression) hclsyntax.Expression {
	for {
		switch wrapper := expr.(type) {
		case *hclsyntax.ParenthesesExpr:
			expr = wrapper.Expression
		case *hclsyntax.TemplateWrapExpr:
			expr = wrapper.Wrapped
		default:
			return expr
		}
	}
}

// cheap reports whether evaluating expr takes time in step with its length. Loops and huge numbers do not,
// nor does a long calculation, or a conditional between long lists.
func cheap(expr hclsyntax.Expression) bool {
	const maxExponent, longCalculation = 256, 1000
	safe, calculates, nodes := true, false, 0
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		nodes++
		switch node := node.(type) {
		case *hclsyntax.ForExpr:
			safe = false
		case *hclsyntax.BinaryOpExpr, *hclsyntax.ConditionalExpr:
			calculates = true
		case *hclsyntax.LiteralValueExpr:
			if node.Val.Type() == cty.Number && node.Val.IsKnown() && !node.Val.IsNull() {
				exponent := node.Val.AsBigFloat().MantExp(nil)
				safe = safe && -maxExponent < exponent && exponent < maxExponent
			}
		}
		return nil
	})
	return safe && (!calculates || nodes < longCalculation)
}

// Constant returns the value of an expression that needs no variable and no function. A nil expr has none.
func Constant(expr hclsyntax.Expression) (cty.Value, bool) {
	// Most arguments are settled by their shape, for a fraction of what hcl takes to evaluate them or to word its refusal.
	if template, isTemplate := expr.(*hclsyntax.TemplateExpr); isTemplate && template.IsStringLiteral() {
		value := template.Parts[0].(*hclsyntax.LiteralValueExpr).Val
		if value.Type() == cty.String && value.IsKnown() && !value.IsNull() {
			return value, true
		}
	}
	if plainlyNeedsScope(expr) || !cheap(expr) {
		return cty.NilVal, false
	}
	value, diags := expr.Value(nil)
	return value, !diags.HasErrors() && value.IsWhollyKnown()
}

// plainlyNeedsScope reports whether expr is missing, or is a reference, a call, or a template that holds one.
func plainlyNeedsScope(expr hclsyntax.Expression) bool {
	switch expr := Bare(expr).(type) {
	case nil, *hclsyntax.ScopeTraversalExpr, *hclsyntax.FunctionCallExpr:
		return true
	case *hclsyntax.TemplateExpr:
		return slices.ContainsFunc(expr.Parts, plainlyNeedsScope)
	}
	return false
}

// NeedsScope reports whether expr certainly fails where there are no variables and no functions.
func NeedsScope(expr hclsyntax.Expression) bool {
	if loop, ok := Bare(expr).(*hclsyntax.ForExpr); ok {
		return NeedsScope(loop.CollExpr)
	}
	if !cheap(expr) {
		return false
	}
	_, diags := expr.Value(nil)
	return diags.HasErrors()
}

func constantOf(expr hclsyntax.Expression, want cty.Type) (cty.Value, bool) {
	if _, collection := Length(expr); collection {
		return cty.NilVal, false
	}
	value, ok := Constant(expr)
	if !ok || value.IsNull() {
		return value, false
	}
	value, err := convert.Convert(value, want)
	return value, err == nil
}

// Text returns a constant as a string.
func Text(expr hclsyntax.Expression) (string, bool) {
	if value, ok := constantOf(expr, cty.String); ok {
		return value.AsString(), true
	}
	return "", false
}

// Is reports whether expr is the constant want.
func Is(expr hclsyntax.Expression, want bool) bool {
	value, ok := constantOf(expr, cty.Bool)
	return ok && value.True() == want
}

// Number returns a constant as a whole number.
func Number(expr hclsyntax.Expression) (int64, bool) {
	value, ok := constantOf(expr, cty.Number)
	if !ok {
		return 0, false
	}
	n, _ := value.AsBigFloat().Int64()
	return n, true
}

// IsNull reports whether expr is the keyword null.
func IsNull(expr hclsyntax.Expression) bool {
	literal, ok := Bare(expr).(*hclsyntax.LiteralValueExpr)
	return ok && literal.Val.IsNull()
}

// Calls reports whether expr is one call of the named function.
func Calls(expr hclsyntax.Expression, name string) bool {
	call, ok := Bare(expr).(*hclsyntax.FunctionCallExpr)
	return ok && call.Name == name
}

// Length returns the number of items in a list or object that is written out.
func Length(expr hclsyntax.Expression) (int, bool) {
	switch expr := Bare(expr).(type) {
	case *hclsyntax.TupleConsExpr:
		return len(expr.Exprs), true
	case *hclsyntax.ObjectConsExpr:
		// One key that is not known yet makes the whole object unknown.
		return len(expr.Items), !slices.ContainsFunc(expr.Items,
			func(item hclsyntax.ObjectConsItem) bool { return NeedsScope(item.KeyExpr) })
	case *hclsyntax.FunctionCallExpr:
		if (expr.Name == "toset" || expr.Name == "tolist" || expr.Name == "tomap") && len(expr.Args) == 1 {
			return Length(expr.Args[0])
		}
	}
	return 0, false
}

// Items returns the items of an object that is written out, or nil.
func Items(expr hclsyntax.Expression) []hclsyntax.ObjectConsItem {
	if object, ok := Bare(expr).(*hclsyntax.ObjectConsExpr); ok {
		return object.Items
	}
	return nil
}

// Address is a reference, taken apart.
type Address struct {
	// Names are its steps without the instance keys: module, net, aws_vpc, main.
	Names []string
	// Keyed, Computed and Wildcard say whether any key is present, is not a literal, and is [*].
	Keyed, Computed, Wildcard bool
}

// AddressOf takes a reference apart. Anything else gives no names.
func AddressOf(expr hclsyntax.Expression) Address {
	switch expr := Bare(expr).(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return Address{}.then(expr.Traversal)
	case *hclsyntax.RelativeTraversalExpr:
		if IsNull(expr.Source) { // The provider that is called null.
			return Address{Names: []string{"null"}}.then(expr.Traversal)
		}
		return AddressOf(expr.Source).then(expr.Traversal)
	case *hclsyntax.IndexExpr:
		a := AddressOf(expr.Collection)
		a.Keyed, a.Computed = true, true
		return a
	case *hclsyntax.SplatExpr:
		a := AddressOf(expr.Source)
		a.Wildcard = true
		return a
	}
	return Address{}
}

func (a Address) then(steps hcl.Traversal) Address {
	for _, step := range steps {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			a.Names = append(a.Names, step.Name)
		case hcl.TraverseAttr:
			if len(a.Names) > 0 {
				a.Names = append(a.Names, step.Name)
			}
		default:
			a.Keyed = true
		}
	}
	return a
}

// Prefix joins the first n names with dots. It is empty if there are fewer.
func (a Address) Prefix(n int) string {
	if len(a.Names) < n {
		return ""
	}
	return strings.Join(a.Names[:n], ".")
}

// Symbol returns "var.x" if expr is exactly that, for any two names; otherwise "".
func Symbol(expr hclsyntax.Expression) string {
	if a := AddressOf(expr); len(a.Names) == 2 && !a.Keyed && !a.Wildcard {
		return a.Prefix(2)
	}
	return ""
}

// References lists what expr refers to, leaving out the symbols of its own loops.
func References(expr hclsyntax.Expression) []Reference {
	var list []Reference
	for _, traversal := range expr.Variables() {
		list = append(list, Reference{Address{}.then(traversal), traversal.SourceRange()})
	}
	return list
}

// Reference is an address and where it is written.
type Reference struct {
	Address
	Range hcl.Range
}

// Verbatim escapes text whose strings are final, so that none is taken for a template.
func Verbatim(text string) string { return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(text) }
