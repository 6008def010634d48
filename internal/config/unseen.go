package config

import (
	"path/filepath"
	"slices"

	"tofuw/internal/finding"
)

// Unseen is a part of a configuration that was not read in full. A verdict covers only the rest.
type Unseen struct {
	Part  Part
	Cause Cause
	// Name is the call's address or the file's name. Detail completes the cause, if there is more to say.
	Name, Detail string
	Place        finding.Place
}

// Part is what kind of thing was not seen.
type Part uint8

// The parts.
const (
	CalledModule Part = iota
	// UnitModule is the module that a Terragrunt unit runs.
	UnitModule
	GeneratedFile
	FileOnDisk
	// CurrentCode is what a remote source has now. It could not be fetched, so an earlier copy was read.
	CurrentCode
)

// Cause is why a part of a configuration was not seen.
type Cause uint8

// The causes.
const (
	NotFetched Cause = iota
	FetchFailed
	NotInRegistry
	NoDirectory
	SourceUnknown
	ContentsUnknown
	Endless
	// VariableUnset is generated code that depends on an environment variable which is not set.
	VariableUnset
	// UnitUnknown is a unit whose own configuration does not lead to a module.
	UnitUnknown
	Unreadable
)

// IsPartial reports whether anything was not seen, which may add to whatever was.
func (v *View) IsPartial() bool { return len(v.Unseen) > 0 }

// Lacks reports whether a part of that kind was not seen.
func (v *View) Lacks(part Part) bool {
	return slices.ContainsFunc(v.Unseen, func(unseen Unseen) bool { return unseen.Part == part })
}

// UnseenModules lists the addresses of the module calls whose files were not found.
func (v *View) UnseenModules() (addresses []string) {
	for _, unseen := range v.Unseen {
		if unseen.Part == CalledModule && unseen.Cause != Endless { // Every module of a cycle has been read once.
			addresses = append(addresses, unseen.Name)
		}
	}
	return addresses
}

// noteUnreadable adds the module and test files that could not be read in full.
func (v *View) noteUnreadable() {
	for _, file := range v.Files() {
		if file.Fault.Text != "" && !file.IsGenerated() {
			v.Unseen = append(v.Unseen, Unseen{
				Part: FileOnDisk, Cause: Unreadable, Name: filepath.ToSlash(file.Path),
				Detail: file.Fault.Text, Place: file.At(file.Fault.Span),
			})
		}
	}
}
