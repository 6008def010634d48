package preflight

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
)

// overrides spells the triggers for an argument of some override blocks, at the top of a file and in a run.
func overrides(argument string, kinds ...string) string {
	return overridesIn("", argument, kinds...) + overridesIn("run.", argument, kinds...)
}

// resourceOverrides spells those for resources and data sources, which may also stand in a mock provider.
func resourceOverrides(argument string) string {
	return overrides(argument, "resource", "data") + overridesIn("mock_provider.", argument, "resource", "data")
}

func overridesIn(parent, argument string, kinds ...string) (on string) {
	for _, kind := range kinds {
		on += "test:" + parent + "override_" + kind + "." + argument + " "
	}
	return on
}

// testRules is about test files. A refusal at TestLoad fails plain init and validate too.
var testRules = []*Rule{
	{ID: "test-block", on: "test:test", What: "the test block", Accepts: release.Never, Terraform: release.Always,
		Stage: TestLoad, Fix: "Delete it, or " + hideTest},
	{ID: "test-variable-block", on: "test:variable", What: "variable blocks in test files", Accepts: release.Never,
		Terraform: release.Always, Stage: TestLoad, Fix: "Declare the variable in the module, or " + hideTest},
	{ID: "test-run-arguments", on: "test:run.parallel", What: "parallel in a run block", Accepts: release.Never,
		Terraform: release.Always, Stage: TestLoad, Fix: "Delete it.", edit: deleteUnlessInherited},
	{ID: "test-run-arguments", on: "test:run.state_key", What: "state_key in a run block", Accepts: release.Never,
		Terraform: release.Always, Stage: TestLoad, traits: unsafeFix,
		Fix: "Delete it, and move runs that need a state of their own to another file.", edit: deleteArgument},
	{ID: "test-skip-cleanup", on: "test:run.skip_cleanup", What: "skip_cleanup", Accepts: release.Never,
		Stage: TestLoad, Fix: "Delete it."},
	{ID: "test-run-name", on: "test:run", What: "a run name that is not an identifier", Accepts: "1.6-1.7.0",
		Stage: TestLoad, Fix: "Start with a letter, and use only letters, digits, _ and -.",
		examine: func(c *cursor) answer {
			return found(len(c.top().Labels) == 1 && !hclsyntax.ValidIdentifier(syntax.Label(c.top()))).
				at(c.LabelledHeader(c.top()))
		}},
	{ID: "test-run-module-remote", on: "test:run.module.source",
		What: "testing a module that is neither local nor in a registry", Accepts: "1.10+", Stage: TestLoad,
		Fix: "Call it from a local module, or use a release that allows it.",
		match: func(c *cursor) bool {
			return c.startsWith("git::", "git@", "github.com/", "http://", "https://", "s3::", "gcs::", "oci://")
		}},
	{ID: "test-only-directory", on: "test:run", What: "testing in a directory that has no configuration of its own",
		Accepts: release.Never, Terraform: release.Always, Stage: Test, Fix: "Add an empty main.tf.",
		match: func(c *cursor) bool { return len(syntax.Blocks(c.top().Body, "module")) > 0 },
		when:  func(sc scope, _ config.Match) certainty { return certainIf(len(sc.Files) == 0, absent) }},
	{ID: "test-provider-version", on: "test:provider.version", What: "version in a test file's provider block",
		Accepts: release.Always, Stage: TestLoad, Fix: "Move it to the module's required_providers."},

	// Mocks and overrides.
	{ID: "test-mocks", What: "{} blocks", Accepts: "1.8+", Terraform: release.Always, Stage: TestLoad,
		on: "test:mock_provider test:override_resource test:override_data test:override_module " +
			"test:run.override_resource test:run.override_data test:run.override_module"},
	{ID: "test-mock-for-each", on: "test:mock_provider.for_each", What: "for_each on a mock provider",
		Accepts: "1.11+", Stage: TestLoad},
	{ID: "test-mock-nested-override", on: "test:mock_provider.override_resource test:mock_provider.override_data",
		What: "{} inside a mock provider", Accepts: "1.9+", Terraform: release.Always, Stage: TestLoad,
		Fix: "Move it to the top level, or use a release that allows it."},
	{ID: "test-mock-source", on: "test:mock_provider.source", What: "source on a mock provider",
		Accepts: release.Never, Terraform: release.Always, Stage: TestLoad,
		Fix: "Copy the blocks of the .tfmock.hcl files into the mock provider."},
	{ID: "test-override-during", What: "override_during", Accepts: release.Never, Terraform: release.Always,
		Stage: TestLoad, Fix: "Delete it, or " + hideTest,
		on: resourceOverrides("override_during") + overrides("override_during", "module") +
			"test:mock_provider.override_during test:mock_provider.mock_resource.override_during " +
			"test:mock_provider.mock_data.override_during"},
	{ID: "test-mock-expression", What: "a variable or function in mocked {}", Accepts: release.Never,
		Terraform: release.Always, Stage: TestLoad, Fix: "Write the values out.", match: needsScope,
		on: resourceOverrides("values") + overrides("outputs", "module") +
			"test:mock_provider.mock_resource.defaults test:mock_provider.mock_data.defaults"},
	{ID: "test-override-instance", on: resourceOverrides("target"), What: "overriding one instance of a resource",
		Accepts: "1.13+", Terraform: release.Always, Stage: TestLoad,
		Fix: "Leave the keys out, or use a release that allows them.", match: targetsInstance},
	{ID: "test-override-wildcard", on: resourceOverrides("target"), What: "[*] in an override's target",
		Accepts: "1.13+", Stage: TestLoad, Fix: "Leave it out.",
		match: func(c *cursor) bool { return syntax.AddressOf(c.expr).Wildcard }},
	{ID: "test-override-module-instance", on: overrides("target", "module"),
		What: "overriding one instance of a module", Accepts: release.Never, Terraform: release.Always,
		Stage: TestLoad, Fix: "Leave the key out.", match: targetsInstance},
	{ID: "test-override-target-missing", on: overrides("target", "resource", "data", "module"),
		What: "overriding {}, which the module does not have", Accepts: release.Never, Terraform: release.Always,
		Stage: Test, Fix: "Delete the override, or correct its target.", examine: overridesInRoot,
		when: relatedIsMissing},

	// Expressions.
	testVariable("test-variables-function", "test:call:*", "function calls in a test's variables", "1.11+",
		func(c *cursor) answer { return found(c.calls == 0) }),
	testVariable("test-variables-reference", "test:ref:var", "references to {} in a test's variables", "1.8+",
		func(*cursor) answer { return found(true) }),
	testVariable("test-file-variables-run-output", "test:ref:run", "a run's output in file-level variables", "1.8+",
		func(c *cursor) answer { return found(c.within("variables")) }),
	testVariable("test-plan-run-output", "test:ref:run", "the outputs of {}, which only plans", release.Never, readsPlannedRun),
	{ID: "test-run-output", on: "test:ref:run", What: "a run's output in a later run's variables", Accepts: "1.6.2+",
		Terraform: release.Always, Stage: Test, traits: unsure,
		match: func(c *cursor) bool { return c.path() == "run.variables" }},
	{ID: "test-variables-sibling", on: "test:ref:var", What: "a file-level variable that refers to another, here {}",
		Accepts: release.Never, Terraform: release.Always, Stage: Test, traits: unsure, Fix: "Repeat the value.",
		match: func(c *cursor) bool { return c.within("variables") && readsFileVariable(c) }},
	{ID: "test-run-variables-file-reference", on: "test:ref:var",
		What: "taking {} from the file's variables in a run's variables", Accepts: release.Never,
		Terraform: release.Always, Stage: Test, traits: unsure,
		Fix:   "Repeat the value: OpenTofu fails, or takes the module's default.",
		match: func(c *cursor) bool { return c.path() == "run.variables" && readsFileVariable(c) }},
	{ID: "test-assert-run-output", on: "test:ref:run", What: "a run's output in an assertion", Accepts: release.Never,
		Terraform: release.Always, Stage: Test, Fix: "Pass it in through the run's variables.",
		match: inAssertion},
	{ID: "test-assert-provider-function", on: "test:call:provider::", What: "a provider function in an assertion",
		Accepts: "1.7-1.11", Terraform: release.Always, Stage: Test, traits: defect,
		Fix:   "Call it in an output, and assert on that.",
		match: inAssertion},

	{ID: "test-prevent-destroy", on: "resource.lifecycle.prevent_destroy", Effect: Differs, Accepts: release.Never,
		Stage: Test, traits: rootOnly | danger,
		What:  "A test that applies this resource leaves it running, and still passes",
		Fix:   "Test it with command = plan, or override it.",
		match: func(c *cursor) bool { return syntax.Is(c.expr, true) },
		when: func(sc scope, _ config.Match) certainty {
			return certainIf(len(sc.view.cluesOf(applyingRun)) > 0, absent)
		}},
	applyingRun,
}

