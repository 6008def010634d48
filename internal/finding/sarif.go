package finding

import (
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
		Level   string `json:"level"`
		Message struct {
			Text string `json:"text"`
		} `json:"message"`
	}
	sarifRule struct {
		ID string `json:"id"`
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
	// In a SARIF message, braces are placeholders and brackets are links.
	literal := strings.NewReplacer("{", "{{", "}", "}}", "[", `\[`, "]", `\]`)
	for _, f := range r.Findings {
		notice := sarifNotice{Level: f.Severity.String()}
		notice.Message.Text = literal.Replace(Printable(f.Message()))
		// Code scanning refuses a whole upload over one result that has no file.
		if f.Place.Line == 0 {
			invocation.Notifications = append(invocation.Notifications, notice)
			continue
		}
		index := slices.Index(rules, sarifRule{f.Rule})
		if index < 0 {
			index, rules = len(rules), append(rules, sarifRule{f.Rule})
		}
		var location sarifLocation
		location.Physical.Artifact.URI = fileURI(r.fromTop(f.Place.File))
		location.Physical.Region = sarifRegion{f.Place.Line, f.Place.Column, f.Place.Column + f.Place.Length}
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
