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
}

// narrow applies all needs of one strength together, or none if they would leave nothing.
func (c *chooser) narrow(strength Strength) {
	allowed := c.allowed
	var telling []Need
	for _, need := range c.Needs {
		if need.Strength != strength {
			continue
		}
		narrower := allowed.And(need.Allowed)
		if strength == Constraint || strength == Preference || !slices.Equal(narrower, allowed) {
			telling = append(telling, need)
		}
		allowed = narrower
	}
	// One constraint is enforced at different stages before and after 1.12, and so comes twice.
	telling = slices.CompactFunc(telling, func(a, b Need) bool { return a.Place == b.Place && a.What == b.What })
	switch left := allowed.Filter(c.left); {
	case len(telling) == 0:
	case len(left) > 0:
		c.explain(telling)
		c.left, c.allowed = left, allowed
		if need, found := c.excluding(c.Recorded, strength); found && c.displaced.Text == "" {
			c.displaced = Reason{need.Place, need.What}
		}
	case strength == Constraint:
		c.Conflict = c.conflict(telling)
	case strength == Preference && c.Pin.IsZero() && c.Conflict == nil:
		c.passOver(telling)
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
			text = "bound by " + need.What
		case Preference:
			text = "prefers " + need.What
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
	var text strings.Builder
	text.WriteString("no OpenTofu release meets all of these:")
	if !c.Pin.IsZero() {
		fmt.Fprintf(&text, "\n  %s: the pin %s", c.Pin.Place, c.Pin.Text)
	}
	for _, need := range constraints {
		fmt.Fprintf(&text, "\n  %s: %s", need.Place, need.What)
	}
	return errors.New(text.String() + "\nChange one of them")
}

func (c *chooser) passOver(preferences []Need) {
	meeting := Input{Releases: c.Releases}.candidates()
	for _, preference := range preferences {
		meeting = preference.Allowed.Filter(meeting)
	}
	why := "no OpenTofu release at hand meets it"
	for strength := Reader; strength < Preference && len(meeting) > 0; strength++ {
		newest := meeting[len(meeting)-1]
		if need, found := c.excluding(newest, strength); found {
			why = fmt.Sprintf("%s cannot run %s at %s", newest, need.What, need.Place)
			break
		}
	}
	first := preferences[0]
	c.PassedOver = fmt.Sprintf("%s at %s is passed over: %s", first.What, first.Place, why)
	c.Reasons = append(c.Reasons, Reason{first.Place, first.What + " is passed over: " + why})
}

// fits also takes a release that the list lacks, such as one on PATH.
func (c *chooser) fits(v release.Version) bool {
	return !v.IsZero() && v.Stable() && c.Pin.Admits(v) && c.allowed.Contains(v)
}

// pick takes the first of the sources that has a release left.
func (c *chooser) pick() Choice {
	switch {
	case !c.Pin.Exact.IsZero():
		return c.settle(c.Pin.Exact, ByPin, Reason{c.Pin.Place, "pinned"})
	case !c.Pin.IsZero():
		c.Reasons = slices.Insert(c.Reasons, 0, Reason{c.Pin.Place, "pinned to " + c.Pin.Text})
		if !c.Recorded.IsZero() && !c.Pin.Admits(c.Recorded) {
			c.displaced = Reason{c.Pin.Place, "the pin " + c.Pin.Text}
		}
	}
	if c.Pin.Wish == Oldest {
		return c.fromList(c.left[0], ByOldest, "the oldest release that fits")
	}
	if !c.Upgrade && c.fits(c.Recorded) {
		if slices.Contains(c.left, c.Recorded) || c.Recorded == c.OnPath() {
			return c.settle(c.Recorded, ByRecord, Reason{Text: "this directory's release since its last init"})
		}
		c.WantsIndex = true // It may be newer than the list.
	}
	if c.Pin.Wish != Newest {
		if choice, found := c.fleetDefault(); found {
			return choice
		}
		if v := c.OnPath(); c.fits(v) {
			return c.settle(v, ByPath, Reason{Text: "the tofu on PATH"})
		}
	}
	if cached := slices.DeleteFunc(slices.Clone(c.Installed), func(v release.Version) bool { return !c.fits(v) }); !c.Init && len(cached) > 0 {
		return c.settle(cached[len(cached)-1], ByCache, Reason{Text: "the newest installed release that fits"})
	}
	return c.fromList(c.left[len(c.left)-1], ByNewest, "the newest release that fits")
}

func (c *chooser) fleetDefault() (Choice, bool) {
	matching := Input{Pin: c.Default, Releases: c.left}.candidates()
	if c.Default.IsZero() || len(matching) == 0 {
		return Choice{}, false
	}
	if cached := slices.DeleteFunc(slices.Clone(matching), func(v release.Version) bool { return !slices.Contains(c.Installed, v) }); !c.Init && len(cached) > 0 {
		matching = cached
	}
	v := matching[len(matching)-1]
	if c.Default.Wish == Oldest {
		v = matching[0]
	}
	if !c.Pin.Admits(v) || !c.allowed.Contains(v) {
		return Choice{}, false
	}
	reason := Reason{c.Default.Place, "the default, " + c.Default.Text}
	c.WantsIndex = c.WantsIndex || c.Default.Exact.IsZero() && (c.Init || !slices.Contains(c.Installed, v))
	return c.settle(v, ByDefault, reason), true
}

// fromList settles on a release that a newer list might better.
func (c *chooser) fromList(v release.Version, basis Basis, text string) Choice {
	c.WantsIndex = c.WantsIndex || c.Init || !slices.Contains(c.Installed, v)
	return c.settle(v, basis, Reason{Text: text})
}

func (c Choice) settle(v release.Version, basis Basis, reason Reason) Choice {
	c.Version, c.Basis, c.Reasons = v, basis, append(c.Reasons, reason)
	return c
}
