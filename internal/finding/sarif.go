package finding

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// The part of SARIF 2.1.0 that a report needs.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Invocations [1]sarifInvocation `json:"invocations"`
		ColumnKind  string             `json:"columnKind"`
		Results     []sarifResult      `json:"results"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifNotice `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotice struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifRule struct {
		ID    string    `json:"id"`
		Short sarifText `json:"shortDescription"`
		Full  sarifText `json:"fullDescription"`
		Help  sarifText `json:"help"`
	}
	sarifResult struct {
		RuleID    string `json:"ruleId"`
		RuleIndex int    `json:"ruleIndex"`
		sarifNotice
		Locations []sarifLocation `json:"locations"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region sarifRegion `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifRegion struct {
		StartLine   int `json:"startLine"`
		StartColumn int `json:"startColumn"`
		EndColumn   int `json:"endColumn"`
	}
)

func (r *Report) sarif() sarifLog {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	run.Tool.Driver.Name = "tofuw"
	rules := []sarifRule{}
	invocation := &run.Invocations[0]
	invocation.Successful = !r.Incomplete()
	for _, f := range r.notInBaseline() {
		notice := sarifNotice{Level: f.Severity.String()}
		notice.Message.Text = sarifLiteral(r.message(&f))
		// Code scanning refuses a whole upload over one result that has no file.
		at := f.anchor()
		if at.Line == 0 {
			invocation.Notifications = append(invocation.Notifications, notice)
			continue
		}
		index := slices.IndexFunc(rules, func(rule sarifRule) bool { return rule.ID == f.Rule })
		if index < 0 {
			index = len(rules)
			rules = append(rules, r.sarifRule(f.Rule))
		}
		var location sarifLocation
		location.Physical.Artifact.URI = fileURI(r.fromTop(at.File))
		location.Physical.Region = sarifRegion{at.Line, at.Column, at.Column + at.Length}
		result := sarifResult{RuleID: f.Rule, RuleIndex: index, sarifNotice: notice, Locations: []sarifLocation{location}}
		run.Results = append(run.Results, result)
	}
	run.Tool.Driver.Rules = rules
	return sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}
}

func fileURI(path string) string {
	if filepath.IsAbs(path) {
		return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(path, "/")}).String()
	}
	return (&url.URL{Path: path}).String()
}

// sarifLiteral escapes what SARIF would take for a placeholder or a link.
func sarifLiteral(text string) string {
	return strings.NewReplacer("{", "{{", "}", "}}", "[", `\[`, "]", `\]`).Replace(Printable(text))
}

// sarifRule has the three texts that code scanning requires, each within its limit of 1,024 characters.
func (r *Report) sarifRule(id string) sarifRule {
	help := RuleHelp{About: []string{id}}
	if r.Describe != nil {
		help = r.Describe(id)
	}
	text := func(sentences ...string) sarifText {
		return sarifText{sarifLiteral(fmt.Sprintf("%.900s", strings.Join(sentences, " ")))}
	}
	more := "Run tofuw preflight for the releases that accept it. To silence a warning, put # tofuw:ignore " + id + " above it."
	return sarifRule{ID: id, Short: text(help.About[0]), Full: text(help.About...), Help: text(append(help.Fixes, more)...)}
}
