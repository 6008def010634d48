package preflight

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"tofuw/internal/finding"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// Repair is one file, before and after its mechanical fixes.
type Repair struct {
	Path          string
	Before, After []byte
	// Fixed is the findings that it settles.
	Fixed []finding.Finding
}

// Repairs works out the mechanical fixes for findings. It writes nothing.
// It returns every repair that can be made, together with an error for each file that cannot be read or fixed.
func Repairs(findings []finding.Finding, unsafe bool) ([]Repair, error) {
	byFile := map[string][]finding.Finding{}
	for _, f := range findings {
		if f.IsFixable(unsafe) {
			// Root modules often share a file through links, and it must be rewritten only once.
			target, _ := filepath.EvalSymlinks(f.Place.File)
			key := cmp.Or(target, f.Place.File)
			byFile[key] = append(byFile[key], f)
		}
	}
	var repairs []Repair
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(byFile)) {
		repair := Repair{Path: byFile[key][0].Place.File, Fixed: byFile[key]}
		var err error
		repair.Before, err = safefile.Read(repair.Path, syntax.MaxSize)
		if err == nil {
			repair.After, err = repaired(repair.Before, repair.Fixed)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("cannot fix %s: %w", repair.Path, err))
		} else {
			repairs = append(repairs, repair)
		}
	}
	return repairs, errors.Join(faults...)
}

// repaired applies the findings' edits. A file whose columns were lined up as fmt does it stays so.
func repaired(source []byte, findings []finding.Finding) ([]byte, error) {
	after, err := edited(source, findings)
	if err != nil {
		return nil, err
	}
	realigned, fault := aligned(after)
	if fault.Text != "" {
		return nil, fmt.Errorf("the result would not parse at line %d, so nothing was changed", fault.Span.Line)
	}
	if bytes.Equal(realigned, after) {
		return after, nil
	}
	if before, _ := aligned(source); bytes.Equal(before, source) {
		return realigned, nil
	}
	return after, nil
}

func edited(source []byte, findings []finding.Finding) ([]byte, error) {
	var edits []finding.Edit
	for _, f := range findings {
		edits = append(edits, f.Edits...)
	}
	// Of two edits that start together, the longer wins. For core::convert(x, bool), both are equally long,
	// and the rewrite to tobool must win over just deleting the prefix.
	slices.SortStableFunc(edits, func(a, b finding.Edit) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(len(b.Old), len(a.Old)), cmp.Compare(b.New, a.New))
	})
	after := make([]byte, 0, len(source))
	done := 0
	for _, edit := range slices.Compact(edits) {
		if edit.Offset > len(source) || !bytes.HasPrefix(source[edit.Offset:], []byte(edit.Old)) {
			return nil, errors.New("it changed while it was being checked")
		}
		if edit.Offset >= done { // Otherwise it lies in text that is already gone.
			after = append(append(after, source[done:edit.Offset]...), edit.New...)
			done = edit.Offset + len(edit.Old)
		}
	}
	return append(after, source[done:]...), nil
}
