package lockfile

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/finding"
	"tofuw/internal/memo"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
	"tofuw/internal/wire"
)

// Locked is what a lock file holds for one provider.
type Locked struct {
	Address, Version string
	Hashes           []string
	span             syntax.Span
}

// Entry is as much of a Locked as tofuw remembers.
type Entry struct {
	// Address is a full one, such as registry.opentofu.org/hashicorp/aws.
	Address, Version string
	// Hashes has the start of each h1: and zh: hash, with spaces between. The start is enough to tell them apart,
	// and whole hashes would take up most of the cache.
	Hashes string
	Place  finding.Place
}

// HashStart is as much of a hash as an Entry keeps.
func HashStart(hash string) string { return hash[:min(len(hash), len("zh:")+12)] }

// Entries is a lock file's entries.
type Entries []Entry

func (e *Entries) code(c *wire.Coder) {
	wire.Slice(e, c, func(entry *Entry, c *wire.Coder) {
		wire.String(&entry.Address, c)
		wire.String(&entry.Version, c)
		wire.String(&entry.Hashes, c)
		wire.Number(&entry.Place.Line, c)
		wire.Number(&entry.Place.Column, c)
	})
}

// ReadEntries loads those of dir's lock file.
// Few commands need them, so they are remembered apart from the File, which has the faults.
func ReadEntries(table *memo.Table, dir string) (entries Entries) {
	path := filepath.Join(dir, Name)
	answer, _ := table.Answer(memo.Key{Path: path, Question: "entries"}, func(contents io.Reader, size int64) (string, error) {
		source, err := safefile.ReadAll(contents, min(size, syntax.MaxSize))
		entries := parseEntries(source)
		return wire.Encode(entries.code), err
	})
	wire.Decode(answer, entries.code)
	for i := range entries {
		entries[i].Place.File = path
	}
	return entries
}

// Parse reads the entries of a lock file, as far as its first fault.
func Parse(source []byte) (entries []Locked, fault syntax.Fault) {
	for piece := range syntax.Pieces(source, syntax.Native) {
		if piece.Fault.Text != "" {
			return entries, piece.Fault
		}
		for _, block := range syntax.Blocks(piece.Body, "provider") {
			entry := Locked{Address: syntax.Label(block), span: piece.Span(block.DefRange())}
			entry.Version, _ = syntax.Text(syntax.Argument(block, "version"))
			if list, ok := syntax.Argument(block, "hashes").(*hclsyntax.TupleConsExpr); ok {
				for _, item := range list.Exprs {
					hash, _ := syntax.Text(item)
					entry.Hashes = append(entry.Hashes, hash)
				}
			}
			entries = append(entries, entry)
		}
	}
	return entries, syntax.Fault{}
}

func parseEntries(source []byte) (entries Entries) {
	whole, _ := Parse(source)
	for _, locked := range whole {
		var starts []string
		for _, hash := range locked.Hashes {
			if strings.HasPrefix(hash, "h1:") || strings.HasPrefix(hash, "zh:") {
				starts = append(starts, HashStart(hash))
			}
		}
		entries = append(entries,
			Entry{locked.Address, locked.Version, strings.Join(starts, " "), finding.Place{Span: locked.span}})
	}
	return entries
}

// Find returns the entry that init goes by for a provider. If tofuw copies locked versions, that may be Terraform's.
func (e Entries) Find(host, provider string, copies bool) Entry {
	var copied Entry
	for _, entry := range e {
		switch entryHost, name, _ := strings.Cut(entry.Address, "/"); {
		case name != provider:
		case entryHost == host:
			return entry
		case copies && entryHost == TerraformHost && host == OpenTofuHost:
			copied = entry
			if !SharesHashes(provider) {
				copied.Hashes = ""
			}
		}
	}
	return copied
}
