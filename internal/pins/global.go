package pins

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/resolve"
)

// manager is a version manager, and where it keeps the version for directories that have no pin.
type manager struct {
	name string
	// sources is its files, as absolute paths, and its variables, in the order in which it reads them.
	sources []string
	// installs has a folder for each release that it has installed.
	installs string
}

// Global returns the global version of tenv, tofuenv, mise or asdf, or the zero pin.
// If several have one, the manager that PATH reaches first wins.
func Global(getenv func(string) string) (resolve.Pin, error) {
	f := &Finder{Getenv: getenv}
	managers := []manager{f.tenv(), f.tofuenv(), f.mise(), f.asdf()}
	positions := f.positionsOnPath(managers)
	slices.SortStableFunc(managers, func(a, b manager) int { return cmp.Compare(positions[a.name], positions[b.name]) })
	for _, m := range managers {
		for _, source := range m.sources {
			pin, err := f.globalIn(source)
			if err != nil || pin.Text == systemPin {
				return resolve.Pin{}, err
			}
			if !pin.IsZero() {
				return m.asInstalled(pin), nil
			}
		}
	}
	return resolve.Pin{}, nil
}

func (f *Finder) globalIn(source string) (resolve.Pin, error) {
	switch {
	case !filepath.IsAbs(source):
		if text := strings.TrimSpace(f.Getenv(source)); text != "" {
			return parseToolVersion(text, source)
		}
	case !safefile.IsFile(source):
	case filepath.Base(source) == "version":
		d, err := f.read(source)
		if err != nil {
			return resolve.Pin{}, err
		}
		for statement := range d.statements() {
			return parseToolVersion(d.at(statement), d.place(statement.start).String())
		}
	default:
		pin, _, err := f.readPin(source, filepath.Dir(source))
		return pin, err
	}
	return resolve.Pin{}, nil
}

// asInstalled makes a version such as latest or 1.9 mean what it does to the manager: the newest such
// release that it has installed.
func (m manager) asInstalled(pin resolve.Pin) resolve.Pin {
	if !pin.Exact.IsZero() || pin.Wish == resolve.Oldest {
		return pin
	}
	var installed []release.Version
	entries, _ := os.ReadDir(m.installs) // It may have installed nothing.
	for _, entry := range entries {
		if v, err := release.Parse(entry.Name()); err == nil {
			installed = append(installed, v)
		}
	}
	if newest, err := pin.Among(release.Sorted(installed)); err == nil {
		pin.Exact = newest
		pin.Text += " (" + newest.String() + " in " + m.name + ")"
	}
	return pin
}

// positionsOnPath gives each manager the position of the first directory on PATH with a tofu of its own.
// Those that have none come last.
func (f *Finder) positionsOnPath(managers []manager) map[string]int {
	dirs := filepath.SplitList(f.Getenv("PATH"))
	positions := map[string]int{}
	for _, m := range managers {
		positions[m.name] = len(dirs)
	}
	for i, dir := range slices.Backward(dirs) {
		target, err := filepath.EvalSymlinks(filepath.Join(dir, release.Host().Executable("tofu")))
		if err != nil {
			continue
		}
		steps := strings.Split(filepath.ToSlash(dir+"/"+target), "/")
		for _, m := range managers {
			isBeside := safefile.IsFile(filepath.Join(filepath.Dir(target), release.Host().Executable(m.name)))
			if slices.Contains(steps, m.name) || slices.Contains(steps, "."+m.name) || m.name == "tenv" && isBeside {
				positions[m.name] = i
			}
		}
	}
	return positions
}

// inHome is a path below the home directory. It is empty if there is no home.
func (f *Finder) inHome(steps ...string) string { return below(homeDir(f.Getenv), steps...) }

// below is an absolute path, or empty if dir is.
func below(dir string, steps ...string) string {
	if dir == "" {
		return ""
	}
	path, _ := filepath.Abs(filepath.Join(dir, filepath.Join(steps...))) // It is empty if the working directory is gone.
	return path
}

