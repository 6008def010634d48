package finding

import (
	"path/filepath"
	"slices"
)

// wording is the version of the findings' messages. Raise it in a release that rewords any,
// so that a baseline from before still matches. Reports before 0.4.0 have none.
const wording = 2

type jsonReport struct {
	Roots         []Root            `json:"roots"`
	MinorVersions []MinorVersionRow `json:"lines,omitempty"`
	Findings      []JSON            `json:"findings"`
	Errors        int               `json:"errors"`
	Warnings      int               `json:"warnings"`
	// Unchecked and Unchanged count roots.
	Unchecked int `json:"unchecked"`
	Unchanged int `json:"unchanged,omitempty"`
	Wording   int `json:"wording"`
}

// JSON is a finding as every JSON document has it.
type JSON struct {
	Rule     string   `json:"rule"`
	Severity string   `json:"severity"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
	Column   int      `json:"column,omitempty"`
	Release  string   `json:"release,omitempty"`
	Message  string   `json:"message"`
	Detail   string   `json:"detail,omitempty"`
	Accepts  string   `json:"accepted_by,omitempty"`
	Fix      string   `json:"fix,omitempty"`
	Fixable  string   `json:"fixable,omitempty"`
	Module   Module   `json:"module,omitzero"`
	Roots    []string `json:"roots,omitempty"`
	Releases []string `json:"releases,omitempty"`
	Known    bool     `json:"in_baseline,omitempty"`
}

// ToJSON converts findings. The result is never nil, so that none is written as [].
func ToJSON(findings []Finding) []JSON {
	entries := make([]JSON, len(findings))
	for i, f := range findings {
		entry := JSON{
			Rule: f.Rule, Severity: f.Severity.String(), Release: f.Release, Module: f.Module, Known: f.Known,
			File: filepath.ToSlash(f.Place.File), Line: f.Place.Line, Column: f.Place.Column,
			Message: f.Title, Detail: f.Detail, Accepts: f.Accepts, Fix: f.Fix,
		}
		if len(f.Edits) > 0 {
			entry.Fixable = "safe"
			if f.Unsafe {
				entry.Fixable = "unsafe"
			}
		}
		for _, root := range f.Roots {
			entry.Roots = append(entry.Roots, root.Dir)
			if root.Release != "" && !slices.Contains(entry.Releases, root.Release) {
				entry.Releases = append(entry.Releases, root.Release)
			}
		}
		entry.Roots = slices.Compact(entry.Roots)
		entries[i] = entry
	}
	return entries
}

func (r *Report) json() jsonReport {
	return jsonReport{
		Roots: append([]Root{}, r.Roots...), MinorVersions: r.MinorVersions, Findings: ToJSON(r.Findings),
		Errors: Count(r.Findings, Error), Warnings: Count(r.Findings, Warning),
		Unchecked: r.countRoots(isUnchecked), Unchanged: r.Unchanged, Wording: wording,
	}
}
