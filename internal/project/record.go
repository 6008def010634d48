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
	// recordFile holds the directory's release, and a line end.
	recordFile = "tofuw-release"
	// checkedFile exists once a release that marks resources as kept has run here, unless the record shows as much.
	// Its lines are the workspaces in which the guard has found no mark since.
	checkedFile = "tofuw-checked"
)

// readRecord returns the directory's release. A damaged or foreign record gives none.
func readRecord(dataDir string) release.Version {
	const longest = 64
	text, _ := safefile.Read(filepath.Join(dataDir, recordFile), longest)
	v, err := release.Parse(strings.TrimSpace(string(text)))
	if err != nil || !release.Since(release.First).Contains(v) {
		return release.Version{}
	}
	return v
}

// writeRecord makes v the directory's release.
func (r *Root) writeRecord(v release.Version) {
	if r.record == v {
		return
	}
	if _, exists := r.checkedWorkspaces(); !exists && release.Forgets.Contains(r.record) && !release.Forgets.Contains(v) {
		r.writeData(checkedFile, "") // The record is about to stop showing it.
	}
	r.writeData(recordFile, v.String()+"\n")
}

func (r *Root) writeData(name, text string) {
	err := os.MkdirAll(r.request.DataDir, 0o777)
	if err == nil {
		err = safefile.Write(filepath.Join(r.request.DataDir, name), []byte(text))
	}
	if err != nil {
		r.tree.Catalog.Observer.Debugf("not noted: %v", err)
	}
}

func (r *Root) isInitialised() bool { return safefile.IsDir(r.request.DataDir) }

func (r *Root) checkedWorkspaces() (workspaces []string, exists bool) {
	text, err := safefile.Read(filepath.Join(r.request.DataDir, checkedFile), 1<<20)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }), err == nil
}

// mayHaveMarked reports whether the directory has run a release that marks resources as kept since the workspace was last found clean.
func (r *Root) mayHaveMarked(workspace string) bool {
	checked, exists := r.checkedWorkspaces()
	return (exists || release.Forgets.Contains(r.record)) && !slices.Contains(checked, workspace)
}

// noteMarkingRun is for a release that marks resources as kept, when it is about to write state or has run init.
// recorded is the release that the record then holds.
func (r *Root) noteMarkingRun(recorded release.Version) {
	if checked, exists := r.checkedWorkspaces(); len(checked) > 0 || !exists && !release.Forgets.Contains(recorded) {
		r.writeData(checkedFile, "")
	}
}

func (r *Root) noteClean(workspace string) {
	if r.mayHaveMarked(workspace) {
		checked, _ := r.checkedWorkspaces()
		r.writeData(checkedFile, strings.Join(append(checked, workspace), "\n")+"\n")
	}
}
