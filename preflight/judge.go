package preflight

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
)

// Target is the release to judge, and its circumstances.
type Target struct {
	Release release.Version
	// Previous is the release that the directory last ran on, if known.
	Previous release.Version
	Platform release.Platform
	Today    time.Time
	// Index returns the last index that was seen. It is called only for advice, and may be nil.
	Index func() []release.Version
}

func (t Target) listed() []release.Version {
	if t.Index == nil {
		return nil
	}
	return t.Index()
}

// Run is one command on its way to OpenTofu.
type Run struct {
	Call *cmdline.Call
	// Thorough asks for every warning, as at init.
	Thorough bool
	// Pinned is set when an exact pin chose the release.
	Pinned bool
	// Stateless reports whether there is certainly no state yet, so that apply creates every resource.
	Stateless func() bool
}

// Check reports everything about one release. What any command would certainly fail on is an error.
func (a *Analysis) Check(target Target) []finding.Finding {
	uses := slices.Clone(a.uses)
	for _, command := range []string{"init", "validate", "plan", "apply", "destroy", "test"} {
		call := cmdline.Parse([]string{command}, a.getenv)
		// TF_CLI_ARGS reaches every command, and is rarely meant for all. It is judged for plan.
		call.Flags = slices.DeleteFunc(call.Flags, func(flag cmdline.Flag) bool {
			return flag.Origin == cmdline.GeneralVariable && call.Command != cmdline.Plan
		})
		uses = append(uses, a.commandUses(&call, a.config.For(target.Release))...)
	}
	var findings []finding.Finding
	for _, u := range uses {
		if u.rule.warnsOnlyIf == nil && u.applies(target) {
			findings = u.report(findings, target, u.fails(target.Release))
		}
	}
	return finding.Sorted(slices.Concat(findings, a.checkBugs(target.Release), a.advisories(target, nil)))
}

// Gate reports what one command should be told. Its errors are what that very command would certainly fail on.
func (a *Analysis) Gate(run Run, target Target) []finding.Finding {
	v, call := target.Release, run.Call
	view := a.config.For(v)
	stages := stagesFor(call, &view.Backend, v)

	var findings []finding.Finding
	for _, u := range append(a.commandUses(call, view), a.uses...) {
		if !u.applies(target) {
			continue
		}
		stops := u.fails(v) && !u.rule.is(forwarded) && u.refusedAt&stages != 0 && (!u.rule.is(onCreation) || run.Stateless())
		if stops || u.deservesWarning(run, target, stages) {
			findings = u.report(findings, target, stops)
		}
	}
	findings = append(findings, a.gateBugs(run, v)...)
	if run.Thorough {
		findings = append(findings, a.advisories(target, call)...)
	}
	if stages&Load != 0 {
		for _, fault := range a.faults(view, false) {
			fault.Severity, fault.Title = finding.Warning, "Not checked: "+fault.Title
			findings = append(findings, fault)
		}
	}
	return finding.Sorted(findings)
}

// RunsOn reports whether a release has no certain error for the module's users, and whether it has none for its tests.
// What only the test files and their modules need does not count for the users.
func (a *Analysis) RunsOn(v release.Version) (runs, testsRun bool) {
	runs, testsRun = a.survivesBugs(v)
	if !runs {
		return false, false
	}
	for _, u := range a.uses {
		if u.rule.Effect != Refused || !u.applies(Target{Release: v}) || !u.fails(v) {
			continue
		}
		if u.affectsUsers() {
			return false, false
		}
		testsRun = false
	}
	return true, testsRun
}

// Faults lists the files that a release reads and that could not be checked.
func (a *Analysis) Faults(v release.Version) []finding.Finding {
	return a.faults(a.config.For(v), true)
}

func (a *Analysis) faults(view *config.View, syntaxErrors bool) []finding.Finding {
	var findings []finding.Finding
	for _, file := range view.Files() {
		if fault := file.Fault; fault.Text != "" && (syntaxErrors || !fault.Syntax) && !file.IsGenerated() {
			findings = append(findings, Unread(file.Whole(), fault, a.skip)...)
		}
	}
	return findings
}

// applies reports whether the use is a problem on the target.
func (u *use) applies(target Target) bool {
	accepted := u.accepts.Contains(target.Release)
	switch {
	case !u.readers.Contains(target.Release) || u.rule.Effect == Advisory || u.harmless:
		return false
	case u.rule.Effect != Changed:
		return !accepted
	case target.Previous.IsZero():
		return accepted && u.rule.is(unprompted)
	}
	return accepted != u.accepts.Contains(target.Previous)
}

