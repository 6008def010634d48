// Package resolve decides which OpenTofu release runs, and says why. It downloads and prints nothing.
package resolve

import (
	"slices"
	"strings"

	"tofuw/internal/release"
)

// Strength is a need's priority. Needs apply in this order.
type Strength uint8

const (
	// ReadsEveryFile keeps out the releases that would skip files, unless a pin leaves no other.
	ReadsEveryFile Strength = iota
	// Constraint is an OpenTofu version constraint. Nothing fits if these cannot be met.
	Constraint
	// Safety keeps out the releases that would destroy a resource that has skip_destroy in the state.
	Safety
	// Feature is something that a release would certainly fail on.
	Feature
	// Preference is the root's required_version in a .tf file. It may be meant for Terraform,
	// so it counts only if a published release meets it and can run the root.
	Preference
	// Continuity stops a directory from crossing a harmful change between releases, until init -upgrade.
	Continuity
)

// Need is one thing that a configuration asks of a release.
type Need struct {
	Strength    Strength
	Allowed     release.Set
	Place, What string
}

// Input is all that a choice depends on.
type Input struct {
	Pin Pin
	// Default, if it is set, gives the user's choice for wherever a project leaves room. It may have to read files.
	Default func() Pin
	// Narrowing is Terragrunt's constraint. With no pin, it acts as one. With a pin, both apply,
	// unless they contradict each other, and then only the pin does.
	Narrowing Pin
	// Require is TOFUW_REQUIRE. It limits every choice, and nothing overrules it.
	Require Pin
	Needs   []Need
	// Plan is the release that wrote the saved plan PlanFile, if there is one.
	Plan     release.Version
	PlanFile string
	// Releases is what is available for this platform, oldest first. Final is set when asking the index would add nothing.
	Releases []release.Version
	Final    bool
	// Installed is in the cache; OnPath is asked only if the choice gets that far.
	Installed []release.Version
	OnPath    func() release.Version
	// OnlyForStateCheck, if it is set, reports whether an installed release came for the state check.
	// It is taken only if no other fits.
	OnlyForStateCheck func(release.Version) bool
	LastInit          release.Version
	// LastRan, if it is set, gives the release that has really run the directory: by its last init, or else by its state.
	LastRan func() release.Version
	// AnyWillDo is set for a command such as fmt, which an installed release can serve if the right one is out of reach.
	AnyWillDo bool
	// Init looks beyond the cache for the newest release; Upgrade also ignores LastInit.
	Init, Upgrade bool

	// overruled is a Narrowing that the pin has overruled.
	overruled Pin
}

// Basis is the last step of a choice.
type Basis string

// The bases, in order of precedence.
const (
	BySavedPlan Basis = "saved-plan"
	ByPin       Basis = "pin"
	ByOldest    Basis = "oldest"
	ByLastInit  Basis = "record"
	ByDefault   Basis = "default"
	ByPath      Basis = "path"
	ByState     Basis = "state"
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
	// IgnoredConstraint says why the root's required_version was not followed, and what to do about it.
	IgnoredConstraint string

	// displaced is what ruled out the version of the last init.
	displaced Reason
	// ceiling is what ruled out the newest release.
	ceiling Reason
}

// Cause says in a few words why the directory is on this release now.
func (c Choice) Cause() string {
	switch basis := c.Reasons[len(c.Reasons)-1]; {
	case c.Basis == ByPin:
		return "pinned by " + basis.Place
	case c.displaced.Text != "":
		return "for " + c.displaced.Text + " at " + c.displaced.Place
	case c.ceiling.Text != "" && (c.Basis == ByNewest || c.Basis == ByCache):
		return basis.Text + " " + c.ceiling.Text + " at " + c.ceiling.Place
	default:
		return basis.String()
	}
}

// Demands lists the first few reasons that have a place, each on a line of its own. It is for the end of an error.
func (c Choice) Demands() string {
	const most = 5
	var text strings.Builder
	placed := slices.DeleteFunc(slices.Clone(c.Reasons), func(r Reason) bool { return r.Place == "" })
	for _, reason := range placed[:min(len(placed), most)] {
		text.WriteString("\n  " + reason.String())
	}
	if len(placed) > most {
		text.WriteString("\ntofuw resolve gives the other reasons")
	}
	return text.String()
}

// Exact reports whether an exact pin or a saved plan decided the release.
func (c Choice) Exact() bool { return c.Basis == BySavedPlan || c.Basis == ByPin }
