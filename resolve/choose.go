// Package resolve decides which OpenTofu release runs, and says why. It downloads and prints nothing.
package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tofuw/internal/release"
)

// Strength is how hard a need holds. Needs apply in this order.
type Strength uint8

const (
	// Reader keeps out the releases that would skip files, unless a pin leaves no other.
	Reader Strength = iota
	// Constraint is an OpenTofu version constraint. Nothing fits if these cannot be met.
	Constraint
	// Safety keeps out the releases that would destroy what the state marks as kept.
	Safety
	// Feature is something that a release would certainly fail on.
	Feature
	// Preference is the root's required_version in a .tf file, which may be meant for Terraform.
	Preference
	// Habit keeps a directory on its side of a harmful change, until init -upgrade.
	Habit
)

// Need is one thing that a configuration asks of a release.
type Need struct {
	Strength    Strength
	Allowed     release.Set
	Place, What string
}

// Input is all that a choice depends on.
type Input struct {
	Pin, Default Pin
	Needs        []Need
	// Plan wrote the saved plan PlanFile, if there is one.
	Plan     release.Version
	PlanFile string
	// Releases is what can be had for this platform, oldest first. Final is set when asking the index would add nothing.
	Releases []release.Version
	Final    bool
	// Installed is in the cache; OnPath is asked only if the choice gets that far.
	Installed []release.Version
	OnPath    func() release.Version
	Recorded  release.Version
	// Init looks beyond the cache for the newest release; Upgrade also passes over the record.
	Init, Upgrade bool
}

// Basis is the last step of a choice.
type Basis string

// The bases, in order of precedence.
const (
	BySavedPlan Basis = "saved-plan"
	ByPin       Basis = "pin"
	ByOldest    Basis = "oldest"
	ByRecord    Basis = "record"
	ByDefault   Basis = "default"
	ByPath      Basis = "path"
	ByCache     Basis = "cache"
	ByNewest    Basis = "newest"
)

// Reason is one step of a choice. Place is a file and line or a variable, if the step has one.
type Reason struct {
	Place string `json:"place,omitempty"`
	Text  string `json:"text"`
}

func (r Reason) String() string {
	if r.Place == "" {
		return r.Text
	}
	return r.Place + ": " + r.Text
}

// Choice is a release and the reasons for it. The last reason is the basis.
type Choice struct {
	Version release.Version
	Basis   Basis
	Reasons []Reason
	// WantsIndex asks for another choice with final Releases.
	WantsIndex bool
	// Conflict is set when nothing fits. Version is then a best guess.
	Conflict error
	// PassedOver says why the root's required_version was not followed.
	PassedOver string

	// displaced is what ruled out the recorded release.
	displaced Reason
}

// Cause is the one reason that best explains why the directory is on this release now.
func (c Choice) Cause() Reason {
	if c.displaced.Text != "" {
		return c.displaced
	}
	return c.Reasons[len(c.Reasons)-1]
}

// Exact reports whether the choice had no freedom.
func (c Choice) Exact() bool { return c.Basis == BySavedPlan || c.Basis == ByPin }