// applyingRun reports nothing. It tells test-prevent-destroy that some test creates real resources.
var applyingRun = &Rule{on: "test:run",
	match: func(c *cursor) bool {
		return c.testRuns().applies(c.top()) && testsRoot(c.top()) && !c.testRuns().mocks &&
			!slices.ContainsFunc(c.top().Body.Blocks, isMock)
	}}

const hideTest = "hide the file behind a .tofutest.hcl file of the same name."

// testRuns is what a test file's rules need to know of its other blocks.
type testRuns struct {
	byName map[string]*hclsyntax.Block
	// firstApply is where the first run that applies starts, or -1.
	firstApply int
	// mocks is set if the file mocks or overrides anything, and defaults if it has a test block.
	mocks, defaults bool
	// fileVariables is the names that the file sets. all counts the runs, and root those that test the root module.
	// setByAll and setByRootRun count, for each name, how many of those runs set it themselves.
	fileVariables          map[string]bool
	all, root              int
	setByAll, setByRootRun map[string]int
}

func (s *scanner) testRuns() *testRuns {
	if s.runs != nil {
		return s.runs
	}
	t := &testRuns{
		byName: map[string]*hclsyntax.Block{}, firstApply: -1, mocks: slices.ContainsFunc(s.Body.Blocks, isMock),
		defaults:      len(syntax.Blocks(s.Body, "test")) > 0,
		fileVariables: map[string]bool{}, setByAll: map[string]int{}, setByRootRun: map[string]int{},
	}
	for _, block := range syntax.Blocks(s.Body, "variables") {
		for name := range block.Body.Attributes {
			t.fileVariables[name] = true
		}
	}
	for _, run := range syntax.Blocks(s.Body, "run") {
		t.byName["run."+syntax.Label(run)] = run
		if t.firstApply < 0 && t.applies(run) {
			t.firstApply = run.TypeRange.Start.Byte
		}
		ofRoot := 0
		if testsRoot(run) {
			ofRoot = 1
		}
		t.all, t.root = t.all+1, t.root+ofRoot
		for _, block := range syntax.Blocks(run.Body, "variables") {
			for name := range block.Body.Attributes {
				t.setByAll[name]++
				t.setByRootRun[name] += ofRoot
			}
		}
	}
	s.runs = t
	return t
}

