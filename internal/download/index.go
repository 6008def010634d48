package download

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tofuw/internal/release"
)

// index is api.json.
type index struct {
	Versions []indexEntry `json:"versions"`
	// StateCheck is the releases that tofuw mirror added only for the state check. They are listed apart,
	// so that neither tofuw nor another client takes one for the mirror's newest release.
	StateCheck []indexEntry `json:"state_check,omitempty"`
}

type indexEntry struct {
	ID    string    `json:"id"`
	Files fileNames `json:"files"`
}

// fileNames is nil only where an entry does not mention its files.
type fileNames []string

func (f *fileNames) UnmarshalJSON(data []byte) error {
	var names []string
	err := json.Unmarshal(data, &names)
	*f = append(fileNames{}, names...)
	return err
}

const (
	indexName = "api.json"
	// maxIndex bounds the index, packed and unpacked.
	maxIndex = 8 << 20
)

// archiveFormats is in order of preference: a tar.gz can be unpacked while it arrives.
var archiveFormats = [...]string{".tar.gz", ".zip"}

func archiveName(v release.Version, platform release.Platform, format string) string {
	return "tofu_" + v.String() + "_" + platform.String() + format
}

// archiveNames lists the archives of a release that a platform could run, best first.
func archiveNames(v release.Version, platform release.Platform) []string {
	var names []string
	for _, build := range platform.Builds() {
		for _, format := range archiveFormats {
			names = append(names, archiveName(v, build, format))
		}
	}
	return names
}

// Releases lists the releases that the source has for any of the platforms, oldest first.
func (s *Source) Releases(ctx context.Context, platforms ...release.Platform) ([]release.Version, error) {
	listed, err := s.index(ctx)
	return releasesIn(listed.Versions, platforms), err
}

// AllReleases is Releases with those that a mirror holds only for the state check.
func (s *Source) AllReleases(ctx context.Context, platforms ...release.Platform) ([]release.Version, error) {
	listed, err := s.index(ctx)
	return releasesIn(slices.Concat(listed.Versions, listed.StateCheck), platforms), err
}

func releasesIn(entries []indexEntry, platforms []release.Platform) []release.Version {
	// The official index lists some releases that have no files. A mirror's may list nothing but ids.
	idsOnly := !slices.ContainsFunc(entries, func(entry indexEntry) bool { return len(entry.Files) > 0 })
	var versions []release.Version
	for _, entry := range entries {
		v, err := release.Parse(entry.ID)
		if err != nil || !release.Since(release.First).Contains(v) {
			continue
		}
		if idsOnly || entry.Files == nil ||
			slices.ContainsFunc(platforms, func(p release.Platform) bool { return entry.has(v, p) }) {
			versions = append(versions, v)
		}
	}
	return release.Sorted(versions)
}

func (e indexEntry) has(v release.Version, platform release.Platform) bool {
	return slices.ContainsFunc(archiveNames(v, platform), func(name string) bool { return slices.Contains(e.Files, name) })
}

func (s *Source) index(ctx context.Context) (index, error) {
	file := artifact{name: indexName, limit: maxIndex}
	data, err := s.read(ctx, file)
	if errors.Is(err, ErrNotFound) && s.dir != "" {
		if _, err := os.Stat(s.dir); err != nil {
			return index{}, fmt.Errorf("TOFUW_MIRROR: the directory %s was %w", s.dir, ErrNotFound)
		}
	}
	if errors.Is(err, ErrNotFound) {
		return index{}, fmt.Errorf("%w\nAn exact pin, such as TOFUW_VERSION=1.12.6, works without this index", err)
	} else if err != nil {
		return index{}, err
	}
	// It is unpacked after the transfer, so that every byte that arrives resets the stall timer.
	if unpacked, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(io.LimitReader(unpacked, maxIndex+1))
		if len(data) > maxIndex { // A damaged archive fails below, as bad JSON.
			return index{}, fmt.Errorf("%s: %w", s.locate(file), file.tooLarge())
		}
	}
	var listed index
	if json.Unmarshal(decodeText(data), &listed) != nil || listed.Versions == nil {
		return index{}, fmt.Errorf("%s: not a release index", s.locate(file))
	}
	return listed, nil
}

// decodeText undoes what Windows editors and PowerShell do to a text file: a byte order mark, or UTF-16.
func decodeText(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // What it cannot decode, it replaces.
	return text
}