func (f *Finder) tenv() manager {
	root := cmp.Or(f.Getenv("TENV_ROOT"), f.Getenv("TOFUENV_ROOT"), f.Getenv("TFENV_ROOT"), f.inHome(".tenv"))
	return manager{
		name:     "tenv",
		installs: below(root, "OpenTofu"),
		sources: []string{
			f.inHome(VersionFile), f.inHome(toolVersions), "TOFUENV_TOFU_DEFAULT_VERSION", below(root, "OpenTofu", "version"),
		},
	}
}

// tofuenv keeps its files beside its own bin directory, unless it is told otherwise.
func (f *Finder) tofuenv() manager {
	var installation string
	for _, dir := range filepath.SplitList(f.Getenv("PATH")) {
		if program := filepath.Join(dir, "tofuenv"); installation == "" && filepath.IsAbs(dir) && safefile.IsFile(program) {
			target, _ := filepath.EvalSymlinks(program) // It has just been found.
			installation = filepath.Dir(filepath.Dir(target))
		}
	}
	root := cmp.Or(f.Getenv("TOFUENV_CONFIG_DIR"), f.Getenv("TOFUENV_ROOT"), installation, f.inHome(".tofuenv"))
	return manager{
		name: "tofuenv", installs: below(root, "versions"), sources: []string{f.inHome(VersionFile), below(root, "version")},
	}
}

func (f *Finder) mise() manager {
	configHome := cmp.Or(f.Getenv("XDG_CONFIG_HOME"), f.inHome(".config"))
	sources := append(f.miseConfigs(cmp.Or(f.Getenv("MISE_CONFIG_DIR"), below(configHome, "mise"))), f.inHome(toolVersions))
	if own := cmp.Or(f.Getenv("MISE_GLOBAL_CONFIG_FILE"), f.Getenv("MISE_CONFIG_FILE")); own != "" {
		sources = []string{below(own)}
	}
	sources = append(sources, f.miseConfigs(cmp.Or(f.Getenv("MISE_SYSTEM_CONFIG_DIR"), "/etc/mise"))...)

	dataHome := cmp.Or(f.Getenv("XDG_DATA_HOME"), f.Getenv("LOCALAPPDATA"), f.inHome(".local", "share"))
	data := cmp.Or(f.Getenv("MISE_DATA_DIR"), below(dataHome, "mise"))
	return manager{
		name: "mise", sources: sources,
		installs: below(cmp.Or(f.Getenv("MISE_INSTALLS_DIR"), below(data, "installs")), "opentofu"),
	}
}

// miseConfigs lists the files that mise reads in one of its own folders, highest precedence first.
func (f *Finder) miseConfigs(folder string) []string {
	if !safefile.IsDir(folder) {
		return nil
	}
	paths, _ := filepath.Glob(below(folder, "conf.d", "*.toml")) // A folder whose name is no pattern has none.
	middles := []string{""}
	for environment := range strings.FieldsFuncSeq(f.Getenv("MISE_ENV"), func(r rune) bool { return r == ',' }) {
		middles = append(middles, "."+environment)
	}
	for _, local := range []string{"", ".local"} {
		for _, middle := range middles {
			paths = append(paths, below(folder, "config"+middle+local+".toml"), below(folder, "mise"+middle+local+".toml"))
		}
	}
	slices.Reverse(paths)
	return paths
}

func (f *Finder) asdf() manager {
	name := cmp.Or(f.Getenv("ASDF_TOOL_VERSIONS_FILENAME"), f.Getenv("ASDF_DEFAULT_TOOL_VERSIONS_FILENAME"), toolVersions)
	return manager{
		name:     "asdf",
		sources:  []string{"ASDF_OPENTOFU_VERSION", f.inHome(name)},
		installs: below(cmp.Or(f.Getenv("ASDF_DATA_DIR"), f.inHome(".asdf")), "installs", "opentofu"),
	}
}
