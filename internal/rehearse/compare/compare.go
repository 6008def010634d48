// Package compare says where two plans of one root would not do the same.
// Nothing that it returns holds a value from a plan.
package compare

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// The most that a report lists for one root, and for one address.
const maxDifferences, maxAttributes = 1000, 50

// Comparison is how two plans of one root relate.
type Comparison struct {
	// Changes counts the addresses at which the old program would change something.
	Changes     int          `json:"changes"`
	Differences []Difference `json:"differences"`
	// Unlisted counts the differences past the most that are listed.
	Unlisted int `json:"unlisted,omitempty"`
	// Noise counts the addresses at which a value was not compared, because it varies between the old program's plans.
	Noise int `json:"noise,omitempty"`
}

// Difference is an address at which the two programs would not do the same.
type Difference struct {
	Address string `json:"address"`
	// From and To are the actions, or the result of a check. They are empty where a plan does not have the address.
	From tfjson.Actions `json:"from"`
	To   tfjson.Actions `json:"to"`
	// Attributes is the paths at which the planned values differ.
	Attributes []string `json:"attributes"`
	// OnlySensitivity is set if the values at those paths are equal, and only one program marks them as sensitive.
	OnlySensitivity bool `json:"only_sensitivity,omitempty"`
}

// Plans reads the plans one address at a time. again is the old program's second plan, or nil.
// For a clock to count as noise, proposed must have been made between the other two.
func Plans(old, proposed, again *Plan) (Comparison, error) {
	c, plans := Comparison{Changes: old.changes()}, trio[*Plan]{old, proposed, cmp.Or(again, old)}
	for kind, addresses := range disputed(plans) {
		if err := c.addAddress(plans, kind, addresses); err != nil {
			return Comparison{}, err
		}
	}
	c.sort()
	return c, nil
}

// Pair is a plan of each program, both made in one place.
type Pair struct{ Old, Proposed *Plan }

// Steady finds the differences that both pairs of plans show alike, so that neither the time nor the directory
// caused them. The four plans may overlap in time. private is a name that is in the paths of both directories.
//
// settled is false if there is no such difference, or if a value that varied may hide or fake one.
// Only Plans can tell then, from three plans that were made one after another in one directory.
func Steady(one, other Pair, private string) (_ Comparison, settled bool, _ error) {
	c, plans := Comparison{Changes: one.Old.changes()}, trio[*Plan]{one.Old, one.Proposed, other.Old}
	for kind, addresses := range disputed(plans) {
		found := c.found()
		if err := c.addAddress(plans, kind, addresses); err != nil {
			return Comparison{}, false, err
		}
		from, to := key{addresses.from, kind}, key{addresses.to, kind}
		if one.Old.agree(&other.Old.index, from) && one.Proposed.agree(&other.Proposed.index, to) {
			continue
		}
		stored, err := one.Old.stored(from)
		if err != nil || c.found() > found || bytes.Contains(stored, []byte(private)) {
			return Comparison{}, false, err
		}
	}
	c.sort()
	return c, c.found() > 0, nil
}

func (c *Comparison) found() int { return len(c.Differences) + c.Unlisted }

func (c *Comparison) sort() {
	slices.SortStableFunc(c.Differences, func(a, b Difference) int { return strings.Compare(a.Address, b.Address) })
}

// addAddress compares what the plans do at one address.
func (c *Comparison) addAddress(plans trio[*Plan], kind kind, addresses trio[string]) error {
	from, fromErr := plans.from.change(key{addresses.from, kind})
	to, toErr := plans.to.change(key{addresses.to, kind})
	second, secondErr := plans.second.change(key{addresses.second, kind})
	if err := errors.Join(fromErr, toErr, secondErr); err != nil {
		return err
	}
	lacks := gapsOf(plans.from.Version)
	if from.Actions.NoOp() && to.Actions.Update() {
		lacks.sensitivity = false // The update may only mark a value as sensitive, and the report should say so.
	}
	c.Changes -= from.count()
	from, second, to = lacks.fill(from, to), lacks.fill(second, to), lacks.blur(to)
	c.Changes += from.count()
	if kind < checkKind || plans.from.decided(from, to.Key) && plans.to.decided(to, from.Key) {
		c.add(from, to, second)
	}
	return nil
}

// disputed yields the addresses at which the two programs' changes are not plainly equal.
func disputed(plans trio[*Plan]) iter.Seq2[kind, trio[string]] {
	old, proposed, again := plans.from, plans.to, plans.second
	return func(yield func(kind, trio[string]) bool) {
		// An instance that some plan lacks may be there under another key, for example a key made from the time.
		strays := map[key]*[3][]string{}
		for i, listing := range []*Plan{old, proposed, again} {
			for _, e := range listing.entries {
				if !old.has(e.key) || !proposed.has(e.key) || !again.has(e.key) {
					block := key{withoutKeys(e.Address), e.Kind}
					strays[block] = cmp.Or(strays[block], &[3][]string{})
					strays[block][i] = append(strays[block][i], e.Address)
				} else if i == 0 && !old.agree(&proposed.index, e.key) && !yield(e.Kind, alike(e.Address)) {
					return
				}
			}
		}
		for _, block := range slices.SortedFunc(maps.Keys(strays), key.compare) {
			for _, addresses := range align(strays[block][0], strays[block][1], strays[block][2]) {
				if !yield(block.Kind, addresses) {
					return
				}
			}
		}
	}
}

// decided is false if this plan's result says nothing of a check. other is that check's key in the other plan.
func (p *Plan) decided(result change, other key) bool {
	if result.Actions == nil {
		// Releases differ in which conditions they list, though all list check blocks.
		// One that a plan did not expand stands under the address of its block.
		block, _ := p.change(key{withoutKeys(other.Address), other.Kind})
		return other.Kind == checkKind && !slices.Contains(block.Actions, undecided)
	}
	return !slices.Contains(result.Actions, undecided)
}

func (c *Comparison) add(from, to, second change) {
	listed := from.Actions != nil && to.Actions != nil
	w := walk{shallow: from.HoldsSecret || to.HoldsSecret || second.HoldsSecret, noise: listed && from.Key != to.Key}
	otherActions := (from.Active || to.Active) && !slices.Equal(from.Actions, to.Actions)
	if otherActions && slices.Equal(to.Actions, second.Actions) {
		// Something changed between the plans, so it is the second that the new program has to match.
		from, otherActions, w.noise = second, false, true
	}
	if from.Planned != nil && to.Planned != nil {
		w.values(nil, trio[*value]{from.Planned, to.Planned, second.Planned})
	}
	if !otherActions && from.Before != nil && to.Before != nil {
		w.shallow = true
		w.values([]string{beforePart}, trio[*value]{from.Before, to.Before, second.Before})
	}
	slices.Sort(w.paths)
	if w.noise {
		c.Noise++
	}
	switch {
	case !otherActions && len(w.paths) == 0:
	case len(c.Differences) == maxDifferences:
		c.Unlisted++
	default:
		c.Differences = append(c.Differences, Difference{ // Its lists are never null in JSON.
			Address: cmp.Or(from.Key.Address, to.Key.Address), From: append(tfjson.Actions{}, from.Actions...),
			To:         append(tfjson.Actions{}, to.Actions...),
			Attributes: append([]string{}, w.paths...), OnlySensitivity: len(w.paths) > 0 && !w.valuesDiffer,
		})
	}
}
