package manyroots

import (
	"cmp"
	"path/filepath"
	"slices"

	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/rehearse/report"
)

type statusJSON struct {
	Roots []rowJSON `json:"roots"`
	// Moved counts the roots that OpenTofu runs today.
	Moved   int  `json:"moved"`
	Guessed bool `json:"guessed,omitempty"`
	// These say what the reports of -rehearsals may lack, and what no root got of them.
	RehearsalFaults   []string `json:"rehearsal_faults,omitempty"`
	SkippedFiles      []string `json:"skipped_files,omitempty"`
	RehearsalsLeftOut int      `json:"rehearsals_left_out,omitempty"`
}

type rowJSON struct {
	Dir              string            `json:"dir"`
	Today            project.TodayJSON `json:"today"`
	Release          string            `json:"release,omitempty"`
	Pin              *pinJSON          `json:"pin"`
	Verdict          Verdict           `json:"verdict"`
	Reason           string            `json:"reason,omitempty"`
	RunsOn           []string          `json:"runs_on"`
	TestsRunOn       []string          `json:"tests_run_on"`
	Supported        bool              `json:"supported"`
	UncheckedModules []string          `json:"unchecked_modules,omitempty"`
	ProvidersUnasked bool              `json:"providers_unasked,omitempty"`
	Findings         []finding.JSON    `json:"findings"`
	Rehearsals       []*report.Row     `json:"rehearsals,omitzero"`
}

type pinJSON struct {
	Text string `json:"text"`
	// File is the name of a variable if the pin is in one, and Line then 0.
	File string `json:"file"`
	Line int    `json:"line"`
}

func (s Status) json() statusJSON {
	document := statusJSON{Roots: []rowJSON{}, Moved: s.count((*Row).hasMoved), Guessed: s.Guessed}
	if r := s.rehearsals; r != nil {
		document.RehearsalFaults, document.SkippedFiles = slices.Concat(r.unread, r.faults), r.skipped
		document.RehearsalsLeftOut = len(s.ofOtherRoots) + len(s.ofOtherReleases)
	}
	for _, row := range s.Rows {
		entry := rowJSON{
			Dir: row.Dir, Today: row.Today.JSON(), Verdict: row.Verdict, Reason: row.Reason, Supported: row.Supported,
			UncheckedModules: row.UncheckedModules, ProvidersUnasked: row.providersUnasked,
			RunsOn: append([]string{}, row.RunsOn...), TestsRunOn: append([]string{}, row.TestsRunOn...),
			Findings: finding.ToJSON(row.Findings),
		}
		if s.rehearsals != nil {
			entry.Rehearsals = append([]*report.Row{}, row.rehearsals...)
		}
		if !row.Release.IsZero() {
			entry.Release = row.Release.String()
		}
		if pin := row.Pin; !pin.IsZero() {
			entry.Pin = &pinJSON{pin.Text, filepath.ToSlash(cmp.Or(pin.File, pin.Place)), pin.Line}
		}
		document.Roots = append(document.Roots, entry)
	}
	return document
}
