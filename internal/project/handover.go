package project

import (
	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/safefile"
	"tofuw/internal/settings"
	"tofuw/lockfile"
)

// Writes is the changes on disk that go with a ruling. This package makes none: the driver does, once nothing has stopped the command.
type Writes struct {
	// Notes are tofuw's files in the data directory, in the order in which to write them.
	Notes []Note
	// Copies is set if the lock file is to hold its missing twins while the command runs.
	Copies *lockfile.CopyRequest
}

// Handover is the last word before OpenTofu starts. One that stops the command has nothing but its ruling.
type Handover struct {
	Ruling
	Writes Writes
	Args   []string
	// AsChild is set if work follows the command, which Aftermath gives.
	AsChild bool

	decision Decision
	// backend and entries are the saved backend and the lock file as the child finds them. The entries matter only if some are Terraform's.
	backend config.SavedBackend
	entries lockfile.Entries
}

// Handover runs the state check, which may download and run OpenTofu 1.12. So call it only once the chosen release is installed.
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

// adopts reports whether the release becomes that of a directory which was initialised without tofuw.
// It is the first release that reaches the backend, unless that one cannot.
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

// CopiesLockedVersions reports whether the root's call gets the twins that its lock file lacks.
func (r *Root) CopiesLockedVersions() bool {
	s := r.tree.Catalog.Settings
	return r.Call.RewritesLockFile() && !r.initialisesNothing() && s.Preflight != settings.Off && !s.Disabled(settings.LockCarry)
}
