package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// These two files are in OpenTofu's data directory. Writing them is best effort, since it may be read-only.
const (
	// lastInitFile holds the version of the last init, and a line end.
	lastInitFile = "tofuw-release"
	// checkedFile exists once OpenTofu 1.12 or later has run here, unless lastInitFile already shows that.
	// Its lines are the workspaces in which the state check has found no skip_destroy since.
	checkedFile = "tofuw-checked"
)

// readLastInit returns the version of the last init. It is zero if the file is damaged or names no OpenTofu version.
func readLastInit(dataDir string) release.Version {
	const longest = 64
	text, _ := safefile.Read(filepath.Join(dataDir, lastInitFile), longest)
	v, err := release.Parse(strings.TrimSpace(string(text)))
	if err != nil || !release.Since(release.First).Contains(v) {
		return release.Version{}
	}
	return v
}

// Note is the new text of one of those files.
type Note struct{ Path, Text string }

// Write makes the data directory if it has to.
func (n Note) Write() error {
	if err := os.MkdirAll(filepath.Dir(n.Path), 0o777); err != nil {
		return err
	}
	return safefile.Write(n.Path, []byte(n.Text))
}

func (r *Root) note(name string, lines ...string) Note {
	return Note{filepath.Join(r.request.DataDir, name), strings.Join(append(lines, ""), "\n")}
}

func (r *Root) checkedWorkspaces() (workspaces []string, exists bool) {
	text, err := safefile.Read(filepath.Join(r.request.DataDir, checkedFile), 1<<20)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }), err == nil
}

// mayHaveSkipDestroy reports whether the directory has run 1.12 or later since the state check last passed in the workspace.
func (r *Root) mayHaveSkipDestroy(workspace string) bool {
	checked, exists := r.checkedWorkspaces()
	return (exists || release.Forgets.Contains(r.lastInit)) && !slices.Contains(checked, workspace)
}

// notesBefore is what later runs must know of a command that is about to run.
// clean is set if the state check passed in the workspace.
func (d Decision) notesBefore(clean bool) (notes []Note) {
	r, v := d.Root, d.Choice.Version
	lastInit, adopts := r.lastInit, d.adopts()
	if adopts {
		lastInit, notes = v, []Note{r.note(lastInitFile, v.String())}
	}
	switch {
	case clean && r.mayHaveSkipDestroy(r.Workspace()):
		checked, _ := r.checkedWorkspaces()
		notes = append(notes, r.note(checkedFile, append(checked, r.Workspace())...))
	case r.Call.WritesState() && release.Forgets.Contains(v) && r.isInitialised():
		checked, exists := r.checkedWorkspaces()
		if len(checked) > 0 || !exists && !release.Forgets.Contains(lastInit) {
			notes = append(notes, r.note(checkedFile))
		}
	}
	return notes
}

// notesAfterInit saves the version of a successful init. If init has moved to another backend, it also forgets
// which workspaces passed the state check, since that was another state.
func (d Decision) notesAfterInit(succeeded, moved bool) (notes []Note) {
	r, v := d.Root, d.Choice.Version
	checked, exists := r.checkedWorkspaces()
	writesSkipDestroy := release.Forgets.Contains(v)
	lastInitStopsShowingIt := succeeded && !exists && release.Forgets.Contains(r.lastInit) && !writesSkipDestroy
	if lastInitStopsShowingIt || len(checked) > 0 && (moved || succeeded && writesSkipDestroy) {
		notes = append(notes, r.note(checkedFile))
	}
	if succeeded && r.lastInit != v {
		notes = append(notes, r.note(lastInitFile, v.String()))
	}
	return notes
}
