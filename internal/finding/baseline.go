package finding

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/cmdline"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Baseline is the findings of an earlier JSON report.
type Baseline struct {
	findings []JSON
	// isReworded is set if a tofuw that words its messages differently wrote it.
	isReworded bool
}

// NewDecoder reads any of tofuw's JSON documents back,
// also after PowerShell has saved it with a byte order mark or as UTF-16.
func NewDecoder(saved io.Reader) *json.Decoder {
	return json.NewDecoder(transform.NewReader(saved, unicode.BOMOverride(transform.Nop)))
}

// ReadBaseline reads what preflight -format json wrote.
func ReadBaseline(report io.Reader) (Baseline, error) {
	var stored struct {
		Findings []JSON
		Wording  int
	}
	if err := NewDecoder(report).Decode(&stored); err != nil {
		return Baseline{}, fmt.Errorf("it is not a JSON report: %w", err)
	}
	if stored.Findings == nil {
		return Baseline{}, errors.New("it is not a report of tofuw preflight -format json, since it has no list of findings")
	}
	return Baseline{findings: stored.Findings, isReworded: stored.Wording != wording}, nil
}

// matchKey is what stays the same when a finding's line moves, or its root goes to another release.
type matchKey struct{ rule, severity, file string }

func keyOf(entry JSON) matchKey { return matchKey{entry.Rule, entry.Severity, entry.File} }

// keyInDownload is the key of a finding in a downloaded module. It has the file's name and line in place of its path.
func keyInDownload(entry JSON) (key matchKey, isDownloaded bool) {
	key = keyOf(entry)
	key.file = fmt.Sprint(path.Base(entry.File), ":", entry.Line)
	return key, entry.Module.Address != "" || strings.Contains(entry.File, ".terragrunt-cache/")
}

func (entry JSON) messageWithoutRelease() string {
	if entry.Release == "" {
		return entry.Message
	}
	return strings.ReplaceAll(entry.Message, entry.Release, "")
}

// saysTheSame compares the messages of two entries with the same key. If the baseline has older wording,
// it is enough that both messages name the same thing, such as an argument or a function.
// A note may hold counts, so only the words before its subject may differ.
func (b Baseline) saysTheSame(old, entry JSON, f *Finding) bool {
	if old.messageWithoutRelease() == entry.messageWithoutRelease() {
		return true
	}
	if !b.isReworded {
		return false
	}
	if f.Severity == Note {
		ending := ": " + f.Subject
		return strings.HasSuffix(old.Message, ending) && strings.HasSuffix(entry.Message, ending)
	}
	isName := strings.Count(f.Subject, " ") <= 1 && mentions(entry.Message, f.Subject)
	return !isName || mentions(old.Message, f.Subject)
}

// mentions reports whether a message has a phrase as whole words.
func mentions(message, phrase string) bool {
	spaced := strings.NewReplacer(",", " ", ":", " ", "(", " ", ")", " ")
	return strings.Contains(" "+spaced.Replace(message)+" ", " "+spaced.Replace(phrase)+" ")
}

// Apply sets Known on the findings that the baseline has. Each of its entries stands for one finding,
// so a repeat in the same file is new, and so is an old finding that now affects another root.
// Paths are compared as seen from dir, so it does not matter how either run spelled it.
func (b Baseline) Apply(findings []Finding, dir string) {
	if len(b.findings) == 0 {
		return
	}
	unused, downloaded := map[matchKey][]JSON{}, map[matchKey][]JSON{}
	for _, old := range seenFrom(dir, b.findings) {
		unused[keyOf(old)] = append(unused[keyOf(old)], old)
		if key, isDownloaded := keyInDownload(old); isDownloaded {
			downloaded[key] = append(downloaded[key], old)
		}
	}
	entries := seenFrom(dir, ToJSON(findings))
	// Those that have not moved go first, so that the one reported as new is the one that was added.
	for _, sameLine := range []bool{true, false} {
		for i, entry := range entries {
			if findings[i].Known {
				continue
			}
			key := keyOf(entry)
			match := slices.IndexFunc(unused[key], func(old JSON) bool {
				return (!sameLine || old.Line == entry.Line) && b.saysTheSame(old, entry, &findings[i]) &&
					covers(old.Roots, entry.Roots)
			})
			if match >= 0 {
				findings[i].Known, unused[key] = true, slices.Delete(unused[key], match, match+1)
			}
		}
	}
	// One module may be read from a root's own download, a unit's working copy or the module cache,
	// so its path says little.
	for i, entry := range entries {
		key, isDownloaded := keyInDownload(entry)
		if !isDownloaded || findings[i].Known {
			continue
		}
		var roots []string
		for _, old := range downloaded[key] {
			if b.saysTheSame(old, entry, &findings[i]) {
				roots = append(roots, old.Roots...)
			}
		}
		slices.Sort(roots)
		findings[i].Known = roots != nil && covers(roots, entry.Roots)
	}
}

// seenFrom returns the entries with each path below dir made relative to it.
func seenFrom(dir string, entries []JSON) []JSON {
	cwd, _ := os.Getwd()
	respell := func(name string) string {
		relative, err := filepath.Rel(cmdline.Within(cwd, dir), cmdline.Within(cwd, name))
		if name == "" || err != nil || !filepath.IsLocal(relative) {
			return name
		}
		return filepath.ToSlash(relative)
	}
	entries = slices.Clone(entries)
	for i := range entries {
		entry := &entries[i]
		entry.File, entry.Roots = respell(entry.File), slices.Clone(entry.Roots)
		for j, root := range entry.Roots {
			entry.Roots[j] = respell(root)
		}
		slices.Sort(entry.Roots)
	}
	return entries
}

// covers reports whether every root is among the old ones. An early report that names no roots covers all.
// Both lists are sorted.
func covers(old, roots []string) bool {
	return old == nil || !slices.ContainsFunc(roots, func(root string) bool {
		_, found := slices.BinarySearch(old, root)
		return !found
	})
}