// isRefusedConstruct reports whether the use is something written in the language that some version refuses.
func (u *use) isRefusedConstruct() bool { return u.rule.Effect == Refused && !u.rule.is(constraint) }

// fails reports whether the release certainly refuses the use, once it reaches its stage.
func (u *use) fails(v release.Version) bool {
	unmeasured := u.accepts.Empty() && !u.rule.is(constraint) && release.Unmeasured.Contains(v) ||
		u.rule.is(defect) && !release.HasNotes(v)
	return u.rule.Effect == Refused && u.certain && !unmeasured
}

// deservesWarning reports whether to warn of a use that does not stop the command.
func (u *use) deservesWarning(run Run, target Target, stages Stage) bool {
	call := run.Call
	switch {
	case u.rule.warnsOnlyIf != nil:
		return u.rule.warnsOnlyIf(run)
	case u.refusedAt&(Backend|BackendSetup) != 0 && call.Is("backend", false):
		return false
	case run.Thorough:
		return true
	case u.rule.Effect == Refused:
		return u.rule.is(announced) && u.refusedAt&stages != 0
	case u.rule.is(danger) && u.refusedAt == Test:
		return call.Command == cmdline.Test
	case call.Command != cmdline.Plan && !call.Applies():
		return false
	}
	moved := !target.Previous.IsZero() && (u.rule.Effect == Changed || u.accepts.Contains(target.Previous))
	return moved || u.rule.is(danger)
}

// downloadedFix replaces the advice to edit a file, which the next init would undo.
const downloadedFix = "This module is downloaded, so do not edit it here. Use another version of it"

// report adds the use's finding, unless it is a warning that a directive silences.
func (u *use) report(findings []finding.Finding, target Target, stops bool) []finding.Finding {
	if !stops && u.ignored() {
		return findings
	}
	v := target.Release
	f := finding.Finding{
		Rule: u.rule.ID, Severity: finding.Warning, Place: u.place, Release: v.String(), Subject: u.subject,
		Title: u.fill(u.rule.What, v.String()), Fix: u.fill(cmp.Or(u.fix, u.rule.Fix), v.String()),
		Unsafe: u.rule.is(unsafeFix),
	}
	if stops {
		f.Severity = finding.Error
	}
	if u.rule.Effect == Refused {
		f.Headline, f.Title = f.Title, "OpenTofu "+v.String()+" does not support "+f.Title
		if u.rule.is(constraint) {
			f.Headline, f.Title = "needs "+u.subject, "OpenTofu "+v.String()+" does not meet "+u.subject
		}
		f.Accepts, f.Detail = u.accepts.String(), u.detail(v)
		if u.rule.is(constraint) && !u.accepts.Empty() {
			if known := release.Sorted(release.BuiltIn(), target.listed()); len(u.accepts.Filter(known)) == 0 {
				// Its range, such as "1.90 and later", would read as if there were such a release.
				f.Accepts = ""
				f.Fix = "No release meets this; the newest that tofuw knows is " + known[len(known)-1].String() + "."
			}
		}
		if f.Fix == "" && !u.accepts.Empty() {
			f.Fix = "Do without it, or use a release that has it."
		}
	}
	switch {
	case !u.downloaded():
		f.Edits = u.edits
	case u.rule.Effect == Changed: // Its advice is about the next plan, not about the file.
	case u.accepts.Empty():
		f.Fix = downloadedFix + "."
	default:
		f.Fix = downloadedFix + ", or another release (" + u.accepts.String() + ")."
	}
	return append(findings, f)
}

func (u *use) detail(v release.Version) string {
	when := " at " + u.refusedAt.String()
	if u.refusedAt == CommandLine {
		when = ""
	}
	switch {
	case u.fails(v):
		return "It is refused" + when + "."
	case u.certain:
		return "Earlier releases refuse it" + when + ". This release is newer than tofuw's rules, and may accept it."
	}
	return "It may be refused" + when + ", depending on values or settings that tofuw cannot see."
}

// fill completes a rule's text. The subject goes in last, so that it is never taken for a placeholder.
func (u *use) fill(text, version string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "{release}", version), "{}", u.subject)
}
