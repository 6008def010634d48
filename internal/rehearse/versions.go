package rehearse

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
	"tofuw/lockfile"
)

// Is reports whether two programs are one release, wherever they lie.
func (p Program) Is(other Program) bool {
	return p.Product == other.Product && p.Version == other.Version
}

// checkAge refuses a Terraform before 0.13. It names providers in another way, and OpenTofu cannot read its state.
func checkAge(v release.Version) error {
	if v.IsZero() || v.Major > 0 || v.Minor >= 13 {
		return nil
	}
	return fmt.Errorf(
		"a rehearsal needs Terraform 0.13 or later, and this is Terraform %s; upgrade the root to 0.13 and apply it first", v)
}

// versions is the version of each provider and registry module, by names that are the same for both programs.
func (w *workdir) versions() map[string]string {
	versions := map[string]string{}
	own, _ := w.program.hosts()
	for address, entry := range w.locked {
		_, source, _ := strings.Cut(address, "/")
		if name, isOwn := strings.CutPrefix(address, own+"/"); isOwn || w.locked[own+"/"+source].Version == "" {
			versions["provider "+name] = entry.Version
		}
	}
	for _, module := range readManifest(w.dataPath()).Modules {
		versions["module "+module.Key] = module.Version
	}
	return versions
}

// noteVersions names what the new program gets at another version.
func (rh *rehearsal) noteVersions() {
	old, proposed := rh.versions[oldSide], rh.versions[newSide]
	for _, name := range slices.Sorted(maps.Keys(proposed)) {
		if old[name] != "" && proposed[name] != "" && old[name] != proposed[name] {
			rh.row.Notes = append(rh.row.Notes, fmt.Sprintf("%s goes from %s to %s", name, old[name], proposed[name]))
		}
	}
}

// pluginsDir is where Terraform 0.13 installs providers.
// It has no lock file, but its init keeps the versions that it finds there.
const pluginsDir = "plugins"

// selectedPlugins reads the versions that Terraform 0.13 has chosen. Any other program's data directory has none.
func selectedPlugins(dataDir string) sandbox.LockEntries {
	var selections map[string]struct{ Version string }
	text, _ := safefile.Read(filepath.Join(dataDir, pluginsDir, "selections.json"), syntax.MaxSize)
	_ = json.Unmarshal(text, &selections) // Without the file, init chooses afresh.
	locked := sandbox.LockEntries{}
	for address, selected := range selections {
		locked[address] = lockfile.Locked{Address: address, Version: selected.Version}
	}
	return locked
}

// takePlugins starts the old program with the providers that Terraform 0.13 has in the directory.
// init only reads or replaces the links.
func (w *workdir) takePlugins() (err error) {
	if w.side != oldSide {
		return nil
	}
	for address, entry := range selectedPlugins(w.root.dataDir) {
		version := filepath.Join(pluginsDir, address, entry.Version)
		if !filepath.IsLocal(version) {
			continue
		}
		// Under Rosetta, the program's platform is not tofuw's.
		platforms, _ := os.ReadDir(filepath.Join(w.root.dataDir, version))
		for _, platform := range platforms {
			installed := safefile.Physical(filepath.Join(w.root.dataDir, version, platform.Name()))
			err = errors.Join(err, os.MkdirAll(w.dataPath(version), 0o700))
			err = errors.Join(err, sandbox.Link(installed, w.dataPath(version, platform.Name())))
		}
	}
	return err
}

// lockPlugins writes a lock file after an init of Terraform 0.13, which writes none, so that its versions can be read.
func (w *workdir) lockPlugins() error {
	if locked := selectedPlugins(w.dataPath()); len(locked) > 0 {
		return w.writeLock(locked)
	}
	return nil
}
