package pins

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/safefile"
)

// mise's project files, lowest precedence first.
// In the second list, ENV stands for each environment, and then for that with ".local".
const (
	miseNames = ".config/mise/conf.d/*.toml .config/mise/conf.d/*/mise.toml .config/mise/conf.d/*/mise.local.toml " +
		".config/mise/config.toml .config/mise/mise.toml .config/mise.toml " +
		".mise/conf.d/*.toml .mise/conf.d/*/mise.toml .mise/conf.d/*/mise.local.toml .mise/config.toml " +
		"mise/conf.d/*.toml mise/conf.d/*/mise.toml mise/conf.d/*/mise.local.toml mise/config.toml .rtx.toml mise.toml .mise.toml " +
		".config/mise/config.local.toml .config/mise/mise.local.toml .config/mise.local.toml " +
		".mise/config.local.toml mise/config.local.toml .rtx.local.toml mise.local.toml .mise.local.toml"
	miseEnvNames = ".config/mise/conf.d/*.ENV.toml .config/mise/conf.d/*/mise.ENV.toml " +
		".config/mise/config.ENV.toml .config/mise.ENV.toml " +
		"mise/conf.d/*.ENV.toml mise/conf.d/*/mise.ENV.toml mise/config.ENV.toml mise.ENV.toml " +
		".mise/conf.d/*.ENV.toml .mise/conf.d/*/mise.ENV.toml .mise/config.ENV.toml .mise.ENV.toml"
)

// miseFiles lists the project files that mise reads in d, highest precedence first.
func (f *Finder) miseFiles(d *directory, settings miseSettings) (paths []string) {
	add := func(pattern, environment string) {
		paths = append(paths, slices.DeleteFunc(d.below().glob(pattern), func(file string) bool {
			return strings.HasPrefix(path.Base(pattern), "*") && settings.environmentOf(file) != environment
		})...)
	}
	if own := f.Getenv("MISE_OVERRIDE_CONFIG_FILENAMES"); own != "" {
		for name := range strings.SplitSeq(own, ":") {
			add(name, "")
		}
	} else if f.Getenv("MISE_DEFAULT_CONFIG_FILENAME") != "" || d.mayHoldMiseFiles() {
		for name := range strings.FieldsSeq(miseNames) {
			add(name, "")
			if name == "mise.toml" && f.Getenv("MISE_DEFAULT_CONFIG_FILENAME") != "" {
				add(f.Getenv("MISE_DEFAULT_CONFIG_FILENAME"), "")
			}
		}
	}
	for environment := range strings.FieldsFuncSeq(settings.environments, func(r rune) bool { return r == ',' }) {
		for _, suffix := range []string{"", ".local"} {
			for name := range strings.FieldsSeq(miseEnvNames) {
				add(strings.Replace(name, "ENV", environment+suffix, 1), environment)
			}
		}
	}
	slices.Reverse(paths)
	return slices.DeleteFunc(paths, func(path string) bool { return isGlobal(path, f.Getenv) || settings.skips(path) })
}

// mayHoldMiseFiles spares most directories a search for each of miseNames.
func (d *directory) mayHoldMiseFiles() bool {
	return !d.isListed || slices.ContainsFunc(d.names, func(name string) bool {
		stem, _, _ := strings.Cut(strings.TrimPrefix(name, "."), ".")
		return strings.EqualFold(stem, "mise") || strings.EqualFold(stem, "config") || strings.EqualFold(stem, "rtx")
	})
}

// toolVersionsFiles lists d's .tool-versions under each name that mise is told to read, highest precedence first.
func (f *Finder) toolVersionsFiles(d *directory, settings miseSettings) (paths []string) {
	names := cmp.Or(f.Getenv("MISE_OVERRIDE_TOOL_VERSIONS_FILENAMES"),
		toolVersions+":"+f.Getenv("MISE_DEFAULT_TOOL_VERSIONS_FILENAME"))
	for name := range strings.SplitSeq(names, ":") {
		if name != "" && name != "none" && d.has(name) && !settings.skips(filepath.Join(d.path, name)) {
			paths = slices.Insert(paths, 0, filepath.Join(d.path, name))
		}
	}
	return paths
}

func homeDir(getenv func(string) string) string { return cmp.Or(getenv("HOME"), getenv("USERPROFILE")) }

// tree holds the folders below one directory that have been looked at, by their relative paths. A missing one is nil.
type tree map[string]*directory

func (d *directory) below() tree {
	if d.folders == nil {
		d.folders = tree{".": d}
	}
	return d.folders
}

func (t tree) at(folder string) *directory {
	d, known := t[folder]
	if parent := path.Dir(folder); !known && parent != folder {
		if in := t.at(parent); in != nil && in.has(path.Base(folder)) {
			d = list(filepath.Join(in.path, path.Base(folder)))
		}
		t[folder] = d
	}
	return d
}

// glob lists what matches a pattern, sorted. As in a shell, a * takes no name that starts with a dot.
func (t tree) glob(pattern string) (paths []string) {
	folder, base := path.Split(pattern)
	if above, _, hasStar := strings.Cut(pattern, "*"); hasStar {
		folder, _ = path.Split(above)
	}
	switch in := t.at(path.Clean(folder)); {
	case in == nil:
	case strings.Contains(pattern, "*"):
		names, _ := fs.Glob(os.DirFS(in.path), pattern[len(folder):])
		for _, name := range names {
			if name[0] != '.' {
				paths = append(paths, filepath.Join(in.path, name))
			}
		}
	case in.has(base):
		paths = []string{filepath.Join(in.path, base)}
	}
	return paths
}

// mayHaveEnvironments reports whether the environment can make a difference here.
// It seldom can, and then no .miserc.toml is looked for.
func (t tree) mayHaveEnvironments() bool {
	return slices.ContainsFunc([]string{".", ".config", ".config/mise", "mise", ".mise"}, func(folder string) bool {
		d := t.at(folder)
		return d != nil && (!d.isListed && d.has("mise.toml") || slices.ContainsFunc(d.names, func(name string) bool {
			stem, isTOML := strings.CutSuffix(strings.TrimPrefix(name, "."), ".toml")
			return name == "conf.d" || isTOML && strings.Contains(strings.TrimSuffix(stem, ".local"), ".")
		}))
	})
}

// isGlobal reports whether a file holds one person's or one machine's defaults, which are no project's pin.
func isGlobal(path string, getenv func(string) string) bool {
	if safefile.SameFile(path, cmp.Or(getenv("MISE_GLOBAL_CONFIG_FILE"), getenv("MISE_CONFIG_FILE"))) {
		return true
	}
	folder := miseFolder(path)
	if filepath.Base(folder) != "mise" && getenv("MISE_CONFIG_DIR") == "" {
		return false
	}
	configHome := cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(homeDir(getenv), ".config"))
	return safefile.SameFile(folder, cmp.Or(getenv("MISE_CONFIG_DIR"), filepath.Join(configHome, "mise"))) ||
		safefile.SameFile(folder, "/etc/mise")
}

// miseFolder is the folder that a file of mise's belongs to, which for one in or below conf.d is the folder above that.
func miseFolder(path string) string {
	folder := filepath.Dir(path)
	for _, fragments := range []string{folder, filepath.Dir(folder)} {
		if filepath.Base(fragments) == "conf.d" {
			return filepath.Dir(fragments)
		}
	}
	return folder
}
