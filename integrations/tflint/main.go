// Command tflint-ruleset-tofuw offers tofuw's preflight rules to tflint.
// It is a module of its own, so that tofuw links none of the SDK.
package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/terraform-linters/tflint-plugin-sdk/hclext"
	"github.com/terraform-linters/tflint-plugin-sdk/plugin"
	"github.com/terraform-linters/tflint-plugin-sdk/tflint"

	"tofuw/internal/catalog"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/settings"
	"tofuw/preflight"
	"tofuw/resolve"
)

func main() {
	set := &ruleSet{BuiltinRuleSet: tflint.BuiltinRuleSet{Name: "tofuw", Version: "0.1.0"}}
	for _, id := range preflight.RuleIDs() {
		set.Rules = append(set.Rules, &rule{id: id, set: set})
	}
	plugin.Serve(&plugin.ServeOpts{RuleSet: set})
}

type ruleSet struct {
	tflint.BuiltinRuleSet
	settings struct {
		Version  string `hclext:"opentofu_version,optional"`
		Portable bool   `hclext:"portable,optional"`
	}

	once     sync.Once
	findings []finding.Finding
	err      error
}

func (s *ruleSet) ConfigSchema() *hclext.BodySchema { return hclext.ImpliedBodySchema(&s.settings) }

func (s *ruleSet) ApplyConfig(content *hclext.BodyContent) error {
	if diags := hclext.DecodeBody(content, nil, &s.settings); diags.HasErrors() {
		return diags
	}
	return nil
}

// check runs the preflight on the module in the working directory.
// Its paths are relative to where tflint was started, as tflint's own are.
func (s *ruleSet) check(runner tflint.Runner) ([]finding.Finding, error) {
	started, err := runner.GetOriginalwd()
	if err != nil {
		return nil, err
	}
	module, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Rel(started, module)
	if err != nil {
		return nil, err
	}
	if err := os.Chdir(started); err != nil {
		return nil, err
	}
	question := project.Question{Portable: s.settings.Portable}
	if s.settings.Version != "" {
		question.Version, err = resolve.ParsePin(s.settings.Version, "opentofu_version")
		if err != nil {
			return nil, err
		}
	}
	environment, err := settings.Read(os.Getenv)
	if err != nil {
		return nil, err
	}
	tree := project.NewTree(catalog.New(environment, catalog.Unobserved{}), dir, project.Environment{Variables: os.Environ()})
	root, err := tree.OpenDir(dir)
	if err != nil {
		return nil, err
	}
	decision := root.Check(question)
	if decision.Choice.Version.IsZero() {
		return nil, errors.New(decision.Findings[0].Title)
	}
	return decision.Findings, nil
}

// rule is one rule ID. It reports its share of the one check that the rule set makes.
type rule struct {
	tflint.DefaultRule
	id       string
	severity tflint.Severity
	set      *ruleSet
}

func (r *rule) Name() string              { return "tofuw_" + strings.ReplaceAll(r.id, "-", "_") }
func (r *rule) Enabled() bool             { return true }
func (r *rule) Severity() tflint.Severity { return r.severity }

func (r *rule) Check(runner tflint.Runner) error {
	// tofuw follows module calls itself.
	if path, err := runner.GetModulePath(); err != nil || !path.IsRoot() {
		return err
	}
	set := r.set
	set.once.Do(func() { set.findings, set.err = set.check(runner) })
	for _, f := range set.findings {
		if f.Rule != r.id || f.Place.Line == 0 {
			continue
		}
		reported := &rule{id: r.id, severity: tflint.WARNING}
		if f.Severity == finding.Error {
			reported.severity = tflint.ERROR
		}
		if err := runner.EmitIssue(reported, finding.Printable(f.Message()), rangeOf(f.Place)); err != nil {
			return err
		}
	}
	return set.err
}

// rangeOf adds the byte offsets by which tflint underlines.
func rangeOf(place finding.Place) hcl.Range {
	source, _ := os.ReadFile(place.File) // An unreadable file has nothing to underline.
	lines := bytes.SplitAfterN(source, []byte("\n"), place.Line)
	rest := lines[len(lines)-1]
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	position := func(column int) hcl.Pos {
		runes := bytes.Runes(line)
		return hcl.Pos{
			Line: place.Line, Column: column, Byte: len(source) - len(rest) + len(string(runes[:min(column-1, len(runes))])),
		}
	}
	return hcl.Range{Filename: place.File, Start: position(place.Column), End: position(place.Column + place.Length)}
}
