package preflight

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
)

// Portable checks against newestTerraform. It also warns of what is newer than commonTerraform, which many still run.
var (
	newestTerraform = release.Version{Major: 1, Minor: 17}
	commonTerraform = release.Version{Major: 1, Minor: 15, Patch: 5}
)

// Portable reports what Terraform refuses in the files that it reads, and each module whose
// version constraint admits a version of either tool that cannot run it.
func (a *Analysis) Portable() []finding.Finding {
	// Terraform reads the same files as the first OpenTofu.
	view := a.indexedView(a.config.For(release.First))
	admitted := terraform.admitted(view.below(view.Root().Folder))
	findings := append(a.lowFloors(terraform, view), a.lowFloors(openTofu, a.indexedView(a.config[0]))...)
	for _, u := range a.uses {
		if !u.isRefusedConstruct() || !u.readers.Contains(release.First) || u.terraform.Contains(commonTerraform) {
			continue
		}
		what := u.fill(u.rule.What, "")
		f := finding.Finding{
			Rule: u.rule.ID, Severity: finding.Warning, Place: u.place, Release: finding.Terraform,
			Subject: u.subject + " on Terraform", Title: "Terraform does not support " + what,
			Fix: "Keep it in a .tofu file, beside a .tf file of the same name that does without.",
		}
		switch {
		case u.terraform.Contains(newestTerraform) && admitted.Without(u.terraform.Set()).Empty():
			continue
		case u.terraform.Contains(newestTerraform):
			since, _ := u.terraform.Set().Next(commonTerraform)
			before := release.Version{Major: since.Major, Minor: since.Minor - 1}
			f.Title = "Terraform " + before.MinorVersion() + " does not support " + what + ", though " +
				since.MinorVersion() + " does"
			f.Fix = `Declare required_version = ">= ` + since.MinorVersion() + `", or keep it in a .tofu file.`
		case u.certain:
			f.Severity = finding.Error
		}
		if fix := cmp.Or(u.fix, u.rule.Fix); u.rule.Accepts == release.Always || u.accepts.Empty() && fix != "" {
			f.Fix = fix
		}
		if u.downloaded() {
			f.Fix = downloadedFix + "."
		}
		if f.Severity == finding.Error || !u.ignored() {
			findings = append(findings, f)
		}
	}
	return findings
}

// tool is Terraform or OpenTofu. A version number means something else to each.
type tool string

const (
	terraform tool = "Terraform"
	openTofu  tool = "OpenTofu"
)

// checkers returns the tool's versions that enforce a constraint.
func (t tool) checkers(requirement config.Requirement) release.Set {
	switch {
	case t == openTofu:
		return requirement.Enforcers
	case requirement.ForOpenTofu() || !requirement.Enforcers.Contains(release.First):
		return nil
	}
	return release.All()
}

// admitted returns the tool's versions that meet every constraint of the modules.
func (t tool) admitted(modules map[*config.Module]bool) release.Set {
	admitted := release.All()
	for module := range modules {
		for _, requirement := range module.Requirements() {
			admitted = admitted.Without(t.checkers(requirement).Without(requirement.Allowed))
		}
	}
	return admitted
}

// feature is a construct that came with some version of a tool.
type feature struct {
	module      *config.Module
	since       release.Version
	place, what string
}

// features lists what the users of the view's modules need of the tool, newest first.
func (a *Analysis) features(t tool, view *indexedView) []feature {
	var features []feature
	add := func(module *config.Module, accepts release.Set, place, what string) {
		if since, exists := accepts.Next(release.Version{}); exists {
			features = append(features, feature{module, since, place, what})
		}
	}
	for _, u := range a.uses {
		if !u.isRefusedConstruct() || !u.certain || !u.affectsUsers() || u.fromFlag || u.rule.steers == nowhere {
			continue
		}
		accepts := u.accepts
		if t == terraform {
			accepts = u.terraform.Set()
		}
		add(u.module, accepts, u.place.String(), u.fill(u.rule.What, ""))
	}
	if t == terraform {
		for _, row := range earlyFeatures {
			for _, c := range view.cluesOf(row) {
				if c.file.Kind != config.TestFile && c.Condition.Reach == config.Evaluated {
					add(c.module, row.Terraform.Set(), c.file.At(c.Span).String(), strings.ReplaceAll(row.What, "{}", c.Subject))
				}
			}
		}
		for _, module := range view.Modules {
			// These resources are found by their names. A generated file can hold too many for the scanner to list each.
			for name := range module.Names() {
				if strings.HasPrefix(name.Text, "terraform_data.") {
					add(module, hasTerraformData.Set(), name.Text, "the terraform_data resource type")
					break
				}
			}
		}
	}
	slices.SortStableFunc(features, func(a, b feature) int { return release.Compare(b.since, a.since) })
	return features
}

// lowFloors reports each of the author's modules that, with all that it calls, needs a later version than it admits.
func (a *Analysis) lowFloors(t tool, view *indexedView) []finding.Finding {
	if a.disabled(lowFloor) {
		return nil
	}
	var findings []finding.Finding
	features := a.features(t, view)
	for _, module := range view.Modules {
		declared := slices.DeleteFunc(module.Requirements(), func(r config.Requirement) bool {
			return r.Text == "" || t.checkers(r).Empty()
		})
		if module.ForTests || module.Downloaded || len(declared) == 0 {
			continue
		}
		modules := view.below(module.Folder)
		admitted := t.admitted(modules)
		if t == openTofu {
			admitted = admitted.And(view.ReadBy).And(release.Since(release.First))
		}
		floor, exists := admitted.Next(release.Version{})
		newest := slices.IndexFunc(features, func(f feature) bool { return modules[f.module] })
		requirement := declared[max(slices.IndexFunc(declared, config.Requirement.ForOpenTofu), 0)]
		if exists && newest >= 0 && release.Compare(floor, features[newest].since) < 0 &&
			!requirement.File.Ignored(lowFloor.ID, requirement.Span.Line) {
			findings = append(findings, t.lowFloor(requirement, features[newest]))
		}
	}
	return findings
}

func (t tool) lowFloor(requirement config.Requirement, needed feature) finding.Finding {
	since := strings.TrimSuffix(needed.since.String(), ".0")
	raised := strconv.Quote(">= " + since)
	fix := "Raise it to " + raised + "."
	if t == openTofu && !requirement.ForOpenTofu() {
		fix = "Raise it to " + raised + ", or declare that for OpenTofu alone in a .tofu file of the same name."
	}
	return finding.Finding{
		Rule: lowFloor.ID, Severity: finding.Warning, Place: requirement.Place(), Subject: string(t), Fix: fix,
		Title:  "This module declares " + requirement.Text + ", but needs " + string(t) + " " + since + " for " + needed.place,
		Detail: "That is the first version with " + needed.what + ".",
	}
}
