package preflight

import (
	"os"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/state"
)

// exposure is where, and how surely, a root meets the conditions of a bug. The zero value means that it does not.
type exposure struct {
	certainty certainty
	place     finding.Place
	// file and module hold the place, if it is in a module or test file.
	file   *config.File
	module *config.Module
}

// bugSearch looks for the exposures of one root on one release.
type bugSearch struct {
	*Analysis
	release release.Version
	view    *indexedView
	// call is the command that is about to run. It also locates the state.
	call *cmdline.Call
}

// searchBugs takes a nil call for no command, in the root's directory.
func (a *Analysis) searchBugs(v release.Version, call *cmdline.Call) bugSearch {
	view := a.config.For(v)
	if call == nil {
		call = &cmdline.Call{Dir: view.Root().Dir}
	}
	return bugSearch{Analysis: a, release: v, view: a.indexedView(view), call: call}
}

// exposureTo finds where the root meets all the conditions of a bug that the release has. The first gives the place.
func (s bugSearch) exposureTo(b bug) exposure {
	if !b.releases.Contains(s.release) || slices.Contains(s.skip, b.id) {
		return exposure{}
	}
	conditions := strings.Split(b.exposure, " + ")
	found := s.meets(conditions[0], b)
	for _, condition := range conditions[1:] {
		if found.certainty != absent {
			found.certainty = min(found.certainty, s.meets(condition, b).certainty)
		}
	}
	return found
}

// meets judges one condition of the table's exposure column.
func (s bugSearch) meets(condition string, b bug) exposure {
	backend := &s.view.Backend
	at := func(place finding.Place, holds bool) exposure {
		return exposure{certainty: certainIf(holds, absent), place: place}
	}
	switch kind, name, _ := strings.Cut(condition, " "); kind {
	case "always":
		return at(finding.Place{}, true)
	case "command":
		return at(finding.Place{File: cmdline.Typed}, b.hits(s.call))
	case "backend":
		found := at(backend.Place, slices.Contains(strings.Fields(name), backend.Type))
		found.file = backend.File
		return found
	case "argument":
		setting, given := backend.Given(name)
		return at(setting.Place, given)
	case "set":
		return at(finding.Place{File: name}, s.getenv(name) != "")
	case "blank":
		return at(finding.Place{File: name}, s.getenv(name) != "" && strings.TrimSpace(s.getenv(name)) == "")
	case "state":
		path := state.LocalPath(s.call, backend, s.getenv)
		info, err := os.Stat(path)
		return at(backend.Place, path != "" && (err == nil && info.Size() > 0) == (name == "present"))
	}
	return s.construct(condition, b.id)
}

// construct finds the surest match of the exposureRules that have the name.
// It ignores an uncertain match that a tofuw:ignore comment silences.
func (s bugSearch) construct(name, id string) (best exposure) {
	for _, row := range s.view.clueRules() {
		if row.What != name {
			continue
		}
		for _, clue := range s.view.cluesOf(row) {
			sure := s.certaintyOf(row, clue)
			place := clue.file.At(clue.Span)
			if sure > best.certainty && (sure == certain || !clue.file.Ignored(id, place.Line)) {
				best = exposure{certainty: sure, place: place, file: clue.file, module: clue.module}
			}
		}
	}
	return best
}

func (s bugSearch) certaintyOf(row *Rule, seen clue) certainty {
	sc := scope{s.Analysis, seen.module, s.view}
	reach := sc.settle(seen.Condition)
	if reach == config.Unreached || reach == config.Sheltered || row.is(rootOnly) && sc.Role != config.Root {
		return absent
	}
	sure := certainIf(reach == config.Evaluated, possible)
	if row.when != nil {
		sure = min(sure, row.when(sc, seen.Match))
	}
	return sure
}

// surelyFails reports whether the bug's commands fail. A release that is newer than tofuw's data may have the fix,
// and in an empty directory OpenTofu may stop before it meets the bug.
func (s bugSearch) surelyFails(b bug, found exposure) bool {
	return b.response == stop && found.certainty == certain && release.HasNotes(s.release) && len(s.view.Root().Files) > 0
}

