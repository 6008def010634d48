package provider

import (
	"archive/zip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"
	"golang.org/x/mod/sumdb/dirhash"

	"tofuw/internal/cliconfig"
	"tofuw/internal/safefile"
)

// programPrefix and a provider's type start the names of its archive and of its program.
const programPrefix = "terraform-provider-"

// localPackage is a provider's package in a filesystem mirror or the plugin cache.
type localPackage struct {
	version  versions.Version
	platform string
	path     string
	// unpacked is set for a directory. The others are zip archives.
	unpacked bool
}

// directory has each provider's packages, in the order of their paths.
type directory map[Address][]localPackage

// search lists a directory of providers as OpenTofu does. It follows no link on the way to a package, but for the
// directory itself, and fails if any part cannot be read. Capitals in a provider's address make no difference.
func search(dir string) (directory, error) {
	top, err := filepath.EvalSymlinks(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the provider directory " + dir + " does not exist")
	}
	found := directory{}
	if err == nil {
		err = filepath.Walk(top, func(path string, _ fs.FileInfo, err error) error {
			relative, _ := filepath.Rel(top, path)
			found.add(path, strings.Split(filepath.ToSlash(relative), "/"))
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("OpenTofu cannot search the provider directory %s: %w", dir, err)
	}
	return found, nil
}

// add takes HOST/NAMESPACE/TYPE/VERSION/OS_ARCH/ and HOST/NAMESPACE/TYPE/terraform-provider-TYPE_VERSION_OS_ARCH.zip,
// and ignores any other path.
func (d directory) add(path string, parts []string) {
	if len(parts) != 4 && len(parts) != 5 {
		return
	}
	address, valid := cliconfig.ParseProvider(strings.Join(parts[:3], "/"))
	info, err := os.Stat(path)
	if !valid || err != nil || info.IsDir() != (len(parts) == 5) {
		return
	}
	version, platform := parts[3], parts[len(parts)-1]
	if !info.IsDir() {
		version, platform = splitArchiveName(parts[3], address.Type)
	}
	v, err := parsed(versions.ParseVersion, version)
	if err != nil || strings.Count(platform, "_") != 1 || strings.ContainsAny(platform, " \t\r\n") {
		return
	}
	d[Address(address)] = append(d[Address(address)], localPackage{v, platform, path, info.IsDir()})
}

// splitArchiveName returns nothing for a name that is not one of the provider's. Words after the platform are allowed.
func splitArchiveName(name, providerType string) (version, platform string) {
	name, hasPrefix := strings.CutPrefix(strings.ToLower(name), programPrefix+providerType+"_")
	name, isZip := strings.CutSuffix(name, ".zip")
	words := strings.Split(name, "_")
	if !hasPrefix || !isZip || len(words) < 3 {
		return "", ""
	}
	return words[0], words[1] + "_" + words[2]
}

func (l *Lookups) packagesIn(dir string, address Address) ([]localPackage, error) {
	found, err := l.directories.once(dir, func() (directory, error) { return search(dir) })
	return found[address], err
}

// DirectoryHas reports whether OpenTofu finds any package of a provider in a directory.
func (l *Lookups) DirectoryHas(dir, source string) bool {
	address, _ := ParseAddress(source)
	packages, _ := l.packagesIn(dir, address)
	return len(packages) > 0
}

func (q *inquiry) versionsIn(dir string) (answer, error) {
	packages, err := q.packagesIn(dir, q.Address)
	a := answer{Versions: map[string]bool{}}
	for _, p := range packages {
		version := p.version.String()
		a.Versions[version] = a.Versions[version] || p.platform == q.platform.String()
	}
	return a, err
}

// candidates lists a version's packages for this platform. OpenTofu takes the first.
func (q *inquiry) candidates(dir string, v versions.Version) []localPackage {
	packages, _ := q.packagesIn(dir, q.Address) // A mirror's fault has come up with its versions, and a cache's is ignored.
	return slices.DeleteFunc(slices.Clone(packages), func(p localPackage) bool {
		return p.version != v || p.platform != q.platform.String()
	})
}

// cached finds a version in the plugin cache, where archives do not count.
func (q *inquiry) cached(v versions.Version) (localPackage, bool) {
	if q.Config.PluginCache == "" {
		return localPackage{}, false
	}
	for _, p := range q.candidates(q.Config.PluginCache, v) {
		if p.unpacked {
			return p, true
		}
	}
	return localPackage{}, false
}

func (q *inquiry) packageIn(dir string, v versions.Version) (answer, error) {
	packages := q.candidates(dir, v)
	if len(packages) == 0 {
		return answer{}, nil
	}
	return q.examine(packages[0])
}

// examine hashes a package only if there are locked hashes to compare, and again only when its files change.
func (q *inquiry) examine(p localPackage) (answer, error) {
	hasProgram, err := p.hasProgram(q.Type)
	if err != nil || !hasProgram || q.Locked.Hashes == "" {
		return answer{Exists: true, NoProgram: !hasProgram}, err
	}
	path, err := filepath.EvalSymlinks(p.path)
	if err != nil {
		return answer{}, err
	}
	var names []string
	stamps, _ := filepath.Abs(path)
	err = filepath.Walk(path, func(file string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			name, _ := filepath.Rel(path, file)
			names = append(names, filepath.ToSlash(name))
			stamps = fmt.Sprintln(stamps, name, info.Size(), info.ModTime().UnixNano())
		}
		return err
	})
	if err != nil {
		return answer{}, err
	}
	return q.answer(stamps, func() (answer, error) {
		if p.unpacked {
			open := func(name string) (io.ReadCloser, error) { return safefile.Open(filepath.Join(path, name)) }
			files, err := dirhash.Hash1(names, open)
			return answer{Exists: true, Unpacked: true, Hashes: starts([]string{files})}, err
		}
		archive := sha256.New()
		if err := safefile.Hash(archive, path); err != nil {
			return answer{}, err
		}
		files, err := dirhash.HashZip(path, dirhash.Hash1)
		if err != nil {
			return answer{}, fmt.Errorf("%s: %w", path, err)
		}
		return answer{Exists: true, Hashes: starts([]string{files, fmt.Sprintf("zh:%x", archive.Sum(nil))})}, nil
	})
}

// hasProgram reports whether the top of the package has a file that OpenTofu takes for the provider's program.
func (p localPackage) hasProgram(providerType string) (bool, error) {
	files := os.DirFS(p.path)
	if !p.unpacked {
		file, err := safefile.Open(p.path)
		if err != nil {
			return false, err
		}
		defer file.Close()
		size, _ := file.Seek(0, io.SeekEnd)
		files, err = zip.NewReader(file, size)
		if err != nil {
			return false, fmt.Errorf("%s: %w", p.path, err)
		}
	}
	entries, err := fs.ReadDir(files, ".")
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		rest, found := strings.CutPrefix(entry.Name(), programPrefix+providerType)
		return found && !entry.IsDir() && (rest == "" || rest[0] == '_' || rest[0] == '.')
	}), err
}
