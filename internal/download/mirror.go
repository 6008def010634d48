package download

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// Mirror copies a verified release into dir, in the layout of OpenTofu's tofudl, and returns its archives' paths.
// An archive that is there already, and matches its checksum, is not fetched again.
func (s *Source) Mirror(ctx context.Context, dir string, v release.Version, platforms []release.Platform) ([]string, error) {
	sums, err := s.checksums(ctx, v)
	if err != nil {
		return nil, err
	}
	folder := filepath.Join(dir, "v"+v.String())
	if err := os.MkdirAll(folder, 0o775); err != nil {
		return nil, err
	}
	defer os.Remove(folder) // Only if nothing arrived.
	var archives []string
	for _, platform := range platforms {
		path, err := s.mirrorArchive(ctx, folder, sums, platform)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(archives, path) {
			archives = append(archives, path)
		}
	}
	sumsPath := filepath.Join(folder, sumsName(v))
	if err := errors.Join(safefile.Write(sumsPath, sums.text), safefile.Write(sumsPath+signatureSuffix, sums.signature)); err != nil {
		return nil, err
	}
	return archives, writeIndex(dir)
}

func (s *Source) mirrorArchive(ctx context.Context, folder string, sums checksums, platform release.Platform) (string, error) {
	// Either format will do, but not a build that is only a stand-in for one that the release has.
	names := sums.archives(platform)
	for _, name := range names {
		if want, _ := sums.sum(name); sameBuild(name, names[0]) && bytes.Equal(hashOf(filepath.Join(folder, name)), want) {
			return filepath.Join(folder, name), nil
		}
	}
	partial, err := os.CreateTemp(folder, ".partial-")
	if err != nil {
		return "", err
	}
	defer os.Remove(partial.Name())
	var path string
	err = s.archive(ctx, sums, platform, func(name string, body io.Reader) error {
		path = filepath.Join(folder, name)
		return overwrite(partial, body)
	})
	if err := errors.Join(err, partial.Sync(), partial.Close(), os.Chmod(partial.Name(), 0o644)); err != nil {
		return "", err
	}
	return path, os.Rename(partial.Name(), path)
}

func sameBuild(a, b string) bool {
	for _, format := range archiveFormats {
		a, b = strings.TrimSuffix(a, format), strings.TrimSuffix(b, format)
	}
	return a == b
}

func hashOf(path string) []byte {
	hash := sha256.New()
	if err := safefile.Hash(hash, path); err != nil {
		return nil
	}
	return hash.Sum(nil)
}

// writeIndex lists the signed releases that dir holds, newest first, as tofudl requires.
func writeIndex(dir string) error {
	folders, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var versions []release.Version
	for _, folder := range folders {
		if v, err := release.Parse(folder.Name()); err == nil && folder.Name() == "v"+v.String() {
			versions = append(versions, v)
		}
	}
	var listed index
	for _, v := range slices.Backward(release.Sorted(versions)) {
		entry := indexEntry{ID: v.String()}
		files, _ := os.ReadDir(filepath.Join(dir, "v"+v.String())) // Then it has no signature either.
		for _, file := range files {
			if strings.HasPrefix(file.Name(), "tofu_") {
				entry.Files = append(entry.Files, file.Name())
			}
		}
		if slices.Contains(entry.Files, sumsName(v)+signatureSuffix) {
			listed.Versions = append(listed.Versions, entry)
		}
	}
	data, err := json.MarshalIndent(listed, "", "  ")
	if err != nil {
		return err
	}
	return safefile.Write(filepath.Join(dir, indexName), append(data, '\n'))
}
