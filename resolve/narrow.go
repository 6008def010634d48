package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tofuw/internal/release"
)

// chooser is a choice in the making.
type chooser struct {
	Input
	Choice
	// left is the candidates still in the running; allowed is what the needs applied so far admit.
	left    []release.Version
	allowed release.Set
	// outgrown is the release that required_version keeps the directory on, although it cannot run the new code.
	outgrown release.Version
}

// narrow applies all needs of one strength together, or none if they would leave nothing.
func (c *chooser) narrow(strength Strength) {
	allowed := c.allowed
	var relevant []Need
	for _, need := range c.Needs {
		if need.Strength != strength {
			continue
		}
		narrower := allowed.And(need.Allowed)
		if strength == Constraint || strength == Preference || !slices.Equal(narrower, allowed) {
			relevant = append(relevant, need)
		}
		allowed = narrower
	}
	// One constraint is enforced at different stages before and after 1.12, and so comes twice.
	relevant = slices.CompactFunc(relevant, func(a, b Need) bool { return a.Place == b.Place && a.What == b.What })
	if len(relevant) == 0 {
		return
	}
	left := allowed.Filter(c.left)
	if strength == Preference && len(left) == 0 {
		left = c.publishedWithin(allowed)
	}
	switch {
	case len(left) > 0:
		c.explain(relevant)
		if need, found := c.excluding(c.left[len(c.left)-1], strength); found {
			c.ceiling = Reason{need.Place, need.What}
		}
		c.left, c.allowed = left, allowed
		if need, found := c.excluding(c.LastInit, strength); found && c.displaced.Text == "" {
			c.displaced = Reason{need.Place, need.What}
		}
	case strength == Constraint:
		c.Conflict = c.conflict(relevant)
	case strength == Preference && c.Conflict == nil:
		c.unmet(relevant)
	}
}

// excluding returns the first need of one strength that rules a release out.
func (c *chooser) excluding(v release.Version, strength Strength) (Need, bool) {
	i := slices.IndexFunc(c.Needs, func(need Need) bool { return need.Strength == strength && !need.Allowed.Contains(v) })
	if i < 0 || v.IsZero() {
		return Need{}, false
	}
	return c.Needs[i], true
}

func (c *chooser) explain(needs []Need) {
	// The modules of one repository tend to repeat one constraint.
	repeats := map[string]int{}
	for _, need := range needs {
		repeats[need.What]++
	}
	for _, need := range needs {
		others := repeats[need.What] - 1
		if others < 0 {
			continue
		}
		var text string
		switch need.Strength {
		case Constraint:
			text = "limited by " + need.What
		case Preference:
			// The releases that enforce it have given it as a need already.
			c.Reasons = slices.DeleteFunc(c.Reasons, func(r Reason) bool { return r.Place == need.Place })
			text = "limited by " + need.What
		default:
			text = "needs " + c.allowed.And(need.Allowed).String() + ", for " + need.What
		}
		if others > 2 {
			text += fmt.Sprintf(", as in %d other places", others)
			delete(repeats, need.What)
		}
		c.Reasons = append(c.Reasons, Reason{need.Place, text})
	}
}

func (c *chooser) conflict(constraints []Need) error {
	if len(c.limits()) == 0 && len(constraints) == 1 {
		return fmt.Errorf("%s: no OpenTofu release meets %s\nChange the constraint", constraints[0].Place, constraints[0].What)
	}
	var text strings.Builder
	text.WriteString("no OpenTofu release meets all of these:")
	for _, limit := range c.limits() {
		fmt.Fprintf(&text, "\n  %s: %s %s", limit.Place, limit.noun, limit.Text)
	}
	for _, need := range constraints {
		fmt.Fprintf(&text, "\n  %s: %s", need.Place, need.What)
	}
	return errors.New(text.String() + "\nChange one of them")
}

// limit is a pin, Narrowing or Require, with the words for it.
type limit struct {
	Pin
	noun, verb string
}

// limits lists those that are set.
func (c *chooser) limits() []limit {
	return slices.DeleteFunc([]limit{
		{c.Pin, "the pin", "pinned to"}, {c.Narrowing, "Terragrunt's constraint", "narrowed to"},
		{c.Require, "the requirement", "limited to"},
	}, limit.IsZero)
}

// explainLimits puts the limits before the other reasons. An exact pin is the last reason, and needs no more.
func (c *chooser) explainLimits() {
	var reasons []Reason
	for _, limit := range c.limits() {
		if c.Pin.Exact.IsZero() {
			reasons = append(reasons, Reason{limit.Place, limit.verb + " " + limit.Text})
			if c.ceiling.Text == "" && !limit.Admits(c.Releases[len(c.Releases)-1]) {
				c.ceiling = Reason{limit.Place, limit.noun + " " + limit.Text}
			}
			if !c.LastInit.IsZero() && !limit.Admits(c.LastInit) {
				c.displaced = Reason{limit.Place, limit.noun + " " + limit.Text}
			}
		}
	}
	if !c.overruled.IsZero() {
		reasons = append(reasons, Reason{
			c.overruled.Place, "Terragrunt's constraint " + c.overruled.Text + " is ignored, because the pin contradicts it",
		})
	}
	c.Reasons = append(reasons, c.Reasons...)
}

