package finding

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Baseline is the findings of an earlier JSON report.
type Baseline struct{ findings []JSON }

// ReadBaseline reads what preflight -format json wrote, also after PowerShell has saved it as UTF-16.
func ReadBaseline(report io.Reader) (Baseline, error) {
	var stored struct{ Findings []JSON }
	if err := json.NewDecoder(transform.NewReader(report, unicode.BOMOverride(transform.Nop))).Decode(&stored); err != nil {
		return Baseline{}, fmt.Errorf("it is not a JSON report: %w", err)
	}
	if stored.Findings == nil {
		return Baseline{}, errors.New("it has no list of findings")
	}
	return Baseline{stored.Findings}, nil
}

// likeness is what stays the same when a finding's line moves, or its root goes to another release.
type likeness struct{ rule, severity, file, message string }

func likenessOf(entry JSON) likeness {
	message := entry.Message
	if entry.Release != "" {
		message = strings.ReplaceAll(message, entry.Release, "")
	}
	return likeness{entry.Rule, entry.Severity, entry.File, message}
}

// Apply sets Known on the findings that the baseline has. Each of its entries stands for one finding,
// so a repeat in the same file is new, and so is an old finding that now affects another root.
func (b Baseline) Apply(findings []Finding) {
	unused := map[likeness][]JSON{}
	for _, entry := range b.findings {
		unused[likenessOf(entry)] = append(unused[likenessOf(entry)], entry)
	}
	entries := ToJSON(findings)
	// Those that have not moved go first, so that the one reported as new is the one that was added.
	for _, sameLine := range []bool{true, false} {
		for i, entry := range entries {
			key := likenessOf(entry)
			match := slices.IndexFunc(unused[key], func(old JSON) bool { return (!sameLine || old.Line == entry.Line) && covers(old.Roots, entry.Roots) })
			if match >= 0 && !findings[i].Known {
				findings[i].Known, unused[key] = true, slices.Delete(unused[key], match, match+1)
			}
		}
	}
}

// covers allows for a report from before findings named their roots. Both lists are sorted.
func covers(old, roots []string) bool {
	return old == nil || !slices.ContainsFunc(roots, func(root string) bool {
		_, found := slices.BinarySearch(old, root)
		return !found
	})
}
