package project

import (
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/lockfile"
)

// lastRelease is the OpenTofu release that has really run the root, by its last init or else by its local state.
func (r *Root) lastRelease() release.Version {
	if !r.record.IsZero() {
		return r.record
	}
	// Most roots have no local state, and need no more looking at.
	path := r.statePath(release.First)
	if !safefile.IsFile(path) {
		return release.Version{}
	}
	written := r.stateSign(path, lockfile.UsageOf(r.View(release.First)))
	if written.program == Terraform || !r.tree.Catalog.IsRelease(written.version) || r.Today().Program == Terraform {
		return release.Version{}
	}
	return written.version
}

// String is for people, as in "Terraform 1.5.7, by the lock file (.terraform.lock.hcl)".
func (t Today) String() string {
	if t.Program == "" {
		return "unknown"
	}
	text := map[Program]string{Terraform: "Terraform", OpenTofu: "OpenTofu"}[t.Program]
	if !t.Version.IsZero() {
		text += " " + t.Version.String()
	}
	text += ", by " + string(t.Evidence) + " (" + t.File + ")"
	if t.Moving() {
		text += "; its pin moves it to OpenTofu at the next init"
	}
	return text
}