// fits also takes a release that the list lacks, such as one on PATH.
func (c *chooser) fits(v release.Version) bool {
	return !v.IsZero() && v.Stable() && c.admits(v) && c.allowed.Contains(v)
}

// pick takes the first of the sources that has a release left.
func (c *chooser) pick() Choice {
	c.explainLimits()
	if !c.Pin.Exact.IsZero() {
		return c.settle(c.Pin.Exact, ByPin, Reason{c.Pin.Place, "pinned"})
	}
	if !c.outgrown.IsZero() {
		return c.settle(c.outgrown, ByLastInit, Reason{Text: "the release that last ran this directory"})
	}
	if c.Pin.Wish == Oldest {
		return c.fromList(c.left[0], ByOldest, "the oldest release that fits")
	}
	if !c.Upgrade && c.fits(c.LastInit) {
		if slices.Contains(c.left, c.LastInit) || c.LastInit == c.OnPath() {
			return c.settle(c.LastInit, ByLastInit, Reason{Text: "the version of the last init"})
		}
		c.WantsIndex = true // It may be newer than the list.
	}
	if c.Pin.Wish != Newest {
		if choice, found := c.fromDefault(); found {
			return choice
		}
		if v := c.OnPath(); c.fits(v) && !c.belowLastInit(v) {
			return c.settle(v, ByPath, Reason{Text: "the tofu on PATH"})
		}
		if v := c.stateWriter(); !v.IsZero() {
			return c.settle(v, ByState, Reason{Text: "the release that last wrote this directory's state"})
		}
	}
	cached := slices.DeleteFunc(slices.Clone(c.Installed), func(v release.Version) bool {
		return !c.fits(v) || c.belowLastInit(v)
	})
	if !c.Init && len(cached) > 0 {
		return c.settle(c.newestOf(cached), ByCache, Reason{Text: "the newest installed release that fits"})
	}
	return c.fromList(c.left[len(c.left)-1], ByNewest, "the newest release that fits")
}

// stateWriter is the release that ran a directory before tofuw came, if it can go on running it.
func (c *chooser) stateWriter() release.Version {
	if c.Upgrade || !c.LastInit.IsZero() || c.LastRan == nil {
		return release.Version{}
	}
	v := c.LastRan()
	if _, isRefused := c.excluding(v, Preference); isRefused || !c.fits(v) {
		return release.Version{}
	}
	// An init says which release it takes, so it may move on from one that the mirror does not list.
	mayMoveOn := c.Init || c.AnyWillDo
	if mayMoveOn && !slices.Contains(c.left, v) {
		return release.Version{}
	}
	c.WantsIndex = c.WantsIndex || mayMoveOn && !slices.Contains(c.Installed, v)
	return v
}

// newestOf ignores the installed releases that came for the state check, as long as another is left.
func (c *chooser) newestOf(cached []release.Version) release.Version {
	i := len(cached) - 1
	for i > 0 && c.OnlyForStateCheck != nil && c.OnlyForStateCheck(cached[i]) {
		i--
	}
	return cached[i]
}

func (c *chooser) fromDefault() (Choice, bool) {
	if c.Default == nil || c.Default().IsZero() {
		return Choice{}, false
	}
	wanted := c.Default()
	matching := Input{Pin: wanted, Releases: c.left}.candidates()
	if len(matching) == 0 {
		return Choice{}, false
	}
	v := matching[len(matching)-1]
	cached := slices.DeleteFunc(slices.Clone(matching), func(v release.Version) bool {
		return !slices.Contains(c.Installed, v)
	})
	if !c.Init && len(cached) > 0 {
		matching, v = cached, c.newestOf(cached)
	}
	if wanted.Wish == Oldest {
		v = matching[0]
	}
	if !c.admits(v) || !c.allowed.Contains(v) {
		return Choice{}, false
	}
	reason := Reason{wanted.Place, "the default, " + wanted.Text}
	c.WantsIndex = c.WantsIndex || wanted.Exact.IsZero() && (c.Init || !slices.Contains(c.Installed, v))
	return c.settle(v, ByDefault, reason), true
}

// fromList settles on a release from the list. A newer index might change the answer, so it may ask for one.
func (c *chooser) fromList(v release.Version, basis Basis, text string) Choice {
	c.WantsIndex = c.WantsIndex || c.Init || !slices.Contains(c.Installed, v)
	return c.settle(v, basis, Reason{Text: text})
}

func (c Choice) settle(v release.Version, basis Basis, reason Reason) Choice {
	c.Version, c.Basis, c.Reasons = v, basis, append(c.Reasons, reason)
	return c
}
