package terragrunt

import (
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tofuw/internal/syntax"
)

// route leads to the part of a value that is wanted, such as locals and then region. An empty route wants it all.
type route []string

// routeOf follows a traversal for as long as its steps are names.
func routeOf(steps hcl.Traversal) (r route) {
	for _, step := range steps {
		attribute, isName := step.(hcl.TraverseAttr)
		if !isName {
			break
		}
		r = append(r, attribute.Name)
	}
	return r
}

// shared is the start that two routes have in common.
func (r route) shared(other route) route {
	n := 0
	for n < min(len(r), len(other)) && r[n] == other[n] {
		n++
	}
	return r[:n]
}

// object is a value whose attributes are worked out only when they are wanted.
type object struct {
	names []string
	// isOpen is set if Terragrunt's object has further names, for which get is asked too.
	isOpen bool
	get    func(name string, wanted route) cty.Value
}

// value holds at least what the routes lead to.
func (o object) value(routes ...route) cty.Value {
	wanted := map[string]route{}
	for _, r := range routes {
		if len(r) == 0 {
			for _, name := range o.names {
				wanted[name] = nil
			}
		} else if before, seen := wanted[r[0]]; seen {
			wanted[r[0]] = before.shared(r[1:])
		} else if o.isOpen || slices.Contains(o.names, r[0]) {
			wanted[r[0]] = r[1:]
		}
	}
	attributes := map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		attributes[name] = o.get(name, wanted[name])
	}
	return cty.ObjectVal(attributes)
}

// unknown stands for what cannot be worked out. It is not an error, which try would take as a reason for its fallback.
// The obstacle travels with it as a cty mark, so that the cause can be named if the answer depends on it.
func unknown(why *Obstacle) cty.Value { return cty.DynamicVal.Mark(why) }

// evaluate works out at least the wanted part of expr, and only the locals and files that this takes.
func (c *config) evaluate(expr hclsyntax.Expression, wanted route) (value cty.Value) {
	if c.exhausted() {
		return cty.DynamicVal
	}
	context, size := c.contextFor(expr, wanted)
	c.spend(size * costOfAValue)
	depth := size + depthOfAStep
	c.depth += depth
	defer func() {
		c.depth -= depth
		// cty panics on some values that hcl lets through, and tofuw must still hand over.
		if recover() != nil {
			value = unknown(c.obstacle(expr.Range(), "the expression cannot be evaluated"))
		}
	}()
	if c.depth > maxDepth {
		return unknown(c.obstacle(expr.Range(), "the expression refers to itself, or is too deep or too long"))
	}
	context.Variables = c.variablesFor(expr)
	value, diags := expr.Value(context)
	c.charge(value)
	if c.exhausted() {
		return cty.DynamicVal
	}
	if object, isObject := bare(expr).(*hclsyntax.ObjectConsExpr); isObject && diags.HasErrors() {
		return c.itemByItem(object)
	}
	if diags.HasErrors() {
		return unknown(c.failure(diags[0], expr))
	}
	if value.IsWhollyKnown() {
		value, _ = value.UnmarkDeep() // The value is known, so the unknown parts on the way did not matter.
	}
	return value
}

// itemByItem keeps the rest of an object of which one item fails, as it does if it needs a variable that only a real run has.
func (c *config) itemByItem(object *hclsyntax.ObjectConsExpr) cty.Value {
	items := map[string]cty.Value{}
	for _, item := range object.Items {
		key, blocked := c.asText(c.evaluate(item.KeyExpr, nil), "a key", item.KeyExpr.Range())
		if blocked != nil {
			return unknown(blocked)
		}
		items[key] = c.evaluate(item.ValueExpr, nil)
	}
	return cty.ObjectVal(items)
}

// bare is syntax.Bare for an expression that may be metered.
func bare(expr hclsyntax.Expression) hclsyntax.Expression {
	if operand, isMetered := syntax.Bare(expr).(metered); isMetered {
		return bare(operand.Expression)
	}
	return syntax.Bare(expr)
}

// failure leaves out hcl's detail, which may quote a value.
func (c *config) failure(diag *hcl.Diagnostic, expr hclsyntax.Expression) *Obstacle {
	at := expr.Range()
	if diag.Subject != nil {
		at = *diag.Subject
	}
	if call, isCall := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](diag); isCall {
		if unset, isUnset := errors.AsType[unsetError](call.FunctionCallError()); isUnset {
			obstacle := c.obstacle(at, unset.Error())
			obstacle.NeedsVariable = true
			return obstacle
		}
		return c.obstacle(at, "the call of "+call.CalledFunctionName()+" fails")
	}
	return c.obstacle(at, "the expression fails with \""+diag.Summary+"\"")
}

// contextFor supplies the functions that expr calls, and counts its nodes.
func (c *config) contextFor(expr hclsyntax.Expression, wanted route) (context *hcl.EvalContext, size int) {
	context = &hcl.EvalContext{Functions: map[string]function.Function{}}
	reads := 0
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		size++
		if call, isCall := node.(*hclsyntax.FunctionCallExpr); isCall {
			if call.Name == readConfig {
				reads++
			}
			context.Functions[call.Name] = c.function(call)
		}
		return nil
	})
	// Where the expression is no more than one read of a file, the rest of that file can be left alone.
	source := bare(expr)
	if part, isPart := source.(*hclsyntax.RelativeTraversalExpr); isPart {
		source, wanted = part.Source, routeOf(part.Traversal)
	}
	if call, isCall := source.(*hclsyntax.FunctionCallExpr); isCall && call.Name == readConfig && reads == 1 {
		context.Functions[readConfig] = c.readConfig(wanted)
	}
	return context, size
}

func (c *config) variablesFor(expr hclsyntax.Expression) map[string]cty.Value {
	routes, places := map[string][]route{}, map[string]hcl.Range{}
	for _, reference := range expr.Variables() {
		name := reference.RootName()
		routes[name], places[name] = append(routes[name], routeOf(reference[1:])), reference.SourceRange()
	}
	variables := map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(routes)) {
		switch value, isBound := c.bound[name]; {
		case isBound:
			variables[name] = value
		case c.file.isTemplate: // It sees only what it is given.
		case name == "local":
			variables[name] = c.localsObject().value(routes[name]...)
		case name == "include":
			variables[name] = c.includesObject().value(routes[name]...)
		case name == valuesName:
			if value, isGiven := c.values(routes[name]); isGiven {
				variables[name] = value
			}
		default:
			variables[name] = unknown(c.obstacle(places[name], "only Terragrunt knows the value of "+name))
		}
	}
	return variables
}
