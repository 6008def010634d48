package manyroots

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/finding"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/safefile"
)

// Rehearsals is what the reports in a directory hold.
type Rehearsals struct {
	// rows name their roots relative to here, which is the working directory's path within its git checkout.
	rows []report.Row
	here string
	// faults is the reports' own notes on what they may lack. unread is the files that are not reports.
	// Each entry starts with the file's name.
	faults, unread []string
	// skipped is the files that were not opened, since their names do not end in .json.
	skipped []string
}

// largestReport is far above what a rehearsal of thousands of roots writes.
// It bounds the memory that a stray file can take.
const largestReport = 128 << 20

// ReadRehearsals reads the reports at and below dir. A file that is no report does not stop it: Fault names that.
// here is empty outside a git checkout, and the reports are then taken to have been made in the working directory.
func ReadRehearsals(dir, here string) (*Rehearsals, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("-rehearsals %s: %w", dir, errors.Unwrap(err))
	}
	r, reports := &Rehearsals{here: here}, 0
	err := filepath.WalkDir(safefile.WithoutLinks(dir), func(path string, entry fs.DirEntry, err error) error {
		name := filepath.ToSlash(path)
		switch {
		case err != nil || entry.IsDir():
		case strings.EqualFold(filepath.Ext(path), ".json"):
			reports, err = reports+1, r.read(path)
		case !strings.HasPrefix(entry.Name(), "."):
			r.skipped = append(r.skipped, name)
		}
		if err != nil {
			r.unread = append(r.unread, name+": "+err.Error())
		}
		return nil
	})
	if reports == 0 {
		r.unread = append(r.unread, filepath.ToSlash(dir)+": it has no .json file")
	}
	return r, err
}

// read takes in one file, to which several runs may have appended their reports.
func (r *Rehearsals) read(path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() > largestReport {
		return fmt.Errorf("it is larger than %d MiB", largestReport>>20)
	}
	file, err := safefile.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := finding.NewDecoder(file)
	for isFirst := true; ; isFirst = false {
		var one report.Report
		switch err := decoder.Decode(&one); {
		case errors.Is(err, io.EOF) && isFirst:
			return errors.New("it is empty, so its job may have died")
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("it is cut short, so its job may have died")
		case err != nil && !isMismatch(err):
			return fmt.Errorf("it is not JSON: %w", err)
		case err != nil || one.Roots == nil || slices.ContainsFunc(one.Roots, isNoRehearsal):
			return errors.New("it is not a report of tofuw rehearse -json")
		}
		for _, row := range one.Roots {
			if r.here != "" && one.StartedIn != "" && !filepath.IsAbs(row.Dir) {
				way, _ := filepath.Rel(r.here, filepath.Join(one.StartedIn, row.Dir)) // If this fails, the row matches no root.
				row.Dir = cmp.Or(filepath.ToSlash(way), one.StartedIn+"/"+row.Dir)
			}
			r.rows = append(r.rows, row)
		}
		for _, fault := range one.Faults {
			r.faults = append(r.faults, filepath.ToSlash(path)+": "+fault)
		}
	}
}

func isMismatch(err error) bool {
	_, is := errors.AsType[*json.UnmarshalTypeError](err)
	return is
}

// isNoRehearsal tells a rehearsal's row from those of status and preflight, which have a list of roots too.
func isNoRehearsal(row report.Row) bool {
	return row.Dir == "" || !slices.Contains(report.WorstFirst, row.Verdict) ||
		row.From == "" && row.To == "" && row.Differences == nil
}

// Fault names the first file that should have been a report and is not, if there is one.
func (r *Rehearsals) Fault() error {
	if r == nil || len(r.unread) == 0 {
		return nil
	}
	return errors.New("-rehearsals: could not read " + finding.Abridged(r.unread, 1))
}
