package project

import (
	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/safefile"
	"tofuw/internal/settings"
	"tofuw/lockfile"
)

// Writes is the changes on disk that go with a ruling. This package writes nothing.
// The caller does, once nothing has stopped the command.
type Writes struct {
	// Notes are tofuw's files in the data directory, in the order in which to write them.
	Notes []Note
	// Copies is set if the lock file needs copied entries while the command runs.
	Copies *lockfile.CopyRequest
}

// Handover is the final decision before OpenTofu starts. If it stops the command, only its Ruling is set.
type Handover struct {
	Ruling
	Writes Writes
	Args   []string
	// AsChild is set if tofuw has to wait for the command, and then call Aftermath.
	AsChild bool

	decision Decision
	// backend and entries are the saved backend and the lock file as the child finds them.
	// The entries matter only if some are Terraform's.
	backend config.SavedBackend
	entries lockfile.Entries
}

// Handover runs the state check, which may download and run OpenTofu 1.12.
// So call it only once the chosen release is installed.
func (d Decision) Handover() Handover {
	r := d.Root
	ruling, clean := d.checkState()
	if ruling.Stop != nil {
		return Handover{Ruling: ruling}
	}
	args, onDestroy := d.arguments()
	if onDestroy.Stop != nil {
		return Handover{Ruling: onDestroy}
	}
	ruling.Notices = onDestroy.Notices
	h := Handover{Ruling: ruling, Args: args, decision: d, AsChild: d.isInit() || r.Call.Command == cmdline.ProvidersLock}
	h.Writes.Notes = d.notesBefore(clean)
	if r.CopiesLockedVersions() && r.lock().NamesTerraform {
		h.Writes.Copies = &lockfile.CopyRequest{Dir: r.Dir, Usage: d.Usage()}
	}
	if h.AsChild && r.lock().NamesTerraform {
		h.entries = r.lockEntries()
	}
	if d.isInit() {
		h.backend = config.ReadSavedBackend(r.request.DataDir)
	}
	return h
}

// adopts reports whether to save this release as the version of the last init, in a directory that was initialised
// without tofuw. The first command that uses the backend does so, unless it will fail until init is run again.
func (d Decision) adopts() bool {
	r := d.Root
	return r.lastInit.IsZero() && r.Call.UsesBackend() && !r.Call.Garbled && (r.isInitialised() || d.needsNoInit()) &&
		len(d.savedBackend()) == 0 && len(d.providersNeedingInit()) == 0
}

func (r *Root) isInitialised() bool { return safefile.IsDir(r.request.DataDir) }

// needsNoInit reports whether a command is about to write state in a directory for which init would leave no trace.
func (d Decision) needsNoInit() bool {
	if !d.Root.Call.WritesState() || d.Choice.Exact() || d.Root.config().Empty() {
		return false
	}
	view, usage := d.Root.View(d.Choice.Version), d.Usage()
	return view.Backend.Type == "" && len(view.Modules) == 1 && !usage.Partial && len(usage.Short)+len(usage.Spelled) == 0
}

// initialisesNothing reports whether init will find an empty directory, and so succeed without looking at the lock file.
func (r *Root) initialisesNothing() bool {
	return r.Call.Command == cmdline.Init && r.Call.File("from-module") == "" && r.HoldsNothing()
}

// CopiesLockedVersions reports whether tofuw adds the missing copied entries to the lock file for this call.
func (r *Root) CopiesLockedVersions() bool {
	s := r.tree.Catalog.Settings
	return r.Call.RewritesLockFile() && !r.initialisesNothing() &&
		s.Preflight != settings.Off && !s.Disabled(settings.LockCarry)
}
