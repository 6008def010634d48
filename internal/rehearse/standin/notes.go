package standin

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tofuw/internal/rehearse/sandbox"
)

// Notes is a directory in which stand-ins tell the process that made them what they were asked.
type Notes string

// Kind sorts the notes. All notes of one kind have the same type.
type Kind string

const refusals Kind = "refusal"

// Next returns the path for a new note, which sandbox.Store writes and may replace.
func (n Notes) Next(kind Kind) string {
	return filepath.Join(string(n), fmt.Sprintf("%020d-%d.%s", time.Now().UnixNano(), os.Getpid(), kind))
}

// Read returns the notes of one kind, oldest first.
func Read[Note any](n Notes, kind Kind) ([]Note, error) {
	files, err := os.ReadDir(string(n))
	if err != nil {
		return nil, err
	}
	var notes []Note
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), "."+string(kind)) {
			continue
		}
		note, _, err := sandbox.Load[Note](filepath.Join(string(n), file.Name()))
		if err != nil {
			return nil, err
		}
		notes = append(notes, note)
	}
	return notes, nil
}

// Refuse notes why a call was refused, since its caller may go on in spite of the failure.
func (n Notes) Refuse(why string) error { return sandbox.Store(n.Next(refusals), why) }

// Refusals returns each of those reasons once, oldest first.
func (n Notes) Refusals() (reasons []string, err error) {
	all, err := Read[string](n, refusals)
	for _, why := range all {
		if !slices.Contains(reasons, why) {
			reasons = append(reasons, why)
		}
	}
	return reasons, err
}
