package manyroots

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/rogpeppe/go-internal/diff"

	"tofuw/internal/finding"
	"tofuw/internal/safefile"
	"tofuw/preflight"
)

// Edits is changes to users' files. All are worked out before the first is written, and each is written atomically.
// Their order is one in which a run that is cut short is finished by running it again.
type Edits struct {
	Changes []Edit
	// Faults names each file whose change could not be worked out.
	Faults []error

	// targets is the files that the changes lead to. Roots often share one through a link.
	targets map[string]bool
}

// Purpose is what an edit is for.
type Purpose uint8

// The purposes.
const (
	Pinning Purpose = iota
	Copying
	Fixing
)

// Edit is one file's change.
type Edit struct {
	safefile.Change
	Purpose Purpose
	// Count is how many locked versions it copies, or how many findings it fixes.
	Count int
}

func (e *Edits) add(change safefile.Change, purpose Purpose, count int) {
	target := safefile.Physical(change.Path)
	if e.targets[target] || change.Before != nil && string(change.Before) == string(change.After) {
		return
	}
	if e.targets == nil {
		e.targets = map[string]bool{}
	}
	e.targets[target] = true
	e.Changes = append(e.Changes, Edit{change, purpose, count})
}

func (e *Edits) note(err error) {
	if err != nil {
		e.Faults = append(e.Faults, err)
	}
}

// AddFixes adds the mechanical fixes of findings.
func (e *Edits) AddFixes(findings []finding.Finding, unsafe bool) {
	repairs, err := preflight.Repairs(findings, unsafe)
	e.note(err)
	for _, repair := range repairs {
		e.add(safefile.Change{Path: repair.Path, Before: repair.Before, After: repair.After}, Fixing, len(repair.Fixed))
	}
}

// WriteDiff prints the changes as a patch for the working directory. git apply follows no link and refuses "..".
// So files have their real names, and a patch for files further up starts by saying where to apply it.
func (e *Edits) WriteDiff(w io.Writer) error {
	targets := make([]string, len(e.Changes))
	here := safefile.Physical(".")
	base := here
	for i, change := range e.Changes {
		targets[i] = safefile.Physical(change.Path)
		for !safefile.IsWithin(base, targets[i]) && filepath.Dir(base) != base {
			base = filepath.Dir(base)
		}
	}
	if way, _ := filepath.Rel(here, base); base != here {
		fmt.Fprintf(w, "Apply this patch in %s\n", nameOf(way))
	}
	for i, change := range e.Changes {
		relative, _ := filepath.Rel(base, targets[i])
		name := nameOf(cmp.Or(relative, targets[i]))
		old := "a/" + name
		if change.Before == nil {
			old = "/dev/null"
		}
		if _, err := w.Write(diff.Diff(old, change.Before, "b/"+name, change.After)); err != nil {
			return err
		}
	}
	return errors.Join(e.Faults...)
}

// Apply writes the changes, and returns those that were made. A file that cannot be written does not stop the others,
// unless it is a pin. Without that pin, one further up could move its root by accident,
// and the remaining edits would be made for a root that has not moved.
func (e *Edits) Apply() (made []Edit, err error) {
	faults := e.Faults
	for _, change := range e.Changes {
		err := change.Apply()
		if err == nil {
			made = append(made, change)
			continue
		}
		faults = append(faults, fmt.Errorf("cannot %w", err))
		if change.Purpose == Pinning {
			faults = append(faults, errors.New("nothing further was written\nFix that, and run the same command again"))
			break
		}
	}
	return made, errors.Join(faults...)
}
