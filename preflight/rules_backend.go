package preflight

import (
	"strconv"

	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
)

const backendArguments = "terraform.backend.* terraform.backend.workspaces.* terraform.cloud.* terraform.cloud.workspaces.*"

// backendRules is about the root module's effective backend.
var backendRules = []*Rule{
	{ID: "cloud-key-value-tags", on: "terraform.cloud.workspaces.tags", What: "key-value workspace tags",
		Accepts: release.Never, Terraform: "1.10+", Stage: Backend, traits: rootOnly, Fix: "Use a list of tags.",
		match: func(c *cursor) bool { return len(syntax.Items(c.expr)) > 0 }},
	{ID: "cloud-hostname", on: "terraform.cloud", What: "a cloud block without hostname", Accepts: release.Never,
		Terraform: release.Always, Stage: Backend, traits: rootOnly | unsafeFix,
		Fix: `Add hostname = "app.terraform.io", or set TF_CLOUD_HOSTNAME.`, edit: addHostname,
		when: func(sc scope, _ config.Match) certainty {
			_, given := sc.view.Backend.Given("hostname")
			return certainIf(!given && sc.getenv("TF_CLOUD_HOSTNAME") == "", absent)
		}},
	{ID: "unsupported-backend", on: "data[terraform_remote_state].backend", What: "reading state from the {} backend",
		Accepts: release.Never, Terraform: "0.12-1.2", Stage: Validate,
		Fix: "Move that state to another backend first.", examine: namesRemovedBackend},
	unsupportedBackend, removedBackend, backendArgument, backendArgumentRemoved, s3UseLockfile, s3Region, s3IgnoredKey,
	s3Credentials,
	remoteHostname, azureConflict, azureIgnoredEndpoint, azureIdentity, pgLocking,
}

// These rules see -backend-config too, so backendUses raises them.
var (
	unsupportedBackend = &Rule{ID: "unsupported-backend", What: "the oci backend", Accepts: release.Never,
		Terraform: "1.12+", Stage: Backend, Fix: ociFix}
	removedBackend = &Rule{ID: "backend-removed", What: "the {} backend", Stage: Backend, traits: tabled,
		Fix: "Move the state to another backend first, with the Terraform that runs this root."}

	backendArgument = &Rule{ID: "backend-argument", What: "the backend argument {}", Stage: Backend, traits: tabled,
		Fix: "Delete it, or use a release that has it."}
	backendArgumentRemoved = &Rule{ID: "backend-argument-removed", What: "the backend argument {}", Stage: Backend,
		traits: tabled, steers: eitherWay, Fix: "Delete it."}
	s3UseLockfile = &Rule{ID: "s3-use-lockfile", What: "the backend argument {}", Stage: Backend, traits: tabled,
		Fix: "Lock with dynamodb_table, or use a release that has it."}
	s3Region = &Rule{ID: "backend-s3-region", What: "the region {} in the s3 backend", Stage: Backend, traits: tabled,
		Fix: "Set skip_region_validation = true."}
	s3IgnoredKey = &Rule{ID: "backend-nested-argument-ignored", Effect: Differs, Accepts: release.Never,
		What: "OpenTofu silently ignores the s3 backend's {}", Fix: "Set it in the AWS profile, or delete it."}
	s3Credentials = &Rule{ID: "backend-s3-credentials", Effect: Changed, Accepts: "1.7+",
		What: "From 1.7, the s3 backend's {} takes precedence over the AWS_ credentials in the environment",
		Fix:  "Check which identity reaches the state."}

	remoteHostname = &Rule{ID: "backend-remote-hostname", What: "a remote backend without hostname",
		Accepts: release.Never, Terraform: release.Always, Stage: Backend, Fix: `Add hostname = "app.terraform.io".`}

	azureConflict = &Rule{ID: "backend-azurerm-environment-and-host",
		What: "environment together with metadata_host in the azurerm backend", Accepts: "1.6-1.10",
		Terraform: release.Always, Stage: Backend, Fix: "Keep one of them."}
	azureIgnoredEndpoint = &Rule{ID: "backend-azurerm-ignored-endpoint", Effect: Differs, Accepts: "1.6-1.10",
		What: "OpenTofu {release} ignores the azurerm backend's {}, and may reach another endpoint or identity",
		Fix:  "Use metadata_host, then run init -reconfigure (not -migrate-state)."}
	azureIdentity = &Rule{ID: "backend-azurerm-msi-client", Effect: Changed, Accepts: "1.6-1.10,1.11.5+",
		What: "1.11.0 to 1.11.4 ignore client_id under use_msi, and other releases honour it",
		Fix:  "Check which identity reaches the state."}

	pgLocking = &Rule{ID: "backend-pg-locking", Effect: Changed, Accepts: "1.10+", traits: unprompted,
		steers: toSameSide, cause: "the pg backend, whose locks change at 1.10",
		What: "The pg backend's locking changed in 1.10. Older and newer releases ignore each other's locks, and can lose state",
		Fix:  "Move everyone who shares this database at once, and pin the release."}
)