// report adds the bug's finding, unless it is a warning that a directive silences.
func (s bugSearch) report(findings []finding.Finding, b bug, found exposure, stops bool) []finding.Finding {
	if len(findings) > 0 && findings[len(findings)-1].Rule == b.id {
		return findings // Another row of the same bug has found it.
	}
	if found.certainty == absent || !stops && found.file != nil && found.file.Ignored(b.id, found.place.Line) {
		return findings
	}
	f := finding.Finding{
		Rule: b.id, Severity: finding.Warning, Place: found.place, Release: s.release.String(), Brief: !stops,
		Title: b.title(s.release), Headline: b.what,
		Accepts: b.fixed().String(), Fix: b.fix(s.release),
	}
	if stops {
		f.Severity = finding.Error
	}
	return append(findings, f)
}

// reachesBug reports whether the call runs locally and on the whole configuration. The bugs were measured only so.
func (s bugSearch) reachesBug() bool {
	call := s.call
	narrowed := call.Has("target", "target-file", "exclude", "exclude-file", "filter", "from-module") || call.Is("get", false)
	remote := s.view.Backend.MayRunRemotely() && stagesOf(call.Command)&(Backend|Validate) == Backend|Validate
	return !call.Garbled && call.PlanFile() == "" && !narrowed && !remote
}

// gateBugs reports the bugs that may hit a command. A thorough run gets all that the root is exposed to.
func (a *Analysis) gateBugs(run Run, v release.Version) (findings []finding.Finding) {
	search, candidates := a.searchBugs(v, run.Call), bugsMentioning(string(run.Call.Command))
	if run.Thorough {
		candidates = bugs()
	}
	for b := range candidates {
		if !b.givesFinding() {
			continue
		}
		hit := b.hits(run.Call) && search.reachesBug()
		if hit || run.Thorough {
			found := search.exposureTo(b)
			findings = search.report(findings, b, found, hit && search.surelyFails(b, found))
		}
	}
	return findings
}

// checkBugs reports the bugs that the root is exposed to. One that leaves no way to a plan is an error.
func (a *Analysis) checkBugs(v release.Version) (findings []finding.Finding) {
	search := a.searchBugs(v, nil)
	for b := range bugs() {
		if b.givesFinding() {
			found := search.exposureTo(b)
			findings = search.report(findings, b, found, search.surelyFails(b, found) && b.hitsEveryRun())
		}
	}
	return findings
}

// survivesBugs is the known bugs' part in RunsOn.
func (a *Analysis) survivesBugs(v release.Version) (runs, testsRun bool) {
	search := a.searchBugs(v, nil)
	testsRun = true
	for _, b := range blockingBugs() {
		if found := search.exposureTo(b); search.surelyFails(b, found) {
			if found.module == nil || !found.module.ForTests {
				return false, false
			}
			testsRun = false
		}
	}
	return true, testsRun
}

// notedBugs lists the bugs that join the note on support. The call may be nil.
func (a *Analysis) notedBugs(v release.Version, call *cmdline.Call) (noted []bug) {
	search := a.searchBugs(v, call)
	for b := range bugs() {
		if b.response == note && search.exposureTo(b).certainty != absent {
			noted = append(noted, b)
		}
	}
	return noted
}

// KnownBugs says in a sentence each which known bugs of a release the root is exposed to, and what fixes them.
func (a *Analysis) KnownBugs(v release.Version) (sentences []string) {
	search := a.searchBugs(v, nil)
	for b := range bugs() {
		var exposed bool
		if b.response != leaveToRule {
			exposed = len(search.report(nil, b, search.exposureTo(b), false)) > 0
		} else {
			exposed = b.releases.Contains(v) && slices.ContainsFunc(a.uses, func(u *use) bool {
				return u.rule.ID == b.id && u.applies(Target{Release: v}) && !u.ignored()
			})
		}
		if exposed {
			sentences = append(sentences, b.title(v)+". "+b.fix(v))
		}
	}
	return slices.Compact(sentences)
}
