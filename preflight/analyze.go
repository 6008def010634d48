package preflight

import (
	"slices"
	"strings"

	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
)

// use is one occurrence of a rule's construct, with the releases that accept it and the stage that refuses it.
type use struct {
	rule    *Rule
	subject string
	place   finding.Place
	// module holds the construct. file is where to look for tofuw:ignore comments; it may be nil.
	module *config.Module
	file   *config.File
	// readers is the releases that read the construct's file, accepts those that take it.
	readers, accepts release.Set
	// terraform is the versions of Terraform that take it.
	terraform release.Spec
	// fix is the advice for this subject, where it has any of its own.
	fix string
	// refusedAt is where the rule's stage falls for this module and file.
	refusedAt Stage
	certain   bool
	// binding is set for an OpenTofu version constraint, and fromFlag for what came from the command line.
	binding, fromFlag bool
	// harmless is set for what steers the choice of release, but is not worth a finding.
	harmless bool
	edits    []finding.Edit
}

func (u *use) ignored() bool { return u.file != nil && u.file.Ignored(u.rule.ID, u.place.Line) }

// downloaded reports whether the construct is in a file that was fetched, which is not the user's to edit.
func (u *use) downloaded() bool {
	return u.module.IsDownload(u.place) || config.InDataDir(u.place.File)
}

// affectsUsers reports whether the construct matters to those who call the module. It does not in a test file,
// in a module that only tests load, or under a standalone rule.
func (u *use) affectsUsers() bool {
	return !u.module.ForTests && !u.rule.is(standalone) && (u.file == nil || u.file.Kind != config.TestFile)
}

// Analysis is every version-dependent construct of one configuration.
type Analysis struct {
	config config.Config
	getenv func(string) string
	skip   []string
	// rules is Rules, which a rule's own functions cannot name without an initialisation cycle.
	rules []*Rule
	views []indexedView
	uses  []*use
}

// scope is one module of one view, as rules see it.
type scope struct {
	*Analysis
	*config.Module
	view *indexedView
}

// Analyze finds the uses in a configuration, leaving out the rules whose IDs are in skip.
func Analyze(cfg config.Config, getenv func(string) string, skip []string) *Analysis {
	a := &Analysis{config: cfg, getenv: getenv, skip: skip, rules: Rules, views: make([]indexedView, len(cfg))}
	for i, loaded := range cfg {
		a.views[i] = indexedView{View: loaded, rules: a.rules}
		view := &a.views[i]
		for _, module := range view.Modules {
			sc := scope{a, module, view}
			sc.constraintUses()
			sc.skippedFileUses()
			for _, file := range module.Files {
				sc.matchUses(file, file, config.Condition{})
			}
			for _, template := range module.Templates {
				sc.matchUses(template.File, template.Caller, template.Condition)
			}
		}
		root := scope{a, view.Root(), view}
		for _, test := range view.Tests {
			root.matchUses(test, test, config.Condition{})
		}
		root.rootFileUses()
		if view.Backend.File != nil {
			root.backendUses()
		}
	}
	return a
}

func (a *Analysis) disabled(rule *Rule) bool { return slices.Contains(a.skip, rule.ID) }

func isReported(row int) bool { return !Rules[row].isClue() }

// matchUses turns what the scanner found in a file into uses. For a template, holder is the file that
// renders it, and outer says when that happens. Otherwise holder is the file itself.
func (sc scope) matchUses(file, holder *config.File, outer config.Condition) {
	if file.Fault.Syntax {
		return // What a broken file seems to hold may be an artefact of the parser's recovery.
	}
	for match := range file.Matches(isReported) {
		rule := sc.rules[match.Row]
		if rule.is(rootOnly) && sc.Role != config.Root {
			continue
		}
		owner := match.Condition.Owner + outer.Owner
		if rule.Stage != Load && sc.Replaced(holder, owner) {
			continue
		}
		reach := max(sc.settle(match.Condition), sc.settle(outer))
		sure := certainIf(reach == config.Evaluated, possible)
		if rule.when != nil {
			sure = min(sure, rule.when(sc, match))
		}
		if reach == config.Unreached || sure == absent {
			continue
		}

		stage, surely := rule.stageIn(file.Kind, owner)
		u := use{
			rule: rule, subject: match.Subject, place: file.At(match.Span), file: file, refusedAt: stage,
			certain: surely && sure == certain, edits: match.Edits,
		}
		if reach == config.Sheltered && rule.Effect == Refused {
			sc.addInsideTry(u)
		} else {
			sc.add(u)
		}
	}
}

// stageIn gives the stage at which the rule's construct fails in one argument or block of a file.
// It also says whether that stage surely evaluates it.
func (r *Rule) stageIn(kind config.Kind, owner string) (stage Stage, surely bool) {
	in := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(owner, "."+name) })
	}
	switch {
	case kind == config.TestFile && r.Stage == Load:
		return TestLoad, true
	case kind == config.TestFile && r.Stage&(Validate|Plan) != 0:
		return Test, in("assert")
	case r.Stage == Plan && in("provisioner", "connection"):
		return Apply, false
	case r.Stage != Validate:
		return r.Stage, true
	case in("connection"):
		return Validate, false // A provisioner's own connection may replace the argument.
	case r.is(lazy) &&
		(in("lifecycle.prevent_destroy", "lifecycle.destroy", "lifecycle.replace_triggered_by") || owner == "import.id"):
		return Plan, false // Whether these are evaluated depends on the instances, and on the state.
	case strings.HasPrefix(owner, "import."), strings.HasPrefix(owner, "check."), in("for_each", "lifecycle.enabled"):
		return Plan, true // Some or all releases skip these when they validate.
	}
	return Validate, true
}

// settle says how surely an expression is evaluated, now that the local value in its condition can be looked up.
func (sc scope) settle(cond config.Condition) config.Reach {
	if cond.Local == "" {
		return cond.Reach
	}
	switch traits := sc.Traits(cond.Local); {
	case !traits.Has(config.Truthy | config.Falsy):
		return max(cond.Reach, config.Possible)
	case traits.Has(config.Truthy) == cond.Negated:
		return config.Unreached
	}
	return cond.Reach
}

// shifted adjusts a stage for this module. Called modules, and those that only tests use, are loaded later.
func (sc scope) shifted(stage Stage) Stage {
	switch {
	case sc.ForTests && stage&(Load|Modules) != 0:
		return TestLoad
	case sc.ForTests && stage&(CoreVersion|Fetch) != 0:
		return Fetch
	case sc.ForTests && stage != 0:
		return Test
	case sc.Role != config.Root && stage == Load:
		return Modules
	}
	return stage
}

// add completes a use from its rule and module. A subject that support.tsv does not list gives none.
func (sc scope) add(u use) {
	support, listed := u.rule.support(u.subject)
	if !listed {
		return
	}
	u.accepts, u.terraform, u.readers = support.Accepts.Set(), support.Terraform, sc.view.ReadBy
	u.fix, u.refusedAt = support.Fix, sc.shifted(u.refusedAt)
	// A module that has no instances is validated, but never planned. One that tests load may never be run.
	mayBeSkipped := sc.Optional && u.refusedAt&(Plan|Apply) != 0 || sc.ForTests && u.refusedAt == Test
	u.certain = u.certain && !u.rule.is(unsure) && !mayBeSkipped
	sc.collect(u)
}

func (sc scope) collect(u use) {
	if !sc.disabled(u.rule) {
		collected := u // Only the uses that are collected go to the heap.
		collected.module = sc.Module
		sc.uses = append(sc.uses, &collected)
	}
}
