package preflight

import (
	"slices"
	"strings"

	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
)

// Setup is the effect of the rules about the lock file, state, pins and the data directory. The scanner does not
// read those, so the package that does reports the rule with an Observation. What is a whole sentence.
const Setup = Advisory + 1

// The setup rules. Those that share an ID differ in what is about to happen, and so in their advice.
var (
	LockedVersionDropped = lockRule(
		"Run tofuw migrate, or init through tofuw, to copy the locked version. Then commit the lock file.")
	LockedVersionCopied = lockRule(
		"tofuw is copying the locked version to registry.opentofu.org. Commit the lock file afterwards.")
	LockedVersionUpgraded = lockRule("This init drops the locked version, and may upgrade the provider.")
	LockedVersionRivalled = lockRule(
		"OpenTofu has an entry of its own for another version, and will use that. To keep this version, delete that entry.")
	LockedVersionReadOnly = &Rule{ID: "lock-file-terraform-registry-readonly", Effect: Setup, What: lockedVersionText,
		Fix: "Run init once without -lockfile=readonly, and commit the lock file."}

	CopiedEntryFailed = &Rule{ID: "lock-file-carried-pin", Effect: Setup,
		What: "A locked version that was copied from Terraform's entry may be the cause: {}",
		Fix: "After an error about a checksum, run tofu providers lock. " +
			"If the version is not available, run tofu init -upgrade.",
		about: "`init` failed, and did not install a provider whose locked version was copied from Terraform's entry"}
	PlatformsLost = &Rule{ID: "lock-file-platforms", Effect: Setup,
		What: "The lock file now has h1 hashes for fewer platforms than Terraform had locked, " +
			"since OpenTofu has builds of its own: {}",
		Fix: "Run tofu providers lock, with -platform for each of your platforms."}
	InitMissing = &Rule{ID: "initialised-by-terraform", Effect: Setup,
		What: "Terraform initialised this directory, so OpenTofu's own providers are not installed: {}",
		Fix:  "Run tofu init, or terragrunt init."}
	StateNamesTerraform = &Rule{ID: "state-terraform-registry", Effect: Setup,
		What: "The state still names Terraform's registry, so show on OpenTofu {release} cannot load the schemas: {}",
		Fix:  "The first apply fixes that, as does tofu apply -refresh-only."}
	StateUnparsable = &Rule{ID: "state-ephemeral", Effect: Setup,
		What: "OpenTofu {release} cannot parse this state, which has the result of an ephemeral block's condition: {}",
		Fix: "Delete that block, and run TOFUW_VERSION=1.12 tofu apply -refresh-only once in that workspace. " +
			"Or stay on 1.11 or later."}

	SkipDestroyInState = &Rule{ID: "skip-destroy", Effect: Setup,
		What: "OpenTofu {release} ignores skip_destroy, " +
			"so it would delete or stop protecting resources that have destroy = false in the state: {}",
		Fix: "Use 1.12 or later. Or stop managing those resources first, with TOFUW_VERSION=1.12 tofu state rm ADDRESS."}
	StateUnchecked = &Rule{ID: "skip-destroy", Effect: Setup,
		What: "The state was not checked for skip_destroy, which OpenTofu {release} ignores: {}",
		Fix:  "If nobody has ever set destroy = false on this state, TOFUW_DISABLE=skip-destroy turns the check off."}
	EncryptionVariableIgnored = &Rule{ID: "encryption-environment", Effect: Setup,
		What: "OpenTofu {release} ignores TF_ENCRYPTION, and would write state and plans in plain text",
		Fix:  "Use 1.7 or later."}
	EncryptionFileSkipped = &Rule{ID: "encryption-tofu-file", Effect: Setup,
		What: "OpenTofu {release} skips the .tofu file that sets up encryption, and would write state and plans in plain text",
		Fix:  "Use 1.8 or later."}

	SavedBackendUnreadable = &Rule{ID: "saved-backend", Effect: Setup,
		What: "Terraform or a later release set up this directory's backend, " +
			"and saved an argument that OpenTofu {release} lacks ({}). " +
			"OpenTofu will report that the backend has changed",
		Fix: "Run tofu init -reconfigure, with the same -backend-config flags as before. That copies no state."}
	ProviderMirrorHost = &Rule{ID: "provider-mirror-host", Effect: Setup,
		What:  "The provider directory {} only under registry.terraform.io, where OpenTofu does not look",
		Fix:   "Run tofu providers mirror on that directory, or copy its registry.terraform.io folder to registry.opentofu.org.",
		about: "A provider directory has a provider only under registry.terraform.io, where OpenTofu does not look"}

	WrongEngine = &Rule{ID: "wrong-engine", Effect: Setup,
		What: "This project names a Terraform version, but OpenTofu {release} is about to run",
		Fix:  "If that is right, run tofuw pin."}
	PinIgnored = &Rule{ID: "pin-disagrees", Effect: Setup,
		What: "This pin is ignored: {}", Fix: "Make the two agree, or delete one."}
	PinUnfollowed = &Rule{ID: "pin-unfollowed", Effect: Setup, What: "{}", Fix: "Pin the release in .opentofu-version.",
		about: "A pin or a Terragrunt constraint could not be worked out"}
	PinNotAllowed = &Rule{ID: "pin-not-allowed", Effect: Setup, What: "{}",
		Fix:   "Move the pin to a release that TOFUW_REQUIRE allows, with tofuw pin.",
		about: "A pin names a release that `TOFUW_REQUIRE` does not allow"}
	ReleaseGuessed = &Rule{ID: "release-guessed", Effect: Setup,
		What: "The release index is not downloaded, so OpenTofu {release} is a guess. init may choose another version",
		Fix:  "Pin a version, or run tofuw list once to fetch the index."}
	UnitRefuses = &Rule{ID: "terragrunt-constraint-unmet", Effect: Setup,
		What:  "Terragrunt will refuse OpenTofu {release}, which does not meet its constraint {}",
		Fix:   "Change the constraint, or pin a release that meets it.",
		about: "A Terragrunt unit's release does not meet its `terraform_version_constraint`"}
)

