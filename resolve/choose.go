package resolve

import (
	"fmt"
	"slices"

	"tofuw/internal/release"
)

// Choose picks a release. It fails only if there is nothing even to guess.
func Choose(in Input) (Choice, error) {
	in = in.bound()
	planIsOpenTofus := !in.Plan.IsZero() &&
		(release.Known(in.Plan) || in.Plan == in.Pin.Exact || slices.Contains(in.Releases, in.Plan))
	switch {
	case planIsOpenTofus && !in.allows(in.Plan):
		return Choice{}, in.refusal(fmt.Sprintf("%s: OpenTofu %s, which this plan needs,", in.PlanFile, in.Plan), "Plan again")
	case planIsOpenTofus && !in.Pin.Admits(in.Plan):
		return Choice{}, fmt.Errorf("%s was written by OpenTofu %s, and only that release can use it, but %s pins %s\n"+
			"Plan again, or set TOFUW_VERSION=%s",
			in.PlanFile, in.Plan, in.Pin.Place, in.Pin.Text, in.Plan)
	case planIsOpenTofus:
		return Choice{}.settle(in.Plan, BySavedPlan, Reason{in.PlanFile, "the release that wrote this plan"}), nil
	case !in.Plan.IsZero() && !in.Final:
		return Choice{WantsIndex: true}, nil
	}

	c := &chooser{Input: in, allowed: release.All()}
	c.left = in.candidates()
	if len(c.left) == 0 {
		if !in.Final && in.Pin.Exact.IsZero() {
			return Choice{WantsIndex: true}, nil
		}
		return Choice{}, in.noCandidate()
	}
	for strength := ReadsEveryFile; strength <= Continuity; strength++ {
		if strength != Continuity || !in.Upgrade {
			c.narrow(strength)
		}
	}
	choice := c.pick()
	choice.WantsIndex = !in.Final && in.Pin.Exact.IsZero() && (choice.WantsIndex || choice.Conflict != nil)
	return choice, nil
}

// Among returns the release that the pin means by itself: the newest that it admits, unless it asks for the oldest.
func (p Pin) Among(releases []release.Version) (release.Version, error) {
	if p.Wish == Any {
		p.Wish = Newest
	}
	choice, err := Choose(Input{Pin: p, Releases: releases, Final: true})
	return choice.Version, err
}

// ChooseLocal picks among the releases that need no download, for when there is no index.
// It first makes the usual choice. If that release is not local and relax is set, it takes a local one that meets
// every need that the first choice met. So an outage gives up only the preference for the newest release.
func ChooseLocal(in Input, local []release.Version, relax bool) (Choice, bool) {
	in.Final, in.Init = true, false
	in.Installed, in.Releases = local, release.Sorted(in.Releases, local)
	in = in.bound()
	strict, err := Choose(in)
	if err != nil || strict.Exact() || strict.Basis == ByLastInit || slices.Contains(local, strict.Version) {
		return strict, err == nil
	}
	if strict.Basis == ByState && !in.AnyWillDo {
		return strict, true
	}
	if strict.Basis == ByDefault && !in.AnyWillDo {
		local = slices.DeleteFunc(slices.Clone(local), func(v release.Version) bool { return !in.Default().Admits(v) })
	}
	for _, need := range in.Needs {
		if need.Allowed.Contains(strict.Version) && (need.Strength == ReadsEveryFile || !in.AnyWillDo) {
			local = need.Allowed.Filter(local)
		}
	}
	if in.Upgrade && in.runs(in.LastInit) {
		local = slices.DeleteFunc(slices.Clone(local), in.belowLastInit)
	}
	in.Releases, in.Installed, in.Default = local, local, nil
	if in.AnyWillDo {
		in.Needs = slices.DeleteFunc(slices.Clone(in.Needs), func(need Need) bool { return need.Strength == Preference })
	}
	relaxed, err := Choose(in)
	return relaxed, relax && err == nil && relaxed.Conflict == nil &&
		in.admits(relaxed.Version) && slices.Contains(local, relaxed.Version)
}

// runs reports whether nothing but a preference stands against v.
func (in Input) runs(v release.Version) bool {
	return in.admits(v) && !slices.ContainsFunc(in.Needs, func(need Need) bool {
		return need.Strength < Preference && !need.Allowed.Contains(v)
	})
}

// belowLastInit reports whether v would turn init -upgrade into a step down.
func (in Input) belowLastInit(v release.Version) bool {
	return in.Upgrade && release.Compare(v, in.LastInit) < 0
}
