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
	// Most roots have no local state, and need no more looking at.
	path := r.tellingState(r.Call, &r.View(release.First).Backend)
	if path == "" {
		return release.Version{}
	}
	written := r.stateSign(path, lockfile.UsageOf(r.View(release.First)), r.lastInit)
	if written.program == Terraform || !r.tree.Catalog.IsRelease(written.version) || r.Today().Program == Terraform {
		return release.Version{}
	}
	return written.version
}
