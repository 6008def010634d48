package project

import (
	"fmt"
	"slices"

	"tofuw/internal/catalog"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/settings"
	"tofuw/internal/state"
)

// Outcome is how a command that ran as a child ended.
type Outcome struct {
	Failed, Interrupted bool
	// CopiesRemoved is set if the lock file is as it was before the copied entries were added.
	CopiesRemoved bool
}

// Aftermath is what follows a command that ran as a child. Its ruling has only what is new, and stops nothing.
type Aftermath struct {
	Ruling
	Writes Writes
	// Again is set if init should run once more, because it failed and the modules that it downloaded lead to another release.
	Again *Decision
}

// Aftermath looks at the directory as the command has left it.
func (h Handover) Aftermath(outcome Outcome) Aftermath {
	d := h.decision
	var after Aftermath
	// The configuration is empty before init -from-module.
	unseen := d.Root.View(d.Choice.Version).Lacks(config.CalledModule) || d.Root.config().Empty()
	if d.isInit() && unseen && !d.isSecondInit && (!outcome.Failed || !outcome.Interrupted) {
		d.Root = d.withDownloadedModules()
		after = d.reconsidered(outcome)
	}
	if d.isInit() {
		moved := !state.SameBackend(h.backend, config.ReadSavedBackend(d.Root.request.DataDir))
		succeeded := !outcome.Failed && !d.Root.config().Empty()
		after.Writes.Notes = d.notesAfterInit(succeeded, moved)
		if succeeded {
			after.Notices = append(d.moveNotice(), after.Notices...)
		}
	}
	switch copied := d.copiedEntries(h.entries); {
	case after.Again != nil, outcome.Interrupted, d.Root.Call.Silent(), d.settings().Preflight == settings.Off:
	case outcome.Failed:
		after.Findings = append(after.Findings, d.report(d.copiedEntryFailed(copied, outcome.CopiesRemoved))...)
	case d.isInit():
		after.Findings = append(after.Findings, d.report(d.platformsLost(copied))...)
	}
	return after
}

// withDownloadedModules opens the root again, and keeps it on the release that has just run if it can.
func (d Decision) withDownloadedModules() *Root {
	r, request := d.Root, d.Root.request
	request.Installing, request.Replacing = false, false
	fresh := r.tree.Afresh()
	reopened := fresh.locate(r.Dir, r.stacked, r.Call, request)
	reopened.stayOn, reopened.upgrade = d.Choice.Version, false
	return fresh.complete(reopened, r.Dir)
}

// reconsidered makes the choice and the preflight again, for a root that now has its modules.
func (d Decision) reconsidered(outcome Outcome) (after Aftermath) {
	r := d.Root
	next := Decision{Root: r, Choice: d.Choice, Previous: d.Previous, isSecondInit: true}
	if choice, err := r.Choose(catalog.ToRun); err == nil && choice.Conflict == nil && choice.Version != d.Choice.Version {
		needed := fmt.Sprintf("OpenTofu %s (%s)", choice.Version, choice.Cause())
		input, singleUse := r.Call.SingleUseInput(r.Variables())
		switch {
		case !outcome.Failed || r.Call.File("from-module") != "": // -from-module cannot be run twice.
			after.Notices = []string{"the downloaded modules need " + needed + "; run init again to use it"}
		case singleUse:
			after.Notices = []string{fmt.Sprintf("the downloaded modules need %s, but %s can be read only once. "+
				"Run the same command again, with TOFUW_VERSION=%s", needed, input, choice.Version)}
		default:
			next.Choice, after.Again = choice, &next
			after.Notices = []string{"the downloaded modules need another release; running init again on " + needed}
		}
	}
	if !r.Call.Silent() && d.settings().Preflight != settings.Off {
		after.Findings = finding.Where(next.commandFindings(), func(f *finding.Finding) bool {
			return f.Place.Line > 0 && !slices.ContainsFunc(d.Findings, func(old finding.Finding) bool {
				return old.Rule == f.Rule && old.Place == f.Place
			})
		})
	}
	return after
}

// reachedProviders reports whether a failed command may have got as far as installing providers. Only then can a
// copied entry be the cause. Otherwise the advice to upgrade would drop the locked versions for nothing.
func (d Decision) reachedProviders() bool {
	r := d.Root
	view := r.View(d.Choice.Version)
	if view.Lacks(config.CalledModule) || len(d.strandedProviders()) > 0 || len(finding.Errors(d.commandFindings())) > 0 {
		return false
	}
	if !d.isInit() || r.Call.Is("backend", false) || view.Backend.Type == "" {
		return true
	}
	return config.ReadSavedBackend(r.request.DataDir).Type == view.Backend.Type && len(d.savedBackend()) == 0
}
