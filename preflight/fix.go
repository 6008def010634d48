package preflight

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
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
func Repairs(findings []finding.Finding, unsafe bool) ([]Repair, error) {
	byFile := map[string][]finding.Finding{}
	for _, f := range findings {
		if len(f.Edits) > 0 && (unsafe || !f.Unsafe) {
			byFile[f.Place.File] = append(byFile[f.Place.File], f)
		}
	}
	var repairs []Repair
	for _, path := range slices.Sorted(maps.Keys(byFile)) {
		before, err := safefile.Read(path, syntax.MaxSize)
		if err != nil {
			return nil, err
		}
		repair, err := repairFile(before, byFile[path])
		if err != nil {
			return nil, fmt.Errorf("cannot fix %s: %w", path, err)
		}
		repair.Path = path
		repairs = append(repairs, repair)
	}
	return repairs, nil
}

func repairFile(source []byte, findings []finding.Finding) (Repair, error) {
	var edits []finding.Edit
	for _, f := range findings {
		edits = append(edits, f.Edits...)
	}
	// Of two edits that start together the longer wins, and then tobool over the convert that core::convert leaves.
	slices.SortStableFunc(edits, func(a, b finding.Edit) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(len(b.Old), len(a.Old)), cmp.Compare(b.New, a.New))
	})
	var after []byte
	done := 0
	for _, edit := range slices.Compact(edits) {
		if edit.Offset > len(source) || !bytes.HasPrefix(source[edit.Offset:], []byte(edit.Old)) {
			return Repair{}, errors.New("it changed while it was being checked")
		}
		if edit.Offset >= done { // Otherwise it lies in text that is already gone.
			after = append(append(after, source[done:edit.Offset]...), edit.New...)
			done = edit.Offset + len(edit.Old)
		}
	}
	after = append(after, source[done:]...)
	if fault := syntax.Parse(after, syntax.Native).Fault; fault.Text != "" {
		return Repair{}, fmt.Errorf("the result would not parse at line %d, so nothing was changed", fault.Span.Line)
	}
	return Repair{Before: source, After: after, Fixed: findings}, nil
}
