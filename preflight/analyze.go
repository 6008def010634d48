package preflight

import (
	"slices"
	"strings"

	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
)

// use is a construct in its context.
type use struct {
	*Rule
	subject string
	place   finding.Place
	// file is where to look for directives; it may be nil.
	file *config.File
	// readers is the releases that see the construct, accepts those that take it.
	readers, accepts release.Set
	terraform        bool
	refusedAt        Stage
	certain          bool
	// binding is set for an OpenTofu version constraint; fromFlag what came from the command line.
	binding, fromFlag bool
	downloaded        bool
	// forTests is set in a test file, and in a module that only tests load.
	forTests bool
	edits    []finding.Edit
}

func (u *use) ignored() bool { return u.file != nil && u.file.Ignored(u.ID, u.place.Line) }

// Analysis is every version-dependent construct of one configuration.
type Analysis struct {
	config config.Config
	getenv func(string) string
	skip   []string
	// rules is Rules, which a rule's own functions cannot name without an initialisation cycle.
	rules []*Rule
	uses  []*use
}

// scope is one module of one view, as rules see it.
type scope struct {
	*Analysis
	*config.Module
	view *config.View
}

// Analyze finds the uses in a configuration, leaving out the rules whose IDs are in skip.
func Analyze(cfg config.Config, getenv func(string) string, skip []string) *Analysis {
	a := &Analysis{config: cfg, getenv: getenv, skip: skip, rules: Rules}
	for _, view := range cfg {
		for _, module := range view.Modules {
			c := scope{a, module, view}
			c.constraintUses()
			c.skippedFileUses()
			for _, file := range module.Files {
				c.sightingUses(file, file, config.Proviso{})
			}
			for _, template := range module.Templates {
				c.sightingUses(template.File, template.Caller, template.Proviso)
			}
		}
		root := scope{a, view.Root(), view}
		for _, test := range view.Tests {
			root.sightingUses(test, test, config.Proviso{})
		}
		root.rootFileUses()
		if view.Backend.File != nil {
			root.backendUses()
		}
	}
	return a
}

func (a *Analysis) disabled(rule *Rule) bool { return slices.Contains(a.skip, rule.ID) }

// sightingUses judges a file's sightings. For a template, holder is the file that renders it, under the proviso outer.
func (c scope) sightingUses(file, holder *config.File, outer config.Proviso) {
	if file.Fault.Text != "" {
		return // What a broken file seems to hold may be an artefact of the parser's recovery.
	}
	for i := range file.Sightings {
		sighting := &file.Sightings[i]
		rule := c.rules[sighting.Row]
		owner := sighting.Proviso.Owner + outer.Owner
		if rule.is(rootOnly) && c.Role != config.Root || rule.Stage != Load && c.Replaced(holder, owner) {
			continue
		}
		reach := max(c.settle(sighting.Proviso), c.settle(outer))
		sure := certainIf(reach == config.Evaluated, possible)
		if rule.when != nil {
			sure = min(sure, rule.when(c, sighting))
		}
		if reach == config.Unreached || sure == absent {
			continue
		}

		u := use{Rule: rule, subject: sighting.Subject, place: file.At(sighting.Span), file: file, refusedAt: rule.Stage, certain: sure == certain, edits: sighting.Edits}
		switch {
		case file.Kind == config.TestFile && u.refusedAt == Load:
			u.refusedAt = TestLoad
		case file.Kind == config.TestFile && u.refusedAt&(Validate|Plan) != 0:
			u.refusedAt, u.certain = Test, u.certain && strings.HasSuffix(owner, ".assert")
		case u.refusedAt == Validate && (strings.HasPrefix(owner, "import.") || strings.HasPrefix(owner, "check.")):
			u.refusedAt, u.certain = Plan, u.certain && !c.Optional
		case rule.is(perInstance):
			u.certain = u.certain && !c.Optional
		}
		if reach == config.Sheltered && rule.Effect == Refused {
			c.addSheltered(u)
		} else {
			c.add(u)
		}
	}
}

// settle decides a proviso that waits for a local value.
func (c scope) settle(g config.Proviso) config.Reach {
	if g.Local == "" {
		return g.Reach
	}
	switch traits := c.Traits(g.Local); {
	case !traits.Has(config.Truthy | config.Falsy):
		return max(g.Reach, config.Possible)
	case traits.Has(config.Truthy) == g.Negated:
		return config.Unreached
	}
	return g.Reach
}

// shifted moves a stage to where it falls for this module.
func (c scope) shifted(stage Stage) Stage {
	switch {
	case c.ForTests && stage&(Load|Modules) != 0:
		return TestLoad
	case c.ForTests && stage&(CoreVersion|Fetch) != 0:
		return Fetch
	case c.ForTests && stage != 0:
		return Test
	case c.Role != config.Root && stage == Load:
		return Modules
	}
	return stage
}

// add completes a use from its rule and module. A subject that support.tsv does not list gives none.
func (c scope) add(u use) {
	support, listed := u.support(u.subject)
	if !listed || u.ID == "" {
		return
	}
	u.accepts, u.terraform, u.readers = support.Accepts.Set(), support.Terraform, c.view.Readers
	u.certain = u.certain && !u.is(unsure) && (!c.ForTests || c.shifted(u.refusedAt) != Test)
	u.refusedAt = c.shifted(u.refusedAt)
	c.collect(u)
}

func (c scope) addSheltered(u use) {
	if support, listed := u.support(u.subject); listed && !u.is(unsure) && !c.disabled(u.Rule) {
		u.Rule, u.accepts, u.readers, u.edits = functionInsideTry, support.Accepts.Set(), c.view.Readers, nil
		c.collect(u)
	}
}

func (c scope) collect(u use) {
	if !c.disabled(u.Rule) {
		u.downloaded = c.Downloaded || config.InDataDir(u.place.File)
		u.forTests = c.ForTests || u.file != nil && u.file.Kind == config.TestFile
		kept := u // Only the uses that are kept go to the heap.
		c.uses = append(c.uses, &kept)
	}
}
