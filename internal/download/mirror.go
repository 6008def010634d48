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
	return s.mirrorRelease(ctx, dir, v, platforms, os.RemoveAll)
}

// stateCheckFlag is a file in the folder of a release that is mirrored only for the state check.
const stateCheckFlag = "state-check-only"

// MirrorForStateCheck is Mirror for a release that the index is not to offer, unless it does already.
func (s *Source) MirrorForStateCheck(ctx context.Context, dir string, v release.Version, platforms []release.Platform) error {
	_, err := s.mirrorRelease(ctx, dir, v, platforms, func(flag string) error {
		if safefile.Exists(filepath.Join(releaseFolder(dir, v), sumsName(v)+signatureSuffix)) {
			return nil
		}
		return safefile.Write(flag, nil)
	})
	return err
}

// Mirrored lists every release that the mirror in dir holds for a platform. Without an index it holds none.
func Mirrored(dir string, platform release.Platform) []release.Version {
	source, err := NewSource(dir, "")
	if err != nil {
		return nil
	}
	versions, _ := source.AllReleases(context.Background(), platform)
	return versions
}

func releaseFolder(dir string, v release.Version) string { return filepath.Join(dir, "v"+v.String()) }

// mirrorRelease writes the signature last, since that puts a release in the index. So a copy cut short offers nothing.
// settleFlag gets the path of the release's stateCheckFlag, to write or remove it.
func (s *Source) mirrorRelease(
	ctx context.Context, dir string, v release.Version, platforms []release.Platform, settleFlag func(path string) error,
) ([]string, error) {
	sums, err := s.checksums(ctx, v)
	if err != nil {
		return nil, err
	}
	folder := releaseFolder(dir, v)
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
	if err := errors.Join(settleFlag(filepath.Join(folder, stateCheckFlag)), safefile.Write(sumsPath, sums.text)); err != nil {
		return nil, err
	}
	if err := safefile.Write(sumsPath+signatureSuffix, sums.signature); err != nil {
		return nil, err
	}
	return archives, writeIndex(dir)
}

func (s *Source) mirrorArchive(ctx context.Context, folder string, sums checksums, platform release.Platform) (string, error) {
	// Either format will do, but not an emulated build if the release has a native one.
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
		files, _ := os.ReadDir(releaseFolder(dir, v)) // A folder that cannot be read is left out below, as unsigned.
		for _, file := range files {
			if strings.HasPrefix(file.Name(), "tofu_") {
				entry.Files = append(entry.Files, file.Name())
			}
		}
		switch {
		case !slices.Contains(entry.Files, sumsName(v)+signatureSuffix):
		case safefile.Exists(filepath.Join(releaseFolder(dir, v), stateCheckFlag)):
			listed.StateCheck = append(listed.StateCheck, entry)
		default:
			listed.Versions = append(listed.Versions, entry)
		}
	}
	data, err := json.MarshalIndent(listed, "", "  ")
	if err != nil {
		return err
	}
	return safefile.Write(filepath.Join(dir, indexName), append(data, '\n'))
}
