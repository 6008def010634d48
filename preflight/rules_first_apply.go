package preflight

import (
	"cmp"
	"slices"
	"strings"

	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
)

// These setup rules are about the state of a root that leaves Terraform.
var (
	LegacyProviderInState = &Rule{ID: "state-legacy-provider", Effect: Setup,
		What: "This state has provider addresses from Terraform 0.12, which OpenTofu refuses: {}",
		Fix:  "Run tofu state replace-provider -- -/NAME NAMESPACE/NAME for each, or apply once with Terraform 0.13."}

	ValidationClosesWayBack = &Rule{ID: "state-validation-unreadable", Effect: Setup,
		What: "OpenTofu's first apply records variable validations in the state, which Terraform {} cannot read",
		Fix:  "Upgrade Terraform to 1.3.10, 1.4.7, 1.5.7 or later first, here and in each root that reads this state.",
		about: "The root has a variable validation, and Terraform 1.3.0 to 1.3.9, 1.4.0 to 1.4.6 or 1.5.0 to 1.5.6. " +
			"Those cannot read its state once OpenTofu has applied"}
	RemoteStateUnreadable = &Rule{ID: "remote-state-unreadable", Effect: Setup,
		What: "Terraform {} cannot read another root's state once OpenTofu has recorded a variable validation in it",
		Fix:  "Upgrade Terraform to 1.3.10, 1.4.7, 1.5.7 or later, or move this root before those that it reads.",
		about: "The root uses `terraform_remote_state` on Terraform 1.3.0 to 1.3.9, 1.4.0 to 1.4.6 or 1.5.0 to 1.5.6. " +
			"Those cannot read a state in which OpenTofu has recorded a variable validation"}
	S3Checksum = &Rule{ID: "backend-s3-checksum", Effect: Setup,
		What: "OpenTofu saves state with a checksum that Terraform before 1.6 did not send. " +
			"If {} refuses it, the first apply makes its changes and then cannot save them",
		Fix: "Add skip_s3_checksum = true to the backend as you switch, and run init -reconfigure. " +
			"Terraform before 1.6 refuses that argument.",
		about: "A root leaves Terraform before 1.6 with an s3 endpoint that is not AWS, which may refuse OpenTofu's checksums"}

	firstApplyRules = []*Rule{LegacyProviderInState, ValidationClosesWayBack, RemoteStateUnreadable, S3Checksum}
)

// Versions of Terraform, by what their own source shows.
const (
	failsOnValidationResults release.Spec = "1.3.0-1.3.9,1.4.0-1.4.6,1.5.0-1.5.6"
	sendsChecksums           release.Spec = "1.6+"
)

// TerraformUse is what a root's files show of the Terraform that runs it.
type TerraformUse struct {
	// Runs is set if Terraform is known to run the root. Otherwise only its version constraints can show that.
	Runs bool
	// Version is zero if no file gives it.
	Version release.Version
	// StaysPortable is set for a root that has state, and that is to stay usable with every Terraform that it admits.
	StaysPortable bool
	// SavedBackend reads what the last init saved.
	SavedBackend func() config.SavedBackend
}

// AfterFirstApply reports what breaks only once OpenTofu has written the state, so that no plan shows it.
func (a *Analysis) AfterFirstApply(use TerraformUse) []Observation {
	// Terraform reads the same files as the first OpenTofu.
	view := a.indexedView(a.config.For(release.First))
	modules := view.below(view.Root().Folder)
	admitted := terraform.admitted(modules)
	return slices.Concat(unreadableState(use, view, admitted), a.refusedChecksum(use, admitted))
}

func isOnlyBeforeOpenTofu(admitted release.Set) bool {
	return !admitted.Empty() && admitted.And(release.Since(release.First)).Empty()
}

// failingTerraform names the Terraform that cannot read validation results, and the patch to take first.
// Both are empty if the root's Terraform can read them, or nothing suggests otherwise.
func failingTerraform(use TerraformUse, admitted release.Set) (name, patch string) {
	v := use.Version
	name = v.String()
	if v.IsZero() {
		isDeclared := !slices.Equal(admitted, release.All())
		if !isOnlyBeforeOpenTofu(admitted) && (!use.StaysPortable || !isDeclared) {
			return "", ""
		}
		v, _ = admitted.And(failsOnValidationResults.Set()).Next(release.Version{})
		name = v.String() + ", which required_version admits,"
	}
	if !failsOnValidationResults.Contains(v) {
		return "", ""
	}
	fixed, _ := release.All().Without(failsOnValidationResults.Set()).Next(v)
	return name, fixed.String()
}

