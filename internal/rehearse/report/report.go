// Package report is the outcome of a rehearsal, as it is printed and as status reads it back.
// It holds no value from a plan.
package report

import "tofuw/internal/rehearse/compare"

// Verdict is the answer for one root in one environment.
type Verdict string

// The verdicts.
const (
	// Same means that the next plan after the switch will be the one that the old program would have made.
	Same Verdict = "same"
	// Differs means that both programs can plan, and the plans differ.
	Differs Verdict = "differs"
	// Fails means that only the new program cannot plan.
	Fails Verdict = "fails"
	// Unchecked means that nothing was proved.
	Unchecked Verdict = "unchecked"
)

// WorstFirst is the verdicts in the order in which they need a person.
var WorstFirst = []Verdict{Fails, Differs, Unchecked, Same}

// Row is the rehearsal of one root in one environment.
type Row struct {
	Dir string `json:"dir"`
	// From and To name the programs, as in "OpenTofu 1.12.6". Either is empty if it was not found.
	From    string  `json:"from"`
	To      string  `json:"to"`
	Verdict Verdict `json:"verdict"`
	// Reason says why a root fails or is unchecked.
	Reason string `json:"reason,omitempty"`
	// Notes has what bears on the verdict without deciding it,
	// such as a module that the new program gets at another version.
	Notes []string `json:"notes,omitempty"`
	Coverage
	compare.Comparison
}

// Coverage says which environment was planned, as far as the rehearsal got.
type Coverage struct {
	Workspace string `json:"workspace"`
	// State is the backend, and its key or path.
	State string `json:"state"`
	// Resources counts the instances in the state. It is nil if the state was not read.
	Resources       *int     `json:"resources"`
	OtherWorkspaces []string `json:"other_workspaces"`
	// VariableFiles is the values of -var-file.
	VariableFiles []string `json:"var_files,omitempty"`
}

// Report is the outcome of a rehearsal.
type Report struct {
	Roots []Row `json:"roots"`
	// Faults has a sentence for each thing that may have left an environment out, such as a command of -run that failed.
	Faults []string `json:"faults,omitempty"`
	// NotInBase is the roots that were left out because the -base checkout lacks them.
	// They are named because a root that was only renamed does have state.
	NotInBase []string `json:"not_in_base,omitempty"`
	// SameProgram is the roots that were left out for having one program on both sides, which proves nothing.
	SameProgram []string `json:"same_program,omitempty"`
	// StartedIn is the directory that the roots are named from, as a path in the git checkout. It is empty outside one.
	StartedIn string `json:"started_in,omitempty"`
}

func (r Report) count(verdict Verdict) (n int) {
	for _, row := range r.Roots {
		if row.Verdict == verdict {
			n++
		}
	}
	return n
}

// ExitCode is 1 if any root differs or fails, else 2 if anything went unchecked, else 0.
// It is 2 as well if there is no row because no root would have changed its program.
func (r Report) ExitCode() int {
	switch {
	case r.count(Differs)+r.count(Fails) > 0:
		return 1
	case r.count(Same) < len(r.Roots) || len(r.Faults) > 0 || len(r.Roots) == 0 && len(r.SameProgram) > 0:
		return 2
	}
	return 0
}
