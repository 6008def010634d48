package compare

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"

	"tofuw/lockfile"
)

// change is what a plan does at one address, without what depends only on which program wrote it down.
type change struct {
	Key     key
	Actions tfjson.Actions
	// Planned has a part for each attribute, and for the import, move and provider. It is nil if the object goes away.
	Planned *value
	// Before is the object that is updated, replaced, deleted or forgotten.
	Before *value
	// Active is unset for a no-op that neither imports nor moves, and for a check that has not failed.
	Active bool
	// HoldsSecret is set if any part is sensitive, before or after.
	HoldsSecret bool
}

// key tells the changes of a plan apart. A resource and its conditions have the same address.
type key struct {
	Address string
	Kind    kind
}

type kind uint8

const (
	resourceKind kind = iota
	outputKind
	invocationKind
	deferralKind
	// checkKind is a check block, and conditionKind the conditions of a resource, output or variable.
	checkKind
	conditionKind
)

// The parts of a change that are not attributes.
const (
	outputPart   = "value"
	importPart   = "(import)"
	movePart     = "(move)"
	providerPart = "(provider)"
	beforePart   = "(before)"
	messagesPart = "(messages)"
)

// The results of a check, which stand where a resource has its actions.
const passed, failed, undecided tfjson.Action = "pass", "fail", "unknown"

// resource is a resource instance as either kind of plan file lists it.
type resource struct {
	address, deposed, previousAddress, provider string
	actions                                     tfjson.Actions
	// importing is null unless the object is imported.
	before, after, importing *value
}

func (r resource) change() change {
	if r.deposed != "" {
		r.address += " (deposed " + r.deposed + ")"
	}
	c := objectChange(key{r.address, resourceKind}, r.actions, r.before, r.after)
	c.Active = c.Active || r.imports() || r.previousAddress != ""
	if c.Planned != nil {
		c.Planned.Parts[providerPart] = text(withoutRegistry(r.provider))
		if r.previousAddress != "" {
			c.Planned.Parts[movePart] = text(r.previousAddress)
		}
		if r.imports() {
			c.Planned.Parts[importPart] = text(r.importing.spelled())
		}
	}
	return c
}

func (r resource) imports() bool { return r.importing.Form != nullForm }

// counts is false for what is not compared. Only OpenTofu lists ephemeral resources,
// and neither program shows that it drops a data source.
func (r resource) counts() bool {
	names := strings.Split(withoutKeys(r.address), ".")
	for len(names) > 2 && names[0] == "module" {
		names = names[2:]
	}
	return len(names) != 3 || names[0] == "data" && !r.actions.Delete()
}

func outputChange(name string, actions tfjson.Actions, before, after *value) change {
	before, after = object(map[string]*value{outputPart: before}), object(map[string]*value{outputPart: after})
	return objectChange(key{"output." + name, outputKind}, actions, before, after)
}

func objectChange(k key, actions tfjson.Actions, before, after *value) change {
	c := change{Key: k, Actions: actions, Active: !actions.NoOp()}
	if !actions.Delete() && !actions.Forget() {
		c.Planned = withoutNulls(after)
	}
	if c.Active && !actions.Create() && !actions.Read() {
		c.Before = withoutNulls(before)
	}
	return c
}

// withoutNulls drops the attributes that are not set, since each program has its own schema for terraform_data.
func withoutNulls(attributes *value) *value {
	set := object(map[string]*value{})
	for name, part := range attributes.Parts {
		if part.Form != nullForm {
			set.Parts[name] = part
		}
	}
	return set
}

// checkChange is the result of one instance of a check. The messages tell which of its assertions failed.
func checkChange(k key, status tfjson.CheckStatus, messages []string) change {
	switch status {
	case tfjson.CheckStatusPass:
		return change{Key: k, Actions: tfjson.Actions{passed}}
	case tfjson.CheckStatusUnknown:
		return change{Key: k, Actions: tfjson.Actions{undecided}}
	}
	slices.Sort(messages)
	return change{
		Key: k, Actions: tfjson.Actions{failed}, Active: true,
		Planned: object(map[string]*value{messagesPart: text(strings.Join(messages, "\n"))}),
	}
}

// altersSomething is false for reading a data source and for checking, which plan does not count as changes either.
func (c change) altersSomething() bool {
	return c.Active && c.Key.Kind < checkKind && !c.Actions.Read()
}

// count is what the change adds to a plan's number of changes.
func (c change) count() int {
	if c.altersSomething() {
		return 1
	}
	return 0
}

// withoutRegistry drops the host from a provider's source, if it is the one that either program takes by default.
func withoutRegistry(source string) string {
	return strings.TrimPrefix(strings.TrimPrefix(source, lockfile.TerraformHost+"/"), lockfile.OpenTofuHost+"/")
}

var instanceKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[("([^"\\]|\\.)*"|\d+)\]`) })

// withoutKeys gives the address of the block that an instance comes from.
func withoutKeys(address string) string { return instanceKey().ReplaceAllString(address, "") }
