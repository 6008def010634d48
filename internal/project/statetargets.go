package project

import (
	"os"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/state"
)

// stateTargets is the state that a command will read and write back.
type stateTargets struct {
	// files can be read directly, unless they are encrypted. current is the one among them that state pull would print.
	files   []string
	current string
	// pulled is set if only OpenTofu can get at the state, and everyWorkspace if the command copies them all.
	pulled, everyWorkspace bool
	// backend is where it is pulled from. foreign is set if that is a saved plan's, and not the directory's.
	backend config.SavedBackend
	foreign bool
}

func (s stateTargets) none() bool { return len(s.files) == 0 && !s.pulled }

// includeOwn reports whether the state of the directory's own workspace is among them.
func (s stateTargets) includeOwn() bool { return s.pulled && !s.foreign || s.current != "" }

func (d Decision) rewrittenState() stateTargets {
	r, call := d.Root, d.Root.Call
	if d.isInit() {
		return r.copiedState(r.View(d.Choice.Version))
	}
	if !call.WritesState() {
		return stateTargets{}
	}
	s := stateTargets{backend: config.ReadSavedBackend(r.request.DataDir)}
	path := r.statePath(d.Choice.Version)
	// A saved plan is applied to the backend that it was made with, whatever init has set up since.
	if kind, settings := r.plan.Backend(); kind != "" {
		planned := config.SavedBackend{Type: kind, Config: settings}
		s.backend, s.foreign = planned, !state.SameBackend(planned, s.backend)
		path = state.SavedPath(call, planned, r.tree.getenv)
	}
	named := call.File("state")
	// The state commands take -state whatever the backend. The others take it only with the local one.
	direct := call.Command == cmdline.WorkspaceNew || strings.HasPrefix(string(call.Command), "state ")
	// What init saved counts too, in case the backend block is in a file that tofuw could not read.
	switch {
	case named != "" && direct:
		s.files = []string{named}
	case path == "" || !s.backend.Local():
		s.pulled = true
	case named != "":
		s.files = []string{named}
	case s.foreign:
		s.files = []string{path}
	default:
		s.files, s.current = []string{path}, path
	}
	switch {
	case call.Command == cmdline.StateMove && call.File("state-out") != "":
		s.files = append(s.files, call.File("state-out"))
	case call.Command == cmdline.StatePush && slices.Equal(call.Operands, []string{"-"}):
		s.files = append(s.files, stdin)
	case call.Command == cmdline.StatePush && call.FileOperand() != "":
		s.files = append(s.files, call.FileOperand())
	}
	return s
}

// stdin stands for standard input among the files.
const stdin = "/dev/stdin"

// InitCopiesState reports whether the root's call, an init, may copy state to another backend and erase it where it was.
func (r *Root) InitCopiesState(view *config.View) bool { return !r.copiedState(view).none() }

// copiedState is the state that an init may copy to another backend.
func (r *Root) copiedState(view *config.View) stateTargets {
	call := r.Call
	if call.Is("backend", false) {
		return stateTargets{}
	}
	backend, saved := view.Backend, config.ReadSavedBackend(r.request.DataDir)
	migrates := call.Is("migrate-state", true) || call.Is("force-copy", true) ||
		backend.Type == config.Cloud && saved.Type != config.Cloud
	var files []string
	switch {
	case saved.Type == "" || call.Is("reconfigure", true):
		// A new backend is offered the local state, with no flag needed.
		files = state.Moving(call.Dir, config.SavedBackend{}, &backend)
	case !migrates:
	case !saved.Local():
		return stateTargets{pulled: true, everyWorkspace: true, backend: saved}
	default:
		files = state.Moving(call.Dir, saved, &backend)
	}
	files = slices.DeleteFunc(files, func(file string) bool {
		info, err := os.Stat(file)
		return err != nil || info.Size() == 0
	})
	return stateTargets{files: files}
}
