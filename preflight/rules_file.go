package preflight

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/resolve"
)

// fileRules is about version constraints, and about files and variables that a release ignores.
var fileRules = []*Rule{
	requiredVersion, tofuRequiredVersion, languageConstraint, tofuFile, onlyTofuFiles, tofuTestFile, testDirectoryValues,
	queryFile, stacksFile, encryptionEnvironment,
}

var (
	requiredVersion = &Rule{ID: "required-version", What: "an unmet required_version in a .tf file",
		Accepts: release.IgnoresTerraformVersion, Stage: CoreVersion, traits: constraint, cause: "{}",
		Fix: "Use one of those releases, or state OpenTofu's version in a .tofu file of the same name."}
	tofuRequiredVersion = &Rule{ID: "tofu-file-required-version", What: "an unmet required_version in a .tofu file",
		Accepts: release.Never, Stage: CoreVersion, traits: constraint, cause: "{}",
		Fix: "Use a release that meets it, or change it."}
	languageConstraint = &Rule{ID: "language-constraint", What: "an unmet compatible_with in a language block",
		Accepts: release.Never, Stage: Load, traits: constraint, cause: "{}",
		Fix: "Use a release that meets it, or change it."}

	tofuFile = &Rule{ID: "tofu-file", Effect: Differs, Accepts: release.ReadsTofuFiles, traits: danger,
		steers: toReaders, cause: "a .tofu file",
		What: "OpenTofu {release} skips this file, and would destroy any resource that only it declares",
		Fix:  "Use 1.8 or later."}
	onlyTofuFiles = &Rule{ID: "tofu-file", What: "a root module that has only .tofu files",
		Accepts: release.ReadsTofuFiles, Stage: Plan}
	tofuTestFile = &Rule{ID: "tofutest-file", Effect: Differs, Accepts: release.ReadsTofuFiles,
		What: "OpenTofu {release} skips this file, so test passes without running it", Fix: "Use 1.8 or later."}
	testDirectoryValues = &Rule{ID: "test-directory-tfvars", Effect: Differs, Accepts: "1.7+",
		What: "OpenTofu {release} does not read variables from the test directory",
		Fix:  "Pass the file with -var-file, or use 1.7 or later."}
	queryFile = &Rule{ID: "query-file", Effect: Differs, Accepts: release.Never,
		What: "OpenTofu ignores query files", Fix: "Run the query with Terraform, or delete the file."}
	stacksFile = &Rule{ID: "stacks-file", Effect: Differs, Accepts: release.Never,
		What: "OpenTofu ignores Stacks files", Fix: "Run each component as a root module."}
	encryptionEnvironment = &Rule{ID: "encryption-environment", Effect: Differs, Accepts: "1.7+", traits: danger,
		What: "OpenTofu {release} ignores TF_ENCRYPTION, and writes state in plain text", Fix: "Use 1.7 or later."}
)

func (sc scope) constraintUses() {
	recent := release.IgnoresTerraformVersion.Set()
	for _, requirement := range sc.Requirements() {
		rule, subject := requiredVersion, "required_version "
		if requirement.Language {
			rule, subject = languageConstraint, "compatible_with "
		} else if requirement.File.Tofu {
			rule = tofuRequiredVersion
		}
		accepts := release.All().Without(requirement.Enforcers.Without(requirement.Allowed))
		refusing := sc.view.ReadBy.Without(accepts).And(release.Since(release.First))
		if refusing.Empty() {
			continue
		}
		subject += strconv.Quote(requirement.Text)
		if requirement.Invalid != "" {
			subject = "this constraint: " + requirement.Invalid
		}
		u := use{
			rule: rule, subject: subject, place: requirement.Place(), file: requirement.File, accepts: accepts, certain: true,
		}
		u.binding = requirement.ForOpenTofu()
		// From 1.12 the check is part of loading, which more commands do.
		u.refusedAt, u.readers = sc.shifted(CoreVersion), refusing.Without(recent)
		if !u.readers.Empty() {
			sc.collect(u)
		}
		u.refusedAt, u.readers = sc.shifted(Load), refusing.And(recent)
		if !u.readers.Empty() {
			sc.collect(u)
		}
	}
}

// preferences is the root's required_version in .tf files, unless the root also says which OpenTofu it wants.
func (a *Analysis) preferences() []resolve.Need {
	requirements := a.config[0].Root().Requirements()
	if slices.ContainsFunc(requirements, config.Requirement.ForOpenTofu) || a.disabled(requiredVersion) {
		return nil
	}
	var needs []resolve.Need
	for _, requirement := range requirements {
		if requirement.Text != "" {
			needs = append(needs, resolve.Need{
				Strength: resolve.Preference, Allowed: requirement.Allowed, Place: requirement.Place().String(),
				What: "required_version " + strconv.Quote(requirement.Text),
			})
		}
	}
	return needs
}

func (sc scope) skippedFileUses() {
	for _, file := range sc.Skipped {
		sc.add(use{rule: tofuFile, place: file.Whole(), file: file, certain: true, harmless: !file.Substantial})
	}
	if sc.Role == config.Root && len(sc.Files) == 0 && len(sc.Skipped) > 0 {
		sc.add(use{rule: onlyTofuFiles, place: sc.Skipped[0].Whole(), refusedAt: Plan, certain: true})
	}
}

func (sc scope) rootFileUses() {
	raise := func(rule *Rule, place finding.Place) { sc.add(use{rule: rule, place: place, certain: true}) }
	for _, file := range sc.view.SkippedTests {
		sc.add(use{rule: tofuTestFile, place: file.Whole(), file: file, certain: true})
	}
	for _, name := range sc.FileNames() {
		stem, native := strings.CutSuffix(name, ".hcl")
		if !native {
			stem = strings.TrimSuffix(name, ".json")
		}
		switch extension := filepath.Ext(stem); {
		case stem == name || stem == extension:
		case extension == ".tfquery":
			raise(queryFile, sc.PlaceOf(name))
		case extension == ".tfcomponent", extension == ".tfdeploy", extension == ".tfstack":
			raise(stacksFile, sc.PlaceOf(name))
		}
	}
	if tests := sc.view.TestFolder; tests.Dir != sc.Dir && len(sc.view.Tests) > 0 {
		for _, name := range cmdline.AutomaticAmong(tests.FileNames()) {
			raise(testDirectoryValues, tests.PlaceOf(name))
		}
	}
	if settings := sc.getenv("TF_ENCRYPTION"); strings.TrimSpace(settings) != "" {
		environment := finding.Place{File: "TF_ENCRYPTION"}
		sc.add(use{rule: encryptionEnvironment, place: environment, certain: true})
		if encryptsPlans(settings) {
			sc.add(use{rule: encryptedPlan, place: environment, certain: true})
		}
	}
}