func (sc scope) backendUses() {
	backend := &sc.view.Backend
	raise := func(rule *Rule, subject string, place finding.Place, sure bool) {
		u := use{rule: rule, subject: subject, place: place, refusedAt: Backend, certain: sure}
		if place.File == backend.Place.File {
			u.file = backend.File
		} else {
			u.fromFlag = true
		}
		sc.add(u)
	}
	ifGiven := func(rule *Rule, names ...string) {
		for _, name := range names {
			if setting, given := backend.Given(name); given {
				raise(rule, name, setting.Place, setting.Known)
			}
		}
	}
	for _, setting := range backend.Settings {
		for _, rule := range []*Rule{backendArgument, backendArgumentRemoved, s3UseLockfile} {
			raise(rule, backend.Type+" "+setting.Name, setting.Place, true)
		}
	}

	raise(removedBackend, backend.Type, backend.Place, true)

	switch backend.Type {
	case "oci":
		raise(unsupportedBackend, "", backend.Place, true)
	case "pg":
		raise(pgLocking, "", backend.Place, true)
	case "remote":
		if _, given := backend.Effective("hostname"); !given {
			// Without an organization, the block is plainly waiting for -backend-config.
			_, complete := backend.Given("organization")
			raise(remoteHostname, "", backend.Place, complete && !backend.Partial)
		}
	case "s3":
		region, _ := backend.Given("region")
		if _, listed := s3Region.support(region.Value); listed {
			skip, skipGiven := backend.Effective("skip_region_validation")
			if effective, _ := backend.Effective("region"); !isTrue(skip) {
				raise(s3Region, region.Value, region.Place,
					effective.Value == region.Value && !backend.Partial && (!skipGiven || skip.Known))
			}
		}
		ifGiven(s3IgnoredKey, "assume_role.source_identity", "endpoints.sso")
		if sc.getenv("AWS_ACCESS_KEY_ID") != "" {
			ifGiven(s3Credentials, "profile", "shared_credentials_file", "shared_credentials_files", "shared_config_files")
		}
	case "azurerm":
		if host, given := backend.Given("metadata_host"); given && host.Known {
			ifGiven(azureConflict, "environment")
		}
		ifGiven(azureIgnoredEndpoint, "endpoint", "msi_endpoint")
		for _, variable := range []string{"ARM_ENDPOINT", "ARM_MSI_ENDPOINT"} {
			if sc.getenv(variable) != "" {
				raise(azureIgnoredEndpoint, variable, backend.Place, true)
			}
		}
		if msi, _ := backend.Given("use_msi"); isTrue(msi) {
			ifGiven(azureIdentity, "client_id")
		}
	}
}

func namesRemovedBackend(c *cursor) answer {
	_, isRemoved := removedBackend.support(c.text())
	return naming(c.text()).onlyIf(isRemoved)
}

func isTrue(setting config.Setting) bool {
	value, _ := strconv.ParseBool(setting.Value)
	return value
}
