package project

import (
	"tofuw/internal/release"
	"tofuw/lockfile"
)

// lastRelease is the OpenTofu release that has really run the root, by its last init or else by its local state.
func (r *Root) lastRelease() release.Version {
	if !r.lastInit.IsZero() {
		return r.lastInit
	}
	view := r.Config()[0] // It has the .tofu files, where the backend may be.
	// Most roots have no local state, and need no more looking at.
	path := r.tellingState(r.Call, &view.Backend)
	if path == "" {
		return release.Version{}
	}
	written := r.stateSign(path, lockfile.UsageOf(view), r.lastInit)
	if written.program == Terraform || !r.tree.Catalog.IsRelease(written.version) || r.Today().Program == Terraform {
		return release.Version{}
	}
	return written.version
}
