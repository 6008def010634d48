package project

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"tofuw/internal/catalog"
	"tofuw/internal/cmdline"
	"tofuw/internal/download"
	"tofuw/internal/release"
	"tofuw/preflight"
	"tofuw/resolve"
)

func (r *Root) input() resolve.Input {
	return resolve.Input{
		Pin: r.Pins.Pin, Narrowing: r.Pins.Narrowing, Plan: r.plan.Writer, PlanFile: r.Call.PlanFile(),
		LastInit: r.stayOn, Init: r.Call.Command == cmdline.Init, Upgrade: r.upgrade,
		LastRan: sync.OnceValue(r.lastRelease), AnyWillDo: r.Call.NeedsNoProject(),
	}
}

// PinnedRelease returns the release if a pin decides it before any configuration is read, so that its
// download can start at once.
func (r *Root) PinnedRelease() (release.Version, bool) {
	v := r.input().Exact()
	return v, !v.IsZero() && r.PinFault == nil && r.plan.Writer.IsZero() && r.tree.Catalog.Settings.Require.Admits(v)
}

// Choose picks the release. A Conflict in the choice is no error, since some commands run in spite of it.
func (r *Root) Choose(access catalog.Access) (catalog.Choice, error) {
	return r.chooseWithout(access, nil)
}

// chooseWithout leaves out the needs of the constructs at some places.
func (r *Root) chooseWithout(access catalog.Access, places []string) (catalog.Choice, error) {
	c, in := r.tree.Catalog, r.input()
	// version, fmt and help work whatever the pins say, so for them a pin that cannot be followed gives way to a best guess.
	lenient := r.Call.NeedsNoProject()
	if r.PinFault != nil && !lenient {
		return catalog.Choice{}, r.PinFault
	}
	if in.Exact().IsZero() || !r.Call.Silent() {
		in.Needs = slices.DeleteFunc(r.needs(), func(need resolve.Need) bool { return slices.Contains(places, need.Place) })
	}
	choice, err := c.Choose(in, access)
	if lenient && (errors.Is(err, resolve.ErrNoRelease) || errors.Is(err, resolve.ErrNotAllowed)) {
		in.Pin, in.Narrowing = resolve.Pin{}, resolve.Pin{}
		choice, err = c.Choose(in, access)
	}
	// State can be large, so it is read only when it could change the answer.
	if err == nil && !choice.Exact() {
		if faults := r.workspaceFaults(choice.Version); len(faults) > 0 {
			in.Needs = append(in.Needs, needOf(faults[0]))
			choice, err = c.Choose(in, access)
		}
	}
	for _, reason := range choice.Reasons {
		c.Observer.Debugf("OpenTofu %s: %s", choice.Version, reason)
	}
	return choice, err
}

func (r *Root) needs() []resolve.Need {
	needs := r.analysis().Needs(r.stayOn)
	if r.encryptsByVariable() && !r.disabled(preflight.EncryptionVariableIgnored) {
		needs = append(needs, resolve.Need{
			Strength: resolve.Safety, Allowed: release.Encrypts.Set(), Place: encryptionVariable, What: "encryption",
		})
	}
	return slices.DeleteFunc(needs, func(need resolve.Need) bool {
		return r.noPreference && need.Strength == resolve.Preference
	})
}

// needOf turns something in local state that a release mishandles into a need for a release that handles it.
func needOf(fault preflight.Observation) resolve.Need {
	first, _, _ := strings.Cut(fault.Subject, ", ")
	if fault.Rule == preflight.SkipDestroyInState {
		return resolve.Need{
			Strength: resolve.Safety, Allowed: release.Forgets.Set(), Place: fault.Place.File, What: "skip_destroy on " + first,
		}
	}
	return resolve.Need{
		Strength: resolve.Feature, Allowed: release.ParsesEphemeralChecks.Set(),
		Place: fault.Place.File, What: "the condition of " + first,
	}
}

func (r *Root) disabled(rule *preflight.Rule) bool { return r.tree.Catalog.Settings.Disabled(rule.ID) }

// previous is the release that the directory last ran on. It is zero if the saved version is not a known
// release, so that no move is reported.
func (r *Root) previous(chosen release.Version) release.Version {
	if r.lastInit.IsZero() || r.lastInit == chosen || r.tree.Catalog.IsRelease(r.lastInit) {
		return r.lastInit
	}
	return release.Version{}
}

// WhoAsked extends an error about a missing release with the pin or the constraint that asked for it.
func WhoAsked(choice catalog.Choice, err error) error {
	if errors.Is(err, download.ErrNotFound) || errors.Is(err, catalog.ErrOffline) {
		basis := choice.Reasons[len(choice.Reasons)-1]
		if choice.Exact() {
			return fmt.Errorf("%s: %w", basis.Place, err)
		}
		return fmt.Errorf("%w\nThat release was chosen as %s%s", err, basis.Text, choice.Demands())
	}
	return err
}

// LocalBinary returns the best binary for the root that needs no download.
func (r *Root) LocalBinary() (string, bool) {
	c := r.tree.Catalog
	if choice, err := r.Choose(catalog.NoDownload); err == nil {
		if binary, found := c.LocalBinary(choice.Version); found {
			return binary, true
		}
	}
	return c.NewestLocalBinary(c.Settings.Require.Admits)
}

// BestGuess names the release that the root most likely wants, whatever is wrong with its pins or the mirror.
func (r *Root) BestGuess() (release.Version, bool) {
	choice, err := r.Choose(catalog.NoDownload)
	return choice.Version, err == nil
}
