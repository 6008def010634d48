package resolve

import (
	"errors"
	"fmt"
	"slices"

	"tofuw/internal/release"
)

// This file has what happens when no available release both meets the root's required_version and can run the root.

// ErrOutgrown means that a directory runs a release that meets its required_version, and new code needs another.
var ErrOutgrown = errors.New("no OpenTofu release meets both of these")

// publishedWithin lists the published releases in a set, whether or not the mirror has them.
// What happens to be available must not decide whether required_version counts.
func (c *chooser) publishedWithin(allowed release.Set) []release.Version {
	if !c.Pin.Exact.IsZero() || c.Conflict != nil || c.AnyWillDo {
		return nil
	}
	published := allowed.And(release.Runnable()).Filter(release.BuiltIn())
	return slices.DeleteFunc(published, func(v release.Version) bool { return !c.fits(v) })
}

// unmet handles a required_version that no usable release meets. If the directory has already run a release that
// meets it, the directory stays there and gets a conflict. Otherwise required_version is ignored.
func (c *chooser) unmet(preferences []Need) {
	allowed := release.All()
	for _, preference := range preferences {
		allowed = allowed.And(preference.Allowed)
	}
	// The index may have a release that meets it, and that is newer than any that tofuw knows.
	if len(c.Releases) > 0 && c.Pin.Exact.IsZero() {
		couldBeNewer := !allowed.And(release.Since(c.Releases[len(c.Releases)-1])).Empty()
		c.WantsIndex = c.WantsIndex || couldBeNewer && (c.Init || c.LastInit.IsZero())
	}

	first := preferences[0]
	if ran, need, binds := c.binding(allowed); binds {
		c.outgrown = ran
		c.Conflict = fmt.Errorf("%w:\n  %s: %s, which keeps this directory on OpenTofu %s\n  %s: %s, which %s cannot run\n%s",
			ErrOutgrown, first.Place, first.What, ran, need.Place, need.What, ran, c.wayOut(preferences))
		return
	}
	if c.Pin.IsZero() {
		meeting := Input{Releases: release.Sorted(c.Releases, release.BuiltIn())}.candidates()
		why := c.against(allowed.Filter(meeting))
		c.IgnoredConstraint = fmt.Sprintf("%s at %s is ignored: %s. Run tofuw pin to keep this release and stop this notice",
			first.What, first.Place, why)
		c.Reasons = append(c.Reasons, Reason{first.Place, first.What + " is ignored: " + why})
	}
}

// wayOut advises a directory that has outgrown its required_version. It names only a release that can run the root.
func (c *chooser) wayOut(preferences []Need) string {
	for _, v := range slices.Backward(c.left) {
		if _, isRuledOut := c.firstAgainst(v); isRuledOut {
			continue
		}
		if narrow, found := c.excluding(v, Preference); found {
			return fmt.Sprintf("Widen required_version at %s to allow %s, or override it with tofuw pin %s", narrow.Place, v, v)
		}
	}
	return "Widen required_version at " + preferences[0].Place + ", or change the code"
}

// binding returns the release that last ran the directory if it meets required_version, and the need that now rules it out.
// A pin that asks for a release overrules required_version, and so does the safety of the state.
func (c *chooser) binding(allowed release.Set) (ran release.Version, need Need, binds bool) {
	if c.LastRan == nil || !c.Pin.Exact.IsZero() || c.Pin.Wish != Any {
		return ran, need, false
	}
	ran = c.LastRan()
	if _, isUnsafe := c.excluding(ran, Safety); isUnsafe || ran.IsZero() || !allowed.Contains(ran) || !c.admits(ran) {
		return ran, need, false
	}
	need, binds = c.firstAgainst(ran)
	return ran, need, binds
}

// firstAgainst returns the first need, other than required_version itself, that rules a release out.
func (c *chooser) firstAgainst(v release.Version) (Need, bool) {
	for strength := range Preference {
		if need, found := c.excluding(v, strength); found {
			return need, true
		}
	}
	return Need{}, false
}

// against says why none of the releases that meet the root's required_version will do.
func (c *chooser) against(meeting []release.Version) string {
	if len(meeting) == 0 {
		return "it looks like a Terraform version number, since no OpenTofu release meets it"
	}
	meeting = slices.DeleteFunc(meeting, func(v release.Version) bool { return !c.allows(v) })
	if len(meeting) == 0 {
		return c.Require.Place + " allows no release that meets it"
	}
	newest := meeting[len(meeting)-1]
	if need, found := c.firstAgainst(newest); found {
		return fmt.Sprintf("%s cannot run %s at %s", newest, need.What, need.Place)
	}
	return "no release that meets it runs on this platform"
}
