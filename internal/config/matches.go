package config

import (
	"iter"

	"tofuw/internal/finding"
	"tofuw/internal/syntax"
	"tofuw/internal/wire"
)

// Match is one place where a file has a construct that a rule applies to.
type Match struct {
	Row int
	// Silent is set if it never becomes a finding itself, and only informs other rules. It is not remembered.
	Silent bool
	// Subject is what messages name; Related is a declaration that the rule will look up.
	Subject, Related string
	Span             syntax.Span
	Condition        Condition
	Edits            []finding.Edit
}

// code leaves out the row, which a storedMatch has.
func (m *Match) code(c *wire.Coder) {
	wire.String(&m.Subject, c)
	wire.String(&m.Related, c)
	codeSpan(&m.Span, c)
	m.Condition.code(c)
	wire.Slice(&m.Edits, c, func(e *finding.Edit, c *wire.Coder) {
		wire.Number(&e.Offset, c)
		wire.String(&e.Old, c)
		wire.String(&e.New, c)
	})
}

// storedMatch is a match that can be skipped without decoding it. Most commands ask about few of the rows.
type storedMatch struct {
	row     int
	encoded string
}

func (s *storedMatch) code(c *wire.Coder) {
	wire.Number(&s.row, c)
	wire.String(&s.encoded, c)
}

// MatchedRows yields the row of each of the file's matches.
func (f *File) MatchedRows() iter.Seq[int] {
	return func(yield func(int) bool) {
		for stored := range wire.Items(f.matches, (*storedMatch).code) {
			if !yield(stored.row) {
				return
			}
		}
	}
}

// Matches yields the file's matches of the rows that are wanted, in the order in which the Scanner found them.
func (f *File) Matches(wanted func(row int) bool) iter.Seq[Match] {
	return func(yield func(Match) bool) {
		for stored := range wire.Items(f.matches, (*storedMatch).code) {
			if !wanted(stored.row) {
				continue
			}
			match := Match{Row: stored.row}
			wire.Decode(stored.encoded, match.code)
			if f.IsGenerated() {
				match.Edits = nil // Their offsets are in no file that exists.
			}
			if !yield(match) {
				return
			}
		}
	}
}
