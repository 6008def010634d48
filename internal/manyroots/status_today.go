package manyroots

import (
	"fmt"

	"tofuw/internal/finding"
)

// This file has the summary's sentences on how far a migration has come.

func (s Status) countOnTerraform() int {
	return s.count(func(r *Row) bool { return r.Today.StaysOnTerraform() })
}

func (s Status) countUnknown() int {
	return s.count(func(r *Row) bool { return r.Today.Program == "" })
}

// progress counts the roots by the program that runs them today.
func (s Status) progress() string {
	moving := s.count(func(r *Row) bool { return r.Today.Moving() })
	label := "On OpenTofu" // The team may never have used Terraform.
	if moving > 0 || s.countOnTerraform() > 0 {
		label = "Moved to OpenTofu"
	}
	text := fmt.Sprintf("%s: %d of %s.", label, s.count((*Row).hasMoved), finding.Plural(len(s.Rows), "root"))
	if moving > 0 {
		text += fmt.Sprintf(" Pinned, but last run by Terraform: %d.", moving)
	}
	if n := s.countOnTerraform(); n > 0 {
		text += fmt.Sprintf(" On Terraform: %d, which tofuw migrate moves.", n)
	}
	if n := s.countUnknown(); n > 0 {
		text += fmt.Sprintf(" Program unknown: %d.", n)
	}
	return text
}

// pinAdvice is for the roots that have no pin and are not Terraform's. It is empty if there is none.
func (s Status) pinAdvice() string {
	n := s.count(func(r *Row) bool { return r.Pin.IsZero() && !r.Release.IsZero() && !r.Today.StaysOnTerraform() })
	if n == 0 {
		return ""
	}
	text := "No pin: " + finding.Plural(n, "root") + ". Run tofuw pin -recursive, so that every machine runs the same version."
	isOpenTofusTeam := s.count((*Row).hasMoved) > 0 && s.countOnTerraform() == 0
	if s.countUnknown() > 0 && !isOpenTofusTeam {
		text += " Where Terraform runs a root, use tofuw migrate."
	}
	return text
}