func (*testRuns) applies(run *hclsyntax.Block) bool {
	return syntax.AddressOf(syntax.Argument(run, "command")).Prefix(1) != "plan"
}

func testsRoot(run *hclsyntax.Block) bool { return len(syntax.Blocks(run.Body, "module")) == 0 }

func isMock(block *hclsyntax.Block) bool {
	return block.Type == "mock_provider" || strings.HasPrefix(block.Type, "override_")
}

// testVariable builds a row for the value of a test's variable, which is evaluated only for a run that uses it.
func testVariable(id, on, what string, accepts release.Spec, match func(*cursor) answer) *Rule {
	return &Rule{
		ID: id, on: on, What: what, Accepts: accepts, Terraform: release.Always, Stage: Test, traits: lazy,
		examine: func(c *cursor) answer {
			used := inUsedVariable(c)
			used.certainty = min(used.certainty, match(c).certainty)
			return used
		},
		when: func(sc scope, m config.Match) certainty {
			_, declared := sc.Lookup(m.Related)
			return certainIf(declared, possible)
		},
	}
}

func inUsedVariable(c *cursor) answer {
	name, unsheltered := c.argument.Name, c.match.Condition
	unsheltered.Reach = min(unsheltered.Reach, config.Possible) // try is itself a function.
	used := found(true).relatedTo("var." + name).given(unsheltered).uncertainIf(c.calls > 0)
	switch runs := c.testRuns(); c.path() {
	case "variables":
		return used.onlyIf(runs.setByAll[name] < runs.all).uncertainIf(runs.setByRootRun[name] == runs.root)
	case "run.variables":
		return used.uncertainIf(!testsRoot(c.top()))
	}
	return answer{}
}

func readsFileVariable(c *cursor) bool {
	name := strings.TrimPrefix(c.match.Subject, "var.")
	return c.testRuns().fileVariables[name] && (name != c.argument.Name || c.within("run"))
}

func readsPlannedRun(c *cursor) answer {
	runs := c.testRuns()
	source := runs.byName[c.match.Subject]
	// After an apply, a plan's outputs are those of the state that it found.
	return found(source != nil && !runs.applies(source)).uncertainIf(runs.firstApply >= 0)
}

func targetsInstance(c *cursor) bool {
	target := syntax.AddressOf(c.expr)
	return target.Keyed && !target.Wildcard
}

func overridesInRoot(c *cursor) answer {
	target, runs := syntax.AddressOf(c.expr), c.testRuns()
	name := target.Prefix(2)
	if target.Prefix(1) == "data" {
		name = target.Prefix(3)
	}
	if c.within("run") {
		return naming(name).onlyIf(testsRoot(c.top()))
	}
	return naming(name).onlyIf(runs.root > 0)
}
