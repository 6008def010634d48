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
var typeWithDefault = &Rule{on: "variable.type", examine: func(c *cursor) answer {
	return naming("var." + syntax.Label(c.top())).onlyIf(givesDefault(c.expr))
}}

func givesDefault(typeExpr hclsyntax.Expression) bool {
	if call, isCall := syntax.Bare(typeExpr).(*hclsyntax.FunctionCallExpr); isCall {
		return call.Name == "optional" && len(call.Args) == 2 || slices.ContainsFunc(call.Args, givesDefault)
	}
	return slices.ContainsFunc(syntax.Items(typeExpr), func(item hclsyntax.ObjectConsItem) bool {
		return givesDefault(item.ValueExpr)
	})
}

func inAssertion(c *cursor) bool { return c.path() == "run.assert" }

// assertsOnRoot is related to what an assertion reads in the root module.
func assertsOnRoot(c *cursor) answer {
	return naming(c.match.Subject).onlyIf(inAssertion(c) && testsRoot(c.top()))
}

// assertsOnGivenVariable leaves out a variable that no test sets, since its default has the type's defaults already.
func assertsOnGivenVariable(c *cursor) answer {
	name, runs := strings.TrimPrefix(c.match.Subject, "var."), c.testRuns()
	return assertsOnRoot(c).onlyIf(runs.fileVariables[name] || runs.setByRootRun[name] > 0)
}

func typeHasDefault(sc scope, m config.Match) certainty {
	return certainIf(sc.view.hasClue(typeWithDefault, sc.Folder, m.Related), absent)
}

func assertsAfterApply(c *cursor) answer {
	return assertsOnRoot(c).onlyIf(c.testRuns().applies(c.top()))
}

// calleeIsNotInState reports whether a called module has no resource or data source of its own.
func calleeIsNotInState(sc scope, m config.Match) certainty {
	callee := sc.Callees[strings.TrimPrefix(m.Related, "module.")]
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

// appliesAfterRoot is related to the source of a module that a run applies, once another has applied the root module.
func appliesAfterRoot(c *cursor) answer {
	runs, run := c.testRuns(), c.top()
	follows := slices.ContainsFunc(syntax.Blocks(c.Body, "run"), func(other *hclsyntax.Block) bool {
		return other.TypeRange.Start.Byte < run.TypeRange.Start.Byte && testsRoot(other) && runs.applies(other)
	})
	return naming(c.text()).onlyIf(follows && runs.applies(run))
}

// sourceCreatesResource leaves out a module that only reads, since a test has nothing of it to destroy.
func sourceCreatesResource(sc scope, m config.Match) certainty {
	for _, module := range sc.view.Modules {
		if module.Dir == filepath.Join(sc.Dir, m.Related) {
			return sc.createsResource(module.Folder)
		}
	}
	return absent
}
