package project

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"tofuw/internal/catalog"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/preflight"
	"tofuw/resolve"
)

// Question is what a check of a root is about. The zero value asks about the release that init would run.
type Question struct {
	// Version names another release to judge.
	Version resolve.Pin
	// From is the release that changes are counted from, in place of the one that the root runs now.
	From release.Version
	// Portable also asks what Terraform refuses.
	Portable bool
}

// Check reports everything about one release, with no binary and no network.
// What any command would certainly fail on is an error.
// If no release can be chosen, the decision has none, and its one finding says why.
func (r *Root) Check(q Question) Decision {
	r = r.WithoutImpossibleConstraint()
	own, err := r.Choose(catalog.NoNetwork)
	d := Decision{Root: r, Choice: own, Previous: r.previous(own.Version)}
	if !q.Version.IsZero() {
		if err == nil && (!r.Pin().IsZero() || !d.Previous.IsZero()) {
			d.Previous = own.Version
		}
		d.Choice, err = r.judged(q.Version)
	}
	if !q.From.IsZero() {
		d.Previous = q.From
	}
	switch {
	case errors.Is(err, resolve.ErrNotAllowed):
		d.Findings = d.report([]preflight.Observation{r.pinError(preflight.PinNotAllowed, err)})
	case errors.Is(err, resolve.ErrNoRelease):
		d.Findings = d.report([]preflight.Observation{r.pinError(preflight.VersionNotAvailable, err)})
		for i := range d.Findings {
			d.Findings[i].Headline = "version not available"
		}
	case err != nil:
		d.Findings = []finding.Finding{Unreadable(r.Dir, err)}
	default:
		d = d.checked(q.Portable)
	}
	return d
}

// pinError is placed at the pin's file if there is one, so that all the roots under that pin share one finding.
func (r *Root) pinError(rule *preflight.Rule, err error) preflight.Observation {
	place := finding.Place{File: r.Dir}
	if pin := r.Pin(); pin.File != "" {
		place = placeOf(pin)
	}
	subject := strings.TrimPrefix(finding.Sentences(err), place.String()+": ")
	return preflight.Observation{Rule: rule, Severity: finding.Error, Place: place, Subject: subject}
}

// Unreadable is the finding about a directory that could not be checked at all.
func Unreadable(dir string, err error) finding.Finding {
	return finding.Finding{
		Rule: finding.Unreadable, Severity: finding.Error,
		Place: finding.Place{File: dir}, Title: finding.Sentences(err), Brief: true,
	}
}

// judged is the release that -opentofu-version means for the root.
func (r *Root) judged(version resolve.Pin) (catalog.Choice, error) {
	if version.Wish == resolve.Oldest { // The oldest that runs it depends on the configuration.
		return r.Pinned(version).Choose(catalog.NoNetwork)
	}
	v, err := version.Among(r.tree.Catalog.Judgeable())
	return exactly(v), err
}

func exactly(v release.Version) catalog.Choice {
	return catalog.Choice{
		Choice: resolve.Choice{Version: v, Basis: resolve.ByPin, Reasons: []resolve.Reason{{Text: "asked for"}}},
	}
}

// CheckOn is Check for a release that is chosen already. If from is zero, changes count from the last init.
func (r *Root) CheckOn(v, from release.Version) Decision {
	d := Decision{Root: r, Choice: exactly(v), Previous: cmp.Or(from, r.previous(v))}
	return d.checked(false)
}

// checked returns the decision with every finding about its release.
func (d Decision) checked(portable bool) Decision {
	r, v := d.Root, d.Choice.Version
	findings := slices.Concat(r.analysis().Check(d.target()), r.Faults(v))
	if portable {
		findings = slices.Concat(findings, r.Portable())
	}
	providers, unasked := d.judgeProviders()
	seen := slices.Concat(d.lockedVersionsAtRisk(preflight.LockedVersionDropped), d.plainText(),
		d.savedBackend(), d.strandedProviders(), providers, r.pinObservations())
	seen = slices.Concat(seen, r.everyWorkspaceFaults(v), r.constraintObservations(v), preflight.Unseen(r.View(v)))
	seen = slices.Concat(seen, r.legacyProviders(v, finding.Error), r.afterFirstApply(v, false))
	if why := r.tree.FetchShortfall; why != "" {
		seen = append(seen, preflight.Observation{Rule: preflight.FetchIncomplete, Subject: why})
	}
	if d.Choice.Guessed {
		seen = append(seen, preflight.Observation{Rule: preflight.ReleaseGuessed, Subject: v.String()})
	}
	d.Findings = finding.Sorted(d.finished(append(findings, d.report(seen)...)))
	d.ProvidersUnasked = unasked
	return d
}

// Portable reports what Terraform refuses in the files that it reads, and in the state that OpenTofu writes.
func (r *Root) Portable() []finding.Finding {
	inState := preflight.Report(r.afterFirstApply(release.First, true), release.First, r.tree.Catalog.Settings.Disable)
	return slices.Concat(r.analysis().Portable(), r.analysis().Faults(release.First), inState)
}

// Faults lists the files that a release reads and that could not be checked.
func (r *Root) Faults(v release.Version) []finding.Finding {
	faults := r.analysis().Faults(v)
	if lock := r.lock(); lock.Fault.Text != "" {
		faults = append(faults, preflight.Unread(finding.WholeFile(lock.Path), lock.Fault, r.tree.Catalog.Settings.Disable)...)
	}
	return faults
}

// RunsOn reports whether the root has no known incompatibility with a release, and whether its tests have none either.
func (r *Root) RunsOn(v release.Version) (runs, testsRun bool) {
	runs, testsRun = r.analysis().RunsOn(v)
	runs = runs && r.Pins.TerragruntAdmits(v)
	if runs && !release.Forgets.Contains(v) {
		d := Decision{Root: r, Choice: exactly(v)}
		runs = len(r.everyWorkspaceFaults(v)) == 0 && len(d.report(d.plainText())) == 0
	}
	return runs, runs && testsRun
}

// AfterFixes is the decision that the root would get once its mechanical fixes are made. A construct that no
// release accepts can hide what the others need, so the choice is made again without the constructs that will go.
func (r *Root) AfterFixes(unsafe bool) (Decision, error) {
	choice, err := r.Choose(catalog.ToName)
	if err != nil {
		return Decision{Root: r}, err
	}
	d := r.CheckOn(choice.Version, release.Version{})
	var fixed []string
	for _, f := range finding.Errors(d.Findings) {
		if f.IsFixable(unsafe) {
			fixed = append(fixed, f.Place.String())
		}
	}
	if len(fixed) > 0 {
		choice, err = r.chooseWithout(catalog.ToName, fixed)
		if err != nil {
			return Decision{Root: r}, err
		}
		d = r.CheckOn(choice.Version, release.Version{})
	}
	d.Choice = choice
	return d, nil
}

func placeOf(pin resolve.Pin) finding.Place {
	place := finding.WholeFile(pin.File)
	place.Line = pin.Line
	return place
}

// ChoiceWarnings names what might have changed the choice of release, and was left out of it:
// files that cannot be read, and pins that are not followed.
func (r *Root) ChoiceWarnings(v release.Version) []finding.Finding {
	warnings := r.analysis().Faults(v)
	for i := range warnings {
		warnings[i].Severity, warnings[i].Title, warnings[i].Brief = finding.Warning, "Not read: "+warnings[i].Title, true
	}
	return append(warnings, preflight.Report(r.pinObservations(), v, r.tree.Catalog.Settings.Disable)...)
}
