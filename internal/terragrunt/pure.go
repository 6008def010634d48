package terragrunt

import (
	"math"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	yaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// pureFunction returns a function that depends on nothing but its arguments.
func (b *budget) pureFunction(name string) (function.Function, bool) {
	f, found := map[string]function.Function{
		"chomp": stdlib.ChompFunc, "lower": stdlib.LowerFunc, "upper": stdlib.UpperFunc,
		"substr": stdlib.SubstrFunc, "split": stdlib.SplitFunc,
		"trimspace": stdlib.TrimSpaceFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimsuffix": stdlib.TrimSuffixFunc,
		"coalescelist": stdlib.CoalesceListFunc, "compact": stdlib.CompactFunc,
		"concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc,
		"element": stdlib.ElementFunc, "flatten": stdlib.FlattenFunc, "keys": stdlib.KeysFunc, "values": stdlib.ValuesFunc,
		"merge": stdlib.MergeFunc, "reverse": stdlib.ReverseListFunc,
		"slice": stdlib.SliceFunc, "sort": stdlib.SortFunc, "zipmap": stdlib.ZipmapFunc,
		"jsonencode": stdlib.JSONEncodeFunc, "try": tryfunc.TryFunc, "can": tryfunc.CanFunc,
	}[name]
	switch name {
	case "tostring":
		f = stdlib.MakeToFunc(cty.String)
	case "tonumber":
		f = stdlib.MakeToFunc(cty.Number)
	case "tobool":
		f = stdlib.MakeToFunc(cty.Bool)
	case "tolist":
		f = stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType))
	case "toset":
		f = stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType))
	case "tomap":
		f = stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType))
	case "basename":
		f = onString(filepath.Base)
	case "dirname":
		f = onString(func(path string) string { return filepath.ToSlash(filepath.Dir(path)) })
	case "mark_as_read":
		f = onString(func(path string) string { return path })
	case "startswith":
		f = onTwoStrings(strings.HasPrefix)
	case "endswith":
		f = onTwoStrings(strings.HasSuffix)
	case "strcontains":
		f = onTwoStrings(strings.Contains)
	case "lookup":
		f = onValues(2, lookup)
	case "coalesce":
		f = onValues(1, coalesce)
	case "length":
		f = onValues(1, length)
	case "replace":
		f = b.paidFirst(onStrings(3, replace), product)
	case "trim":
		f = b.paidFirst(stdlib.TrimFunc, product)
	case "join":
		f = b.paidFirst(stdlib.JoinFunc, product)
	case "distinct":
		f = b.paidFirst(stdlib.DistinctFunc, func(args []cty.Value) int {
			return product([]cty.Value{args[0], args[0]}) / costOfAValue
		})
	case "indent":
		f = b.paidFirst(stdlib.IndentFunc, indentCost)
	case "regex":
		f = b.paidFirst(stdlib.RegexFunc, product)
	case "regexall":
		f = b.paidFirst(stdlib.RegexAllFunc, product)
	case "format":
		f = b.paidFirst(stdlib.FormatFunc, formatCost)
	case "jsondecode":
		f = b.paidFirst(stdlib.JSONDecodeFunc, documentCost)
	case "yamldecode":
		f = b.paidFirst(yaml.YAMLDecodeFunc, documentCost)
	default:
		return f, found
	}
	return f, true
}

func onString(change func(string) string) function.Function {
	return onStrings(1, func(args []string) (cty.Value, error) { return cty.StringVal(change(args[0])), nil })
}

func onTwoStrings(test func(a, b string) bool) function.Function {
	return onStrings(2, func(args []string) (cty.Value, error) { return cty.BoolVal(test(args[0], args[1])), nil })
}

// The next four differ between cty and Terragrunt.

func lookup(args []cty.Value) (cty.Value, error) {
	value, diags := hcl.Index(args[0], args[1], nil)
	switch {
	case !diags.HasErrors():
		return value, nil
	case len(args) == 3:
		return args[2], nil
	}
	return cty.NilVal, errFails
}

func coalesce(args []cty.Value) (cty.Value, error) {
	for _, arg := range args {
		if plain, _ := arg.Unmark(); !plain.IsNull() && !plain.RawEquals(cty.StringVal("")) {
			return arg, nil
		}
	}
	return cty.NilVal, errFails
}

