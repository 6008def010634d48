package compare

import "tofuw/internal/release"

// gaps is what show -json of an old Terraform leaves out. That a newer program shows more is not a difference.
type gaps struct {
	// refresh is set if the plan's state is one that a separate refresh has already updated. Each output is then listed
	// as new, and a data source that the plan reads once more is listed as still to be read.
	refresh bool
	// sensitivity is set if sensitive values are not marked, or not those of a provider's schema.
	sensitivity bool
	// partialOutputs is set if an output with any unknown part is unknown as a whole.
	partialOutputs bool
}

func gapsOf(v release.Version) gaps {
	before := func(major, minor, patch int) bool {
		return !v.IsZero() && release.Compare(v, release.Version{Major: major, Minor: minor, Patch: patch}) < 0
	}
	return gaps{refresh: before(0, 14, 0), sensitivity: before(0, 15, 2), partialOutputs: before(1, 3, 0)}
}

// blur removes from a change what the old program could not have shown.
func (g gaps) blur(c change) change {
	if c.Planned == nil {
		return c
	}
	if g.sensitivity {
		c.Planned.unmark()
	}
	if g.partialOutputs && c.Key.Kind == outputKind && c.Planned.anyUnknown() {
		c.Planned = object(map[string]*value{outputPart: {Form: unknownForm}})
	}
	return c
}

// fill completes one of the old program's changes from the new program's, where the old one says nothing.
func (g gaps) fill(old, proposed change) change {
	old = g.blur(old)
	switch {
	case !g.refresh:
	case old.Actions.Read() && !old.Planned.anyUnknown():
		return change{}
	case old.Key.Kind == outputKind || proposed.Key.Kind == outputKind:
		// Only the new value is known. If both plans have one, or neither has, their actions are the same too,
		// since both have read the same state.
		if hasOutputValue(old) == hasOutputValue(proposed) {
			old.Key, old.Actions, old.Active = proposed.Key, proposed.Actions, proposed.Active
		}
	}
	return old
}

func hasOutputValue(c change) bool { return c.Planned != nil && len(c.Planned.Parts) > 0 }
