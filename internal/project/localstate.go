package project

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/internal/state"
	"tofuw/preflight"
)

// readState reads a state file, or standard input. One that does not exist is empty.
func (r *Root) readState(path string) (state.Summary, error) {
	// A file that is redirected to standard input can be read without moving its position.
	if path == stdin {
		input := r.tree.env.Stdin
		info, err := input.Stat()
		position, seekErr := input.Seek(0, io.SeekCurrent)
		if err == nil && seekErr == nil && info.Mode().IsRegular() && runtime.GOOS != "windows" {
			return state.Read(io.NewSectionReader(input, position, info.Size()))
		}
	}
	if cmdline.ReadsOnce(path) {
		return state.Summary{}, fmt.Errorf("%s can be read only once", path)
	}
	summary, err := state.ReadFile(r.tree.memory.Table(), path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return summary, err
}

// statePath is the local state file, or "" if the state is elsewhere.
func (r *Root) statePath(v release.Version) string {
	return state.LocalPath(r.Call, &r.View(v).Backend, r.tree.getenv)
}

// localState is what that file holds, as far as it can be read directly.
func (r *Root) localState(v release.Version) (summary state.Summary) {
	if path := r.statePath(v); path != "" {
		summary, _ = r.readState(path)
	}
	return summary
}

// stateFaults is what a release would do wrong with local state files: ignore skip_destroy, or fail to parse them.
func (r *Root) stateFaults(v release.Version, paths ...string) (seen []preflight.Observation) {
	for _, path := range paths {
		summary, _ := r.readState(path) // The state check deals with a file that cannot be read directly.
		if len(summary.SkipDestroy) > 0 && !release.Forgets.Contains(v) && !r.disabled(preflight.SkipDestroyInState) {
			seen = append(seen, stateFault(preflight.SkipDestroyInState, finding.WholeFile(path), summary.SkipDestroy))
		}
		if len(summary.Ephemerals) > 0 && !release.ParsesEphemeralChecks.Contains(v) && !r.disabled(preflight.StateUnparsable) {
			seen = append(seen, stateFault(preflight.StateUnparsable, finding.WholeFile(path), summary.Ephemerals))
		}
	}
	return seen
}

func stateFault(rule *preflight.Rule, place finding.Place, addresses []string) preflight.Observation {
	return preflight.Observation{
		Rule: rule, Severity: finding.Error, Place: place, Subject: finding.Abridged(sortedSet(addresses), 10),
	}
}

// workspaceFaults is stateFaults for the workspace of the root's call.
// State can be large, so it is read only for a release that can have any.
func (r *Root) workspaceFaults(v release.Version) []preflight.Observation {
	if release.Forgets.Contains(v) {
		return nil
	}
	if path := r.statePath(v); path != "" {
		return r.stateFaults(v, path)
	}
	return nil
}

// everyWorkspaceFaults is the same for all workspaces, which share the root's pin.
func (r *Root) everyWorkspaceFaults(v release.Version) []preflight.Observation {
	if release.Forgets.Contains(v) {
		return nil
	}
	return r.stateFaults(v, r.stateFiles()[r.View(v)]...)
}

func (r *Root) findStateFiles() map[*config.View][]string {
	isMissing := func(path string) bool { return !safefile.Exists(path) }
	files := map[*config.View][]string{}
	for _, view := range r.Config() {
		files[view] = slices.DeleteFunc(state.LocalPaths(r.Call, &view.Backend), isMissing)
	}
	return files
}

// unparsableState is for a command that will certainly parse the workspace's state.
func (d Decision) unparsableState() []preflight.Observation {
	r, v := d.Root, d.Choice.Version
	if release.ParsesEphemeralChecks.Contains(v) || !r.Call.ParsesState() || r.initialisesNothing() {
		return nil
	}
	seen := slices.DeleteFunc(r.workspaceFaults(v), func(o preflight.Observation) bool {
		return o.Rule != preflight.StateUnparsable
	})
	// These flags can lead init to another file. And the backend block may be in a file that tofuw could not read.
	elsewhere := r.View(v).Backend.Type != "" && r.Call.Has("backend", "backend-config", "reconfigure")
	if len(seen) == 0 || elsewhere || !config.ReadSavedBackend(r.request.DataDir).Local() {
		return nil
	}
	return seen
}
