package pins

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// terraformVersionFile is where tfenv and tenv look for Terraform's version.
const terraformVersionFile = ".terraform-version"

// Declaration is a file that asks for a program. The zero value means that there is none.
type Declaration struct {
	File string
	// Version is zero unless the file names one release.
	Version release.Version
	// IsPersonal is set for a file in the home directory, which speaks for one machine and not for a team.
	IsPersonal bool
}

// IsShared reports whether there is a file, and everyone who has the repository has it.
func (d Declaration) IsShared() bool { return d.File != "" && !d.IsPersonal }

// DeclaredOpenTofu returns the pin file of dir, whatever a variable or the program's name says.
// A pin that cannot be read still counts, so that a typing mistake cannot hand the root to Terraform.
func (f *Finder) DeclaredOpenTofu(dir string, stacked Stacked) Declaration {
	return f.declared(dir, stacked, func(d *directory, start string) Declaration {
		here := f.pinsIn(d, start)
		if here.err == nil && here.pin.IsZero() {
			return Declaration{}
		}
		return Declaration{File: cmp.Or(here.pin.File, filepath.Join(d.path, VersionFile)), Version: here.pin.Exact}
	})
}

// DeclaredTerraform returns the nearest .terraform-version, or file of mise or asdf that names Terraform.
func (f *Finder) DeclaredTerraform(dir string, stacked Stacked) Declaration {
	return f.declared(dir, stacked, func(d *directory, start string) Declaration {
		settings := f.miseSettings(d, start)
		paths := slices.Concat(f.miseFiles(d, settings), f.toolVersionsFiles(d, settings))
		if d.has(terraformVersionFile) {
			paths = slices.Insert(paths, 0, filepath.Join(d.path, terraformVersionFile))
		}
		for _, path := range paths {
			if text, isNamed := f.terraformIn(path); isNamed {
				version, _ := release.Parse(text) // A range or a keyword names no one release.
				return Declaration{File: path, Version: version}
			}
		}
		return Declaration{}
	})
}

// declared asks each directory that could hold dir's pin, nearest first, until one has an answer.
func (f *Finder) declared(dir string, stacked Stacked, ask func(d *directory, start string) Declaration) Declaration {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.terragrunt.Getenv = f.Getenv

	working, _ := f.terragrunt.CopyAt(dir)
	start := cmp.Or(stacked.Stack, working.Unit, working.Outside, dir)
	for _, template := range stacked.Copied {
		if found := ask(f.at(template), start); found.File != "" {
			return found
		}
	}
	for d := range f.upward(start) {
		if found := ask(d, start); found.File != "" {
			found.IsPersonal = d.path != dir && f.isHome(d.path)
			return found
		}
	}
	return Declaration{}
}

// isHome reports whether dir is the user's home, and not also a checkout as it is in some containers.
func (f *Finder) isHome(dir string) bool {
	isHome := safefile.SameFile(dir, f.Getenv("HOME")) || safefile.SameFile(dir, f.Getenv("USERPROFILE"))
	return isHome && !safefile.IsRepositoryTop(dir)
}

// terraformIn returns the version of Terraform that a version manager's file asks for, as it is written there.
func (f *Finder) terraformIn(path string) (version string, isNamed bool) {
	if filepath.Ext(path) == ".toml" {
		for _, v := range f.tomlValues(path, "terraform") {
			isVersion := len(v.key) == 2 || len(v.key) == 3 && v.key[2] == "version"
			if isVersion && v.kind != tomlHeader && v.key[0] == "tools" && namesTerraform(v.key[1]) {
				return v.text, true
			}
		}
		return "", false
	}
	isOwnFile := filepath.Base(path) == terraformVersionFile
	d, err := f.read(path)
	if err != nil {
		return "", isOwnFile
	}
	for statement := range d.statements() {
		fields := strings.Fields(d.at(statement))
		if isOwnFile {
			return fields[0], true
		}
		if len(fields) > 1 && namesTerraform(fields[0]) {
			return fields[1], true
		}
	}
	return "", isOwnFile
}

// namesTerraform takes the tool's short name, and its long ones such as aqua:hashicorp/terraform.
func namesTerraform(tool string) bool {
	return tool[strings.LastIndexAny(tool, ":/")+1:] == "terraform"
}
