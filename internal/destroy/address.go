package destroy

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tofuw/internal/state"
)

// address is some module calls, and then perhaps a resource.
type address []step

// step is a block's name, such as module.net or aws_vpc.main, and an instance key, such as [0] or ["a"], if it has one.
type step struct{ name, key string }

const modulePrefix = "module."

func stringKey(text string) string { return "[" + strconv.Quote(text) + "]" }

// parseAddress returns nil for a text that is no address.
func parseAddress(text string) address {
	traversal, diagnostics := hclsyntax.ParseTraversalAbs([]byte(text), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil
	}
	return addressOf(traversal)
}

func addressOf(traversal hcl.Traversal) address {
	var steps address
	var words []string
	for _, part := range traversal {
		switch part := part.(type) {
		case hcl.TraverseRoot:
			words = append(words, part.Name)
		case hcl.TraverseAttr:
			words = append(words, part.Name)
		case hcl.TraverseIndex:
			if len(steps) == 0 || len(words) > 0 {
				return nil
			}
			steps[len(steps)-1].key = keyOf(part.Key)
		}
		if len(words) == 3 || len(words) == 2 && words[0] != "data" {
			steps = append(steps, step{name: strings.Join(words, ".")})
			words = nil
		}
	}
	if len(words) > 0 {
		return nil
	}
	return steps
}

func keyOf(value cty.Value) string {
	switch value.Type() {
	case cty.String:
		return stringKey(value.AsString())
	case cty.Number:
		n, _ := value.AsBigFloat().Int64()
		return "[" + strconv.FormatInt(n, 10) + "]"
	}
	return ""
}

// addressIn is the address of an instance in the state. module is that of its resource, parsed.
func addressIn(module address, resource state.Resource, instance state.Instance) address {
	last := step{name: resource.Type + "." + resource.Name}
	if resource.Mode == dataMode {
		last.name = "data." + last.name
	}
	var text string
	switch key := string(instance.Key); {
	case key == "" || key == "null":
	case json.Unmarshal(instance.Key, &text) == nil:
		last.key = stringKey(text)
	default:
		last.key = "[" + key + "]"
	}
	return append(slices.Clip(module), last)
}

const dataMode = "data"

func (a address) String() string {
	parts := make([]string, len(a))
	for i, s := range a {
		parts[i] = s.name + s.key
	}
	return strings.Join(parts, ".")
}

// withoutKeys is how the state spells a dependency.
func (a address) withoutKeys() string {
	names := make([]string, len(a))
	for i, s := range a {
		names[i] = s.name
	}
	return strings.Join(names, ".")
}

// contains reports whether other is a, or lies within it.
// With no key on its last step, a stands for every instance of that block.
func (a address) contains(other address) bool {
	last := len(a) - 1
	if last < 0 || last >= len(other) {
		return false
	}
	return slices.Equal(a[:last], other[:last]) && a[last].name == other[last].name &&
		(a[last].key == "" || a[last].key == other[last].key)
}
