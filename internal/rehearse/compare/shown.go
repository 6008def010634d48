package compare

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	tfjson "github.com/hashicorp/terraform-json"

	"tofuw/internal/release"
)

// errNotPlan replaces the JSON decoders' errors, which can quote the input.
var errNotPlan = errors.New("show -json did not print a plan that tofuw can read")

// Read takes in what show -json printed. It keeps a file in dir until Close.
func Read(shown io.Reader, dir string) (*Plan, error) {
	file, err := os.CreateTemp(dir, "plan")
	if err != nil {
		return nil, err
	}
	in := bufio.NewReaderSize(shown, 64<<10)
	// From 1.12, a warning about the CLI's settings comes first.
	const start = `{"format_version"`
	for head, _ := in.Peek(len(start)); len(head) > 0 && string(head) != start; head, _ = in.Peek(len(start)) {
		_, _ = in.Discard(1)
	}
	r := shownReader{
		scanner: newScanner(in), plan: &Plan{file: file}, out: bufio.NewWriterSize(file, 64<<10), outputs: map[string]bool{},
	}
	if err := r.read(); err != nil {
		r.plan.Close()
		return nil, err
	}
	return r.plan, nil
}

type shownReader struct {
	*scanner
	plan *Plan
	out  *bufio.Writer
	// outputs says, by name, whether the state held an output.
	outputs map[string]bool
	// last is the address of the last change.
	last string
}

func (r *shownReader) read() error {
	errored := false
	r.each(func(section string) {
		switch section {
		case "terraform_version":
			r.plan.Version, _ = release.Parse(r.text())
		case "errored":
			errored = r.item().isTrue()
		case "prior_state":
			r.priorState()
		case "resource_changes":
			r.items(r.resource)
		case "resource_drift":
			r.items(r.drift)
		case "output_changes":
			r.each(func(name string) { r.output(name, r.item()) })
		case "checks":
			r.items(r.check)
		case "action_invocations":
			r.items(func(item *value) { r.event(invocationKind, "invoke", item) })
		case "deferred_changes":
			r.items(func(item *value) { r.event(deferralKind, "defer", item.at("resource_change")) })
		case "deferred_action_invocations":
			r.items(func(item *value) { r.event(deferralKind, "defer", item.at("action_invocation")) })
		default:
			r.skip()
		}
	})
	switch {
	case errors.Is(r.err, errTooLarge):
		return fmt.Errorf("the plan of %s is larger than %d MB; leave it out with -target", r.last, maxItem>>20)
	case r.err != nil:
		return errNotPlan
	case errored:
		return errors.New("the plan is incomplete, since the program met an error while making it")
	}
	for _, inState := range r.outputs {
		if inState {
			r.plan.Outputs++
		}
	}
	r.plan.sort()
	return r.out.Flush()
}

func (r *shownReader) items(take func(*value)) {
	r.each(func(string) {
		item := r.item()
		r.last = item.at("address").Scalar
		take(item)
	})
}

func (r *shownReader) add(c change) {
	r.last = c.Key.Address
	if r.err == nil {
		_, _ = r.out.Write(r.plan.add(c)) // Flush reports a failure.
	}
}

// planned joins the three trees in which show gives a planned value.
func planned(shown *value) (after *value, holdsSecret bool) {
	after = shown.at("after")
	after.markUnknown(shown.at("after_unknown"))
	after.markSensitive(shown.at("after_sensitive"))
	return after, shown.at("before_sensitive").anyTrue() || shown.at("after_sensitive").anyTrue()
}

func actionsOf(shown *value) (actions tfjson.Actions) {
	for i := range len(shown.at("actions").Parts) {
		actions = append(actions, tfjson.Action(shown.at("actions", strconv.Itoa(i)).Scalar))
	}
	return actions
}

func (r *shownReader) resource(item *value) {
	shown := item.at("change")
	after, holdsSecret := planned(shown)
	listed := resource{
		address: item.at("address").Scalar, deposed: item.at("deposed").Scalar,
		previousAddress: item.at("previous_address").Scalar,
		provider:        item.at("provider_name").Scalar, actions: actionsOf(shown), before: shown.at("before"), after: after,
		importing: shown.at("importing"),
	}
	if listed.imports() {
		r.plan.Resources-- // The prior state has it already.
	}
	if listed.counts() {
		c := listed.change()
		c.HoldsSecret = holdsSecret
		r.add(c)
	}
}

// drift needs no comparing: what a refresh found is in the changes, as the object before them.
func (r *shownReader) drift(item *value) {
	if item.at("mode").Scalar == string(tfjson.ManagedResourceMode) && actionsOf(item.at("change")).Delete() {
		r.plan.Resources++ // The prior state has lost it already.
	}
}

func (r *shownReader) output(name string, shown *value) {
	after, holdsSecret := planned(shown)
	c := outputChange(name, actionsOf(shown), shown.at("before"), after)
	c.HoldsSecret = holdsSecret
	r.add(c)
	r.outputs[name] = shown.at("before").Form != nullForm
}

func (r *shownReader) check(item *value) {
	kind := conditionKind
	if item.at("address", "kind").Scalar == string(tfjson.CheckKindCheckBlock) {
		kind = checkKind
	}
	results := item.at("instances").Parts
	if len(results) == 0 { // The plan did not get as far as its instances, or it has none.
		results = map[string]*value{"": item}
	}
	for _, result := range results {
		var messages []string
		for _, problem := range result.at("problems").Parts {
			messages = append(messages, problem.at("message").Scalar)
		}
		r.add(checkChange(key{result.at("address", "to_display").Scalar, kind},
			tfjson.CheckStatus(result.at("status").Scalar), messages))
	}
}

// event notes something that only Terraform plans, so that being there is the whole difference.
func (r *shownReader) event(kind kind, action tfjson.Action, item *value) {
	r.add(change{Key: key{item.at("address").Scalar, kind}, Actions: tfjson.Actions{action}, Active: true})
}

// priorState counts what is in the state after the refresh, through all its modules.
func (r *shownReader) priorState() {
	r.each(func(name string) {
		switch name {
		case "values", "root_module":
			r.priorState()
		case "child_modules":
			r.each(func(string) { r.priorState() })
		case "resources":
			r.each(func(string) { r.plan.Resources += r.managedInstances(1) })
		case "outputs":
			r.each(func(name string) {
				if _, listed := r.outputs[name]; !listed { // A new output is in there too, but then it has a change.
					r.outputs[name] = true
				}
				r.skip()
			})
		default:
			r.skip()
		}
	})
}

// managedInstances reads a resource of a state, and counts the instances that it lists on top of n.
func (s *scanner) managedInstances(n int) int {
	managed := false
	s.each(func(name string) {
		switch name {
		case "mode":
			managed = s.text() == string(tfjson.ManagedResourceMode)
		case "instances":
			s.each(func(string) { n++; s.skip() })
		default:
			s.skip()
		}
	})
	if !managed {
		return 0
	}
	return n
}
