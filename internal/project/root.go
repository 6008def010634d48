// Package project opens a root module and decides about it: which release runs, and what the user should be told.
// Every command of tofuw, and the tflint plugin, gets its answers here. The package prints nothing.
//
// A Root and a Decision never change. What is costly is read on first use, and after an init the root is opened again.
package project

import (
	"path/filepath"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/environ"
	"tofuw/internal/pins"
	"tofuw/internal/planfile"
	"tofuw/internal/release"
	"tofuw/internal/state"
	"tofuw/lockfile"
	"tofuw/preflight"
	"tofuw/resolve"
)

// Root is a root module, and everything beside it that bears on one call.
type Root struct {
	// Dir holds the lock file, and is where the search for a pin starts. For a Terragrunt unit, Call.Dir may be another.
	Dir  string
	Call *cmdline.Call
	Pins pins.Found
	// PinFault is set if the pin in force cannot be read.
	PinFault error
	// IsUnit is set for a Terragrunt unit that was opened as one.
	IsUnit bool

	tree    *Tree
	request config.Request
	stacked pins.Stacked
	plan    planfile.Plan
	// lastInit is the version of the last init, as it was when the root was opened.
	// stayOn is the release that a choice keeps if it can, and is usually the same.
	lastInit, stayOn      release.Version
	upgrade, noPreference bool

	config   func() config.Config
	analysis func() *preflight.Analysis
	lock     func() lockfile.File
	today    func() Today
	// stateFiles has the local state files that exist, of every workspace. Each view can have its own backend.
	stateFiles func() map[*config.View][]string
}

// Pinned returns the root as it would be under another pin. It is not for the root of a forwarded command.
// A pin that asks for the newest release ignores the version of the last init.
func (r *Root) Pinned(pin resolve.Pin) *Root {
	other := *r
	other.Pins.Pin, other.Pins.Losers, other.PinFault = pin, nil, nil
	other.upgrade = r.upgrade || pin.Wish == resolve.Newest
	return &other
}

// WithoutPreference returns a root whose choice is not steered by required_version in .tf files.
// That constraint still rules out the releases that would enforce it and fail.
func (r *Root) WithoutPreference() *Root {
	other := *r
	other.noPreference = true
	return &other
}

// Pin is the pin in force, or else Terragrunt's constraint, which then stands in for one.
func (r *Root) Pin() resolve.Pin {
	if r.Pins.Pin.IsZero() {
		return r.Pins.Narrowing
	}
	return r.Pins.Pin
}

// HoldsNothing reports whether the root has neither a module file nor a test.
func (r *Root) HoldsNothing() bool { return r.config().Empty() && len(r.config()[0].Tests) == 0 }

// Name is the root's directory as reports spell it.
func (r *Root) Name() string { return filepath.ToSlash(r.Dir) }

// Analysis is every construct of the configuration that depends on the release.
func (r *Root) Analysis() *preflight.Analysis { return r.analysis() }

// View is the configuration as one release reads it.
func (r *Root) View(v release.Version) *config.View { return r.config().For(v) }

// Config is the configuration as each release reads it. Terraform reads what the oldest releases do.
func (r *Root) Config() config.Config { return r.config() }

// Variables is the environment variables that the root was opened with.
func (r *Root) Variables() environ.Variables { return r.tree.env.Variables }

// Workspace is the workspace that the root's call will use.
func (r *Root) Workspace() string { return state.Workspace(r.Call, r.tree.getenv) }

// Lock is the root's lock file.
func (r *Root) Lock() lockfile.File { return r.lock() }

// DataDir is OpenTofu's data directory, whether or not it exists.
func (r *Root) DataDir() string { return r.request.DataDir }
