package rehearse

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
	"tofuw/lockfile"
)

const terraformHost, openTofuHost = lockfile.TerraformHost + "/", lockfile.OpenTofuHost + "/"

// hosts returns the registry that a program takes providers and modules from by default, and the other product's.
func (p Program) hosts() (own, other string) {
	if p.Product == Terraform {
		return terraformHost, openTofuHost
	}
	return openTofuHost, terraformHost
}

// pin is an entry of a lock file.
type pin struct {
	version string
	hashes  []string
}

// pins is a lock file, by provider address.
type pins map[string]pin

func readPins(path string) (pins, error) {
	if !safefile.Exists(path) {
		return pins{}, nil
	}
	source, err := safefile.Read(path, syntax.MaxSize)
	if err != nil {
		return nil, err
	}
	file, read := syntax.Parse(source, syntax.Native), pins{}
	if file.Fault.Text != "" {
		return nil, fmt.Errorf("%s:%d cannot be read; repair it, or delete it and run init", filepath.Base(path), file.Fault.Span.Line)
	}
	for _, entry := range syntax.Blocks(file.Body, "provider") {
		var p pin
		p.version, _ = syntax.Text(syntax.Argument(entry, "version"))
		if hashes, listed := syntax.Argument(entry, "hashes").(*hclsyntax.TupleConsExpr); listed {
			for _, item := range hashes.Exprs {
				hash, _ := syntax.Text(item)
				p.hashes = append(p.hashes, hash)
			}
		}
		read[syntax.Label(entry)] = p
	}
	return read, nil
}

func (p pins) text() []byte {
	var text bytes.Buffer
	for _, address := range slices.Sorted(maps.Keys(p)) {
		fmt.Fprintf(&text, "provider %q {\n  version = %q\n", address, p[address].version)
		if hashes := p[address].hashes; len(hashes) > 0 { // Terraform refuses an empty list.
			fmt.Fprintf(&text, "  hashes = [\"%s\"]\n", strings.Join(hashes, `", "`))
		}
		text.WriteString("}\n")
	}
	return text.Bytes()
}

// onBothHosts returns pins that give either product the versions in p. The user's lock file supplies the other providers,
// and the hashes where it has the same version.
func (p pins) onBothHosts(user pins) pins {
	both := maps.Clone(user)
	for address, chosen := range p {
		for _, hosts := range [][2]string{{terraformHost, openTofuHost}, {openTofuHost, terraformHost}} {
			name, found := strings.CutPrefix(address, hosts[0])
			if twin := hosts[1] + name; found && user[twin].version != chosen.version {
				both[twin] = pin{version: chosen.version}
				if user[address].version == chosen.version && lockfile.SharesHashes(name) {
					both[twin] = user[address]
				}
			}
		}
	}
	maps.Copy(both, p)
	return both
}

// providerStore sees to it that a run downloads each provider once. Before 1.10, two inits cannot share a plugin cache,
// so each has its own, with links to the packages that earlier ones have finished.
type providerStore struct {
	folder *folder
	// downloading is held by an init that may have something to download.
	downloading sync.Mutex
	mutex       sync.Mutex
	// packages is keyed by the package's path within a cache.
	packages map[string]providerPackage
}

type providerPackage struct {
	dir    string
	hashes []string
}

func packagePath(address string, p pin) string {
	return filepath.Join(address, p.version, release.Host().String())
}

// install writes the lock file, has init run with a plugin cache, and returns the pins that init chose.
func (s *providerStore) install(program Program, wanted pins, lockFile string, init func(env ...string) error) (pins, error) {
	if !s.holdsAll(program, wanted) {
		s.downloading.Lock()
		if s.holdsAll(program, wanted) {
			s.downloading.Unlock()
		} else {
			defer s.downloading.Unlock()
		}
	}
	cache, err := s.folder.makeDir()
	if err != nil {
		return nil, err
	}
	if wanted, err = s.lend(cache, wanted); err != nil {
		return nil, err
	}
	if err := safefile.Write(lockFile, wanted.text()); err != nil {
		return nil, err
	}
	// The second variable lets the cache serve a provider that has no hashes. One that has them is still checked.
	if err := init("TF_PLUGIN_CACHE_DIR="+cache, "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE=1"); err != nil {
		return nil, err
	}
	chosen, err := readPins(lockFile)
	s.keep(cache, chosen)
	return chosen, err
}

// holdsAll reports whether the program will find its providers here. With no pins, nobody knows what it needs.
func (s *providerStore) holdsAll(program Program, wanted pins) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	_, other := program.hosts()
	for address, p := range wanted {
		if _, held := s.packages[packagePath(address, p)]; !held && !strings.HasPrefix(address, other) {
			return false
		}
	}
	return len(wanted) > 0
}

// lend links the packages into a cache. A lock file from another platform knows only a package's archive, which is gone;
// if the init that unpacked it vouched for the same release, the pins take over its hashes.
func (s *providerStore) lend(cache string, wanted pins) (pins, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	lent, wanted := maps.Clone(s.packages), maps.Clone(wanted)
	for address, p := range wanted {
		path := packagePath(address, p)
		switch known := lent[path].hashes; {
		case slices.ContainsFunc(p.hashes, func(hash string) bool { return slices.Contains(known, hash) }):
			wanted[address] = pin{p.version, slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.hashes, known))))}
		case len(p.hashes) > 0:
			delete(lent, path) // Only a download can tell whether it is the same package.
		}
	}
	for path, held := range lent {
		path = filepath.Join(cache, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return nil, err
		}
		if err := link(held.dir, path); err != nil {
			return nil, err
		}
	}
	return wanted, nil
}

func (s *providerStore) keep(cache string, chosen pins) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for address, p := range chosen {
		path := packagePath(address, p)
		dir, err := filepath.EvalSymlinks(filepath.Join(cache, path))
		if held, found := s.packages[path]; err == nil && (!found || held.dir != dir) {
			s.packages[path] = providerPackage{dir, p.hashes}
		}
	}
}