const lockedVersionText = "{} is locked under registry.terraform.io, which OpenTofu does not use"

func lockRule(fix string) *Rule {
	return &Rule{ID: "lock-file-terraform-registry", Effect: Setup, What: lockedVersionText, Fix: fix}
}

var setupRules = []*Rule{
	LockedVersionDropped, LockedVersionCopied, LockedVersionUpgraded, LockedVersionRivalled, LockedVersionReadOnly,
	CopiedEntryFailed, PlatformsLost,
	InitMissing, StateNamesTerraform, StateUnparsable, SkipDestroyInState, StateUnchecked, EncryptionVariableIgnored,
	EncryptionFileSkipped, SavedBackendUnreadable, ProviderMirrorHost,
	WrongEngine, PinIgnored, PinUnfollowed, PinNotAllowed, ReleaseGuessed, UnitRefuses, UnitAdmitsNoRelease,
}

// Observation is something that a setup rule reports.
type Observation struct {
	Rule     *Rule
	Severity finding.Severity
	Subject  string
	Place    finding.Place
	// Fix replaces the rule's, where the caller has more exact advice.
	Fix string
	// Ignores is the tofuw:ignore comments of the file that Place is in.
	Ignores []config.Ignore
}

// Report turns observations into findings. A disabled rule gives none, and a tofuw:ignore comment silences a warning.
func Report(observations []Observation, v release.Version, disabled []string) []finding.Finding {
	var findings []finding.Finding
	for _, o := range observations {
		file := config.File{Facts: config.Facts{Ignores: o.Ignores}}
		if slices.Contains(disabled, o.Rule.ID) || o.Severity != finding.Error && file.Ignored(o.Rule.ID, o.Place.Line) {
			continue
		}
		f := finding.Finding{Rule: o.Rule.ID, Severity: o.Severity, Place: o.Place, Subject: o.Subject, Brief: true,
			Fix: o.Fix}
		f.Title = strings.NewReplacer("{release}", v.String(), "{}", o.Subject).Replace(o.Rule.What)
		if f.Fix == "" {
			f.Fix = o.Rule.Fix
		}
		if strings.Contains(o.Rule.What, "{release}") {
			f.Release = v.String()
		}
		findings = append(findings, f)
	}
	return findings
}

// EncryptionBlocks finds the blocks that encrypt the root module's state or plans, as one view reads it.
func EncryptionBlocks(view *config.View) (places []finding.Place) {
	for _, file := range view.Root().Files {
		for match := range file.Matches(func(row int) bool { return Rules[row].ID == "encryption-block" }) {
			places = append(places, file.At(match.Span))
		}
	}
	return places
}

// LacksBackendArgument reports whether a release has no such argument for a backend.
// The keys of an object are named "name.key".
func LacksBackendArgument(v release.Version, backend, name string) bool {
	if backend == "s3" && (name == "assume_role.source_identity" || name == "endpoints.sso") {
		return true // In a block, OpenTofu drops these two. In a saved backend it refuses them.
	}
	return slices.ContainsFunc([]*Rule{backendArgument, backendArgumentRemoved, s3UseLockfile}, func(rule *Rule) bool {
		support, listed := rule.support(backend + " " + name)
		return listed && !support.Accepts.Contains(v)
	})
}

// Describe says what a rule is about in general, for formats that list the rules apart from the findings.
func Describe(id string) (help finding.RuleHelp) {
	general := strings.NewReplacer(", here {}", "", " ({})", "", ": {}", "", "{}", "…", "OpenTofu {release}",
		"the release", "{release}", "the release")
	for _, rule := range slices.Concat(Rules, bugRules(id)) {
		if rule.ID != id {
			continue
		}
		what := general.Replace(rule.What)
		switch {
		case rule.Effect == Refused:
			what = "Some releases refuse " + what
		case what == "…":
			what = strings.ReplaceAll(id, "-", " ")
		}
		help.About = append(help.About, strings.ToUpper(what[:1])+what[1:]+".")
		if rule.Fix != "" {
			help.Fixes = append(help.Fixes, general.Replace(rule.Fix))
		}
	}
	help.About, help.Fixes = slices.Compact(help.About), slices.Compact(help.Fixes)
	return help
}
