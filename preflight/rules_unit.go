package preflight

// UnitAdmitsNoRelease is a setup rule. Such a constraint usually holds the number of the Terraform that ran the unit.
var UnitAdmitsNoRelease = &Rule{ID: "terragrunt-constraint-unmeetable", Effect: Setup,
	What: "No OpenTofu release meets Terragrunt's constraint {}",
	Fix: `If that is Terraform's number, write a constraint that both programs meet, such as ">= 1.5". ` +
		"If the release is new, run tofuw list once.",
	about: "No OpenTofu release meets a Terragrunt unit's `terraform_version_constraint`"}