func length(args []cty.Value) (cty.Value, error) {
	if args[0].Type() == cty.String {
		return stdlib.Strlen(args[0])
	}
	return args[0].Length(), nil
}

func replace(args []string) (cty.Value, error) {
	text, old, replacement := args[0], args[1], args[2]
	if len(old) < 2 || old[0] != '/' || old[len(old)-1] != '/' {
		return cty.StringVal(strings.ReplaceAll(text, old, replacement)), nil
	}
	return stdlib.RegexReplace(cty.StringVal(text), cty.StringVal(old[1:len(old)-1]), cty.StringVal(replacement))
}

// paidFirst charges the budget before a call, for a function whose work can far exceed the size of its arguments.
func (b *budget) paidFirst(f function.Function, cost func(args []cty.Value) int) function.Function {
	return onValues(1, func(args []cty.Value) (cty.Value, error) {
		all, marks := cty.TupleVal(args).UnmarkDeep()
		if !all.IsWhollyKnown() {
			return cty.DynamicVal.WithMarks(marks), nil
		}
		b.spend(cost(all.AsValueSlice()))
		if b.exhausted() {
			return cty.DynamicVal, nil
		}
		return callConverted(f, all.AsValueSlice())
	})
}

// callConverted calls f as hcl would, which converts each argument to the type that f takes.
func callConverted(f function.Function, args []cty.Value) (cty.Value, error) {
	parameters := f.Params()
	for i := range args {
		parameter := f.VarParam()
		if i < len(parameters) {
			parameter = &parameters[i]
		}
		if parameter != nil {
			if converted, err := convert.Convert(args[i], parameter.Type); err == nil {
				args[i] = converted
			}
		}
	}
	return f.Call(args)
}

func sizeOf(values ...cty.Value) int {
	var b budget
	b.charge(cty.TupleVal(values))
	return b.work
}

// product is for a function that may go over its later arguments once for each piece of the first, or the other way round.
func product(args []cty.Value) int {
	const discount = 8 // The worst case is rare, and the result is paid for in full afterwards.
	return int(min(int64(sizeOf(args[0]))*int64(sizeOf(args[1:]...))/discount, maxWork))
}

func textOf(value cty.Value) string {
	if value.Type() != cty.String || value.IsNull() {
		return ""
	}
	return value.AsString()
}

// formatCost refuses a width in the thousands, and allows for numbers that are given as strings.
func formatCost(args []cty.Value) int {
	if regexp.MustCompile(`%[^a-zA-Z%]*\d{4}`).MatchString(textOf(args[0])) {
		return maxWork
	}
	var numbers budget
	if regexp.MustCompile(`%[^a-zA-Z%]*[bdoxXeEfgG]`).MatchString(textOf(args[0])) {
		for _, arg := range args[1:] {
			numbers.chargeAsNumber(arg)
		}
	}
	return product(args) + numbers.work
}

// indentCost is the spaces that are added. The width may be given as a string.
func indentCost(args []cty.Value) int {
	width, err := convert.Convert(args[0], cty.Number)
	if err != nil || width.IsNull() {
		return 0
	}
	spaces, _ := width.AsBigFloat().Float64()
	return int(min(math.Abs(spaces)*float64(1+strings.Count(textOf(args[len(args)-1]), "\n")), maxWork))
}

// documentCost allows for nesting, which cty decodes in quadratic time, and for YAML's aliases, each of
// which can double a value.
func documentCost(args []cty.Value) int {
	text := textOf(args[0])
	nesting := strings.Count(text, "[") + strings.Count(text, "{") + strings.Count(text, "- -")
	cost := min(nesting, 1<<15) * min(nesting, 1<<15) / costOfAValue
	if anchors := len(regexp.MustCompile(`[\s\[{,:]&\w`).FindAllStringIndex(text, 64)); anchors > 0 {
		// With so many anchors and aliases, a value grows most if each anchor has an equal share of the aliases.
		share := 1 + float64(strings.Count(text, "*"))/float64(anchors)
		cost += int(min(math.Pow(share, float64(anchors)), maxWork))
	}
	return cost
}
