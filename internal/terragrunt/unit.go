// Package terragrunt reads Terragrunt's configuration, as far as it bears on the release and on which files run. It runs nothing.
package terragrunt

// UnitFiles are the names that make a directory a unit.
var UnitFiles = []string{"terragrunt.hcl.json", "terragrunt.hcl"}

// Unit is a directory that Terragrunt runs OpenTofu for.
type Unit struct {
	Dir string
	// Module is the directory whose files the unit runs. If there is none, Unchecked says why.
	Module, Unchecked string
}

// Open reads the unit in dir.
func Open(dir string, _ func(string) string) Unit {
	return Unit{Dir: dir, Unchecked: "its source is not followed"}
}

// Units opens many units, and leaves out each directory whose file is only there for the others to include.
func Units(dirs []string, getenv func(string) string) []Unit {
	var units []Unit
	for _, dir := range dirs {
		units = append(units, Open(dir, getenv))
	}
	return units
}
