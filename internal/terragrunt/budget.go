package terragrunt

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// The limits on one question. Work is counted in bytes of the values made and the files read.
const (
	maxWork      = 4 << 20
	costOfAValue = 32
	costOfAFile  = 1 << 10
	// maxDepth counts the nodes of all expressions that wait for one another, since evaluating them recurses.
	maxDepth     = 20_000
	depthOfAStep = 100
)

// budget stops an evaluation that loops, or whose values grow without bound. hcl has no limits of its own.
type budget struct{ work, depth int }

func (b *budget) spend(cost int) { b.work = min(b.work+min(cost, maxWork), maxWork) }

func (b *budget) exhausted() bool { return b.work >= maxWork }

// charge spends a value's full size. A part that it holds twice counts twice, as it would when printed.
func (b *budget) charge(value cty.Value) {
	b.spend(costOfAValue)
	value, _ = value.Unmark()
	switch {
	case !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		b.spend(len(value.AsString()))
	case value.Type() == cty.Number:
		exponent := value.AsBigFloat().MantExp(nil)
		b.spend(max(exponent, -exponent) * costOfAValue)
	case value.CanIterateElements():
		for elements := value.ElementIterator(); elements.Next() && !b.exhausted(); {
			key, element := elements.Element()
			if key.Type() == cty.String {
				b.spend(len(key.AsString()))
			}
			b.charge(element)
		}
	}
}

// chargeAsNumber pays for the number that a string is about to be converted to. "1e99999999" is short only as text.
func (b *budget) chargeAsNumber(value cty.Value) {
	if number, err := convert.Convert(value, cty.Number); err == nil {
		b.charge(number)
	}
}

// metered is an operand that pays for its value. To hcl's walks it looks like parentheses.
type metered struct {
	*hclsyntax.ParenthesesExpr
	budget   *budget
	isNumber bool
}

func (m metered) Value(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if m.budget.exhausted() {
		return cty.DynamicVal, nil
	}
	value, diags := m.Expression.Value(context)
	m.budget.spend(len(diags) * costOfAFile)
	if m.isNumber {
		m.budget.chargeAsNumber(value)
	}
	m.budget.charge(value)
	if m.budget.exhausted() {
		return cty.DynamicVal, nil
	}
	return value, diags
}

// meter makes every operand below node pay.
func (b *budget) meter(node hclsyntax.Node) {
	pay := func(operand hclsyntax.Expression, isNumber bool) hclsyntax.Expression {
		return metered{&hclsyntax.ParenthesesExpr{Expression: operand, SrcRange: operand.Range()}, b, isNumber}
	}
	wrap := func(operands ...*hclsyntax.Expression) {
		for _, operand := range operands {
			if *operand != nil {
				*operand = pay(*operand, false)
			}
		}
	}
	wrapAll := func(operands []hclsyntax.Expression) {
		for i := range operands {
			wrap(&operands[i])
		}
	}
	_ = hclsyntax.VisitAll(node, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.TemplateExpr:
			wrapAll(node.Parts)
		case *hclsyntax.TupleConsExpr:
			wrapAll(node.Exprs)
		case *hclsyntax.FunctionCallExpr:
			wrapAll(node.Args)
		case *hclsyntax.ObjectConsExpr:
			for i := range node.Items {
				wrap(&node.Items[i].KeyExpr, &node.Items[i].ValueExpr)
			}
		case *hclsyntax.ForExpr:
			wrap(&node.CollExpr, &node.KeyExpr, &node.ValExpr, &node.CondExpr)
		case *hclsyntax.ConditionalExpr:
			wrap(&node.Condition, &node.TrueResult, &node.FalseResult)
		case *hclsyntax.BinaryOpExpr:
			isArithmetic := node.Op.Type == cty.Number
			node.LHS, node.RHS = pay(node.LHS, isArithmetic), pay(node.RHS, isArithmetic)
		case *hclsyntax.UnaryOpExpr:
			wrap(&node.Val)
		case *hclsyntax.IndexExpr:
			wrap(&node.Collection, &node.Key)
		case *hclsyntax.SplatExpr:
			wrap(&node.Source)
		}
		return nil
	})
}
