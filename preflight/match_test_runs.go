package preflight

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/syntax"
)

// This file has the matchers for known bugs that a test's runs and assertions meet.

// typeWithDefault is related to a variable whose type gives an optional attribute a default.
var typeWithDefault = &Rule{on: "variable.type", match: asks(func(s *site) answer {
	return naming("var." + syntax.Label(s.top())).onlyIf(givesDefault(s.expr))
})}

func givesDefault(typeExpr hclsyntax.Expression) bool {
	if call, isCall := syntax.Bare(typeExpr).(*hclsyntax.FunctionCallExpr); isCall {
		return call.Name == "optional" && len(call.Args) == 2 || slices.ContainsFunc(call.Args, givesDefault)
	}
	return slices.ContainsFunc(syntax.Items(typeExpr), func(item hclsyntax.ObjectConsItem) bool {
		return givesDefault(item.ValueExpr)
	})
}

func inAssertion(s *site) bool { return s.path() == "run.assert" }

// assertsOnRoot is related to what an assertion reads in the root module.
func assertsOnRoot(s *site) answer {
	return naming(s.sighting.Subject).onlyIf(inAssertion(s) && testsRoot(s.top()))
}

// assertsOnGivenVariable leaves out a variable that no test sets, since its default has the type's defaults already.
func assertsOnGivenVariable(s *site) answer {
	name, runs := strings.TrimPrefix(s.sighting.Subject, "var."), s.testRuns()
	return assertsOnRoot(s).onlyIf(runs.fileVariables[name] || runs.setByRootRun[name] > 0)
}

func typeHasDefault(c scope, m *config.Sighting) certainty {
	return certainIf(c.view.hasClue(typeWithDefault, c.Folder, m.Related), absent)
}

func assertsAfterApply(s *site) answer { return assertsOnRoot(s).onlyIf(s.testRuns().applies(s.top())) }

// calleeIsNotInState reports whether a called module has no resource or data source of its own.
func calleeIsNotInState(c scope, m *config.Sighting) certainty {
	callee := c.Callees[strings.TrimPrefix(m.Related, "module.")]
	if callee == nil {
		return absent
	}
	_, file := callee.FirstDeclared(func(name config.Name) bool {
		return isResourceName(name) || strings.HasPrefix(name.Text, "data.")
	})
	return certainIf(file == nil, absent)
}

func isResourceName(name config.Name) bool {
	kind, _, _ := strings.Cut(name.Text, ".")
	return strings.Contains(kind, "_") && kind != "required_providers"
}

// assertsOnAllInstances matches a reference to a whole module call, in a run that follows an apply.
func assertsOnAllInstances(s *site) answer {
	firstApply := s.testRuns().firstApply
	follows := firstApply >= 0 && firstApply < s.top().TypeRange.Start.Byte
	return assertsOnRoot(s).onlyIf(follows && syntax.Symbol(s.expr) != "")
}

func hasCountOrForEach(c scope, m *config.Sighting) certainty {
	return certainIf(!hasInstance(c.Folder, m.Related), absent)
}

// appliesAfterRoot is related to the source of a module that a run applies, once another has applied the root module.
func appliesAfterRoot(s *site) answer {
	runs, run := s.testRuns(), s.top()
	follows := slices.ContainsFunc(syntax.Blocks(s.Body, "run"), func(other *hclsyntax.Block) bool {
		return other.TypeRange.Start.Byte < run.TypeRange.Start.Byte && testsRoot(other) && runs.applies(other)
	})
	return naming(s.text()).onlyIf(follows && runs.applies(run))
}

// sourceCreatesResource leaves out a module that only reads, since a test has nothing of it to destroy.
func sourceCreatesResource(c scope, m *config.Sighting) certainty {
	for _, module := range c.view.Modules {
		if module.Dir == filepath.Join(c.Dir, m.Related) {
			return c.createsResource(module.Folder)
		}
	}
	return absent
}