// Choose picks a release. It fails only if there is nothing even to guess.
func Choose(in Input) (Choice, error) {
	planIsOpenTofus := !in.Plan.IsZero() && (release.Known(in.Plan) || in.Plan == in.Pin.Exact || slices.Contains(in.Releases, in.Plan))
	switch {
	case planIsOpenTofus && !in.Pin.Admits(in.Plan):
		return Choice{}, fmt.Errorf("%s was written by OpenTofu %s, and only that release can use it, but %s pins %s\nPlan again, or set TOFUW_VERSION=%s",
			in.PlanFile, in.Plan, in.Pin.Place, in.Pin.Text, in.Plan)
	case planIsOpenTofus:
		return Choice{}.settle(in.Plan, BySavedPlan, Reason{in.PlanFile, "the release that wrote this plan"}), nil
	case !in.Plan.IsZero() && !in.Final:
		return Choice{WantsIndex: true}, nil
	}

	c := &chooser{Input: in, allowed: release.All()}
	if c.left = in.candidates(); len(c.left) == 0 {
		if !in.Final {
			return Choice{WantsIndex: true}, nil
		}
		return Choice{}, in.noCandidate()
	}
	for strength := Reader; strength <= Habit; strength++ {
		if strength != Habit || !in.Upgrade {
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

// ChooseAtHand picks among the releases that need no download, for when there is no index.
// It first holds to what the listed releases would allow; with relax, it then settles for any
// release at hand that runs the configuration. A pin, a saved plan or the record is never given up.
func ChooseAtHand(in Input, atHand []release.Version, relax bool) (Choice, bool) {
	in.Final, in.Init, in.Installed, in.Releases = true, false, atHand, release.Sorted(in.Releases, atHand)
	strict, err := Choose(in)
	if err != nil || strict.Exact() || strict.Basis == ByRecord || slices.Contains(atHand, strict.Version) {
		return strict, err == nil
	}
	for _, need := range in.Needs {
		if need.Strength == Reader && need.Allowed.Contains(strict.Version) {
			atHand = need.Allowed.Filter(atHand)
		}
	}
	in.Releases, in.Installed, in.Default = atHand, atHand, Pin{}
	relaxed, err := Choose(in)
	return relaxed, relax && err == nil && relaxed.Conflict == nil
}

func (in Input) candidates() []release.Version {
	if !in.Pin.Exact.IsZero() {
		return []release.Version{in.Pin.Exact}
	}
	return slices.DeleteFunc(slices.Clone(in.Releases), func(v release.Version) bool { return !v.Stable() || !in.Pin.Admits(v) })
}

// ErrNoRelease means that no release at hand meets the pin.
var ErrNoRelease = errors.New("no OpenTofu release")

func (in Input) noCandidate() error {
	stable := Input{Releases: in.Releases}.candidates()
	if len(stable) == 0 {
		return fmt.Errorf("%w is to be had", ErrNoRelease)
	}
	return fmt.Errorf("%s: %w matches %s; those to be had run from %s to %s\nChange the pin", in.Pin.Place, ErrNoRelease, in.Pin.Text, stable[0], stable[len(stable)-1])
}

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
	var reasons []Reason
	displaced := c.displaced
	for _, need := range c.Needs {
		if need.Strength != strength {
			continue
		}
		narrower := allowed.And(need.Allowed)
		if strength == Constraint || strength == Preference || !slices.Equal(narrower, allowed) {
			reasons = append(reasons, Reason{need.Place, need.What})
		}
		if displaced.Text == "" && !c.Recorded.IsZero() && !need.Allowed.Contains(c.Recorded) {
			displaced = Reason{need.Place, need.What}
		}
		allowed = narrower
	}
	left := allowed.Filter(c.left)
	switch {
	case len(reasons) == 0:
	case len(left) > 0:
		c.left, c.allowed, c.displaced = left, allowed, displaced
		c.explain(strength, slices.Compact(reasons))
	case strength == Constraint:
		c.Conflict = c.conflict(slices.Compact(reasons))
	case strength == Preference && c.Pin.IsZero() && c.Conflict == nil:
		c.passOver(reasons[0])
	}
}

func (c *chooser) explain(strength Strength, reasons []Reason) {
	verb := [...]string{Reader: "needed for ", Constraint: "bound by ", Safety: "needed for ", Feature: "needed for ", Preference: "preferred for ", Habit: "held for "}[strength]
	// The modules of one repository tend to repeat one constraint.
	repeats := map[string]int{}
	for _, reason := range reasons {
		repeats[reason.Text]++
	}
	for _, reason := range reasons {
		text := verb + reason.Text
		switch others := repeats[reason.Text] - 1; {
		case others < 0:
			continue
		case others > 2:
			text += fmt.Sprintf(", as in %d other places", others)
			delete(repeats, reason.Text)
		}
		c.Reasons = append(c.Reasons, Reason{reason.Place, text})
	}
}

func (c *chooser) conflict(constraints []Reason) error {
	var text strings.Builder
	text.WriteString("no OpenTofu release meets all of these:")
	if !c.Pin.IsZero() {
		fmt.Fprintf(&text, "\n  %s: the pin %s", c.Pin.Place, c.Pin.Text)
	}
	for _, reason := range constraints {
		fmt.Fprintf(&text, "\n  %s", reason)
	}
	return errors.New(text.String() + "\nChange one of them")
}

func (c *chooser) passOver(preference Reason) {
	preferred := release.All()
	for _, need := range c.Needs {
		if need.Strength == Preference {
			preferred = preferred.And(need.Allowed)
		}
	}
	why := "no OpenTofu release at hand meets it"
	meeting := preferred.Filter(Input{Releases: c.Releases}.candidates())
	if len(meeting) > 0 {
		newest := meeting[len(meeting)-1]
		if i := slices.IndexFunc(c.Needs, func(need Need) bool { return need.Strength < Preference && !need.Allowed.Contains(newest) }); i >= 0 {
			why = fmt.Sprintf("%s cannot run %s at %s", newest, c.Needs[i].What, c.Needs[i].Place)
		}
	}
	c.PassedOver = fmt.Sprintf("%s at %s is passed over: %s", preference.Text, preference.Place, why)
	c.Reasons = append(c.Reasons, Reason{preference.Place, preference.Text + " is passed over: " + why})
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
		if !c.Pin.Admits(c.Recorded) {
			c.displaced = c.Reasons[0]
		}
	}
	if c.Pin.Wish == Oldest {
		return c.fromList(c.left[0], ByOldest, "the oldest release left")
	}
	if !c.Upgrade && c.fits(c.Recorded) {
		if slices.Contains(c.left, c.Recorded) {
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
		return c.settle(cached[len(cached)-1], ByCache, Reason{Text: "the newest installed release left"})
	}
	return c.fromList(c.left[len(c.left)-1], ByNewest, "the newest release left")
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