func unreadableState(use TerraformUse, view *indexedView, admitted release.Set) []Observation {
	name, patch := failingTerraform(use, admitted)
	if name == "" {
		return nil
	}
	var seen []Observation
	observe := func(rule *Rule, wanted func(config.Name) bool, fix string) {
		for _, module := range view.Modules {
			declaration, file := module.FirstDeclared(wanted)
			if file != nil && !module.ForTests {
				fix = strings.ReplaceAll(fix, "{}", module.Address+declaration.Text)
				seen = append(seen, Observation{
					Rule: rule, Severity: finding.Warning, Subject: name, Place: file.Whole(), Fix: fix,
					Ignores: file.Ignores,
				})
				return
			}
		}
	}
	observe(ValidationClosesWayBack, func(n config.Name) bool { return n.Traits.Has(config.Validated) },
		"Upgrade to Terraform "+patch+" first, here and in each root that reads this state. "+
			"Otherwise the validation of {} will stop you from going back to Terraform.")
	observe(RemoteStateUnreadable, func(n config.Name) bool { return strings.HasPrefix(n.Text, "data.terraform_remote_state.") },
		"Upgrade to Terraform "+patch+" first, or move this root before the one that {} reads.")
	return seen
}

func (a *Analysis) refusedChecksum(use TerraformUse, admitted release.Set) []Observation {
	backend := &a.config[0].Backend
	if backend.Type != "s3" {
		return nil
	}
	if _, isDecided := backend.Effective("skip_s3_checksum"); isDecided {
		return nil
	}
	host, place := a.s3Endpoint(backend)
	if host == "" || isAWS(host) || !sentNoChecksum(use, backend, admitted) {
		return nil
	}
	o := Observation{Rule: S3Checksum, Severity: finding.Warning, Subject: host, Place: place}
	if place.File == backend.Place.File {
		o.Ignores = backend.File.Ignores
	}
	return []Observation{o}
}

// s3Endpoint returns the host that the backend is pointed at, if any, and where that is said.
func (a *Analysis) s3Endpoint(backend *config.Backend) (host string, place finding.Place) {
	for _, name := range []string{"endpoints.s3", "endpoint"} {
		setting, isGiven := backend.Given(name)
		if !isGiven {
			setting, isGiven = backend.Effective(name)
		}
		if isGiven {
			return setting.Value, setting.Place
		}
	}
	endpoint := cmp.Or(a.getenv("AWS_ENDPOINT_URL_S3"), a.getenv("AWS_S3_ENDPOINT"), a.getenv("AWS_ENDPOINT_URL"))
	return config.HostOf(endpoint), backend.Place
}

func isAWS(host string) bool {
	domains := []string{"amazonaws.com", "amazonaws.com.cn", "amazonaws.eu", "api.aws", "c2s.ic.gov", "sc2s.sgov.gov"}
	return slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix(host, "."+domain) })
}

// sentNoChecksum reports whether the root's state has, as far as can be told, been saved by Terraform before 1.6.
func sentNoChecksum(use TerraformUse, backend *config.Backend, admitted release.Set) bool {
	if !use.Version.IsZero() {
		return !sendsChecksums.Contains(use.Version)
	}
	if saved := use.SavedBackend(); saved.Type == backend.Type {
		_, knewChecksums := saved.Config["skip_s3_checksum"] // An init saves every argument that it knows, set or not.
		return !knewChecksums
	}
	needsLater := slices.ContainsFunc(backend.Settings, func(setting config.Setting) bool {
		return slices.Contains([]string{"endpoints", "use_path_style", "skip_requesting_account_id", "use_lockfile"},
			setting.Name)
	})
	admitsEarlier := !admitted.Without(sendsChecksums.Set()).Empty()
	return isOnlyBeforeOpenTofu(admitted) || use.Runs && admitsEarlier && !needsLater
}
