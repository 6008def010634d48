package download

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"tofuw/internal/release"
)

// index is api.json.
type index struct {
	Versions []indexEntry `json:"versions"`
}

type indexEntry struct {
	ID    string   `json:"id"`
	Files []string `json:"files"`
}

// archiveFormats is in order of preference: a tar.gz can be unpacked while it arrives.
var archiveFormats = [...]string{".tar.gz", ".zip"}

func archiveName(v release.Version, platform release.Platform, format string) string {
	return "tofu_" + v.String() + "_" + platform.String() + format
}

// Releases lists the releases that the source has for any of the platforms, oldest first.
func (s *Source) Releases(ctx context.Context, platforms ...release.Platform) ([]release.Version, error) {
	file := artifact{name: indexName, limit: 8 << 20}
	data, err := s.read(ctx, file)
	if err != nil {
		return nil, err
	}
	var listed index
	if json.Unmarshal(data, &listed) != nil || listed.Versions == nil {
		return nil, fmt.Errorf("%s: not a release index", s.locate(file))
	}
	var versions []release.Version
	for _, entry := range listed.Versions {
		v, err := release.Parse(entry.ID)
		if err == nil && release.Since(release.First).Contains(v) && slices.ContainsFunc(platforms, func(p release.Platform) bool { return entry.has(v, p) }) {
			versions = append(versions, v)
		}
	}
	return release.Sorted(versions), nil
}

func (e indexEntry) has(v release.Version, platform release.Platform) bool {
	return len(e.Files) == 0 || slices.ContainsFunc(archiveFormats[:], func(format string) bool {
		return slices.Contains(e.Files, archiveName(v, platform, format))
	})
}
