package pins

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"tofuw/internal/safefile"
)

// miseSettings is those of mise's settings that choose its files in one directory.
type miseSettings struct {
	// environments is separated by commas, and has the one that wins last.
	environments string
	// fragmentsNameEnvironments is set if conf.d/tools.ci.toml is read only in the environment ci.
	fragmentsNameEnvironments bool
	// isPastCeiling is set if mise's search stops before the directory. ignored is a list of paths, as PATH is.
	isPastCeiling bool
	ignored, home string
}

// miseSettings is for d, in a search that began in start. A variable comes first, and then the nearest .miserc.toml.
func (f *Finder) miseSettings(d *directory, start string) miseSettings {
	s := miseSettings{ignored: f.Getenv("MISE_IGNORED_CONFIG_PATHS"), home: homeDir(f.Getenv)}
	s.isPastCeiling = slices.ContainsFunc(s.targets(f.Getenv("MISE_CEILING_PATHS")), func(ceiling string) bool {
		return safefile.IsWithin(safefile.Physical(d.path), ceiling) && safefile.IsWithin(ceiling, safefile.Physical(start))
	})
	var written map[string]string
	if d.hasEnvironments == nil {
		d.hasEnvironments = new(d.below().mayHaveEnvironments())
	}
	if *d.hasEnvironments {
		written = f.miserc(start)
	}
	s.environments = cmp.Or(f.Getenv("MISE_ENV"), f.Getenv("MISE_PROFILE"), f.Getenv("MISE_ENVIRONMENT"), written["env"])
	if isOn(cmp.Or(f.Getenv("MISE_AUTO_ENV"), written["auto_env"])) {
		family, system, architecture := misePlatform()
		s.environments = strings.Join([]string{family, system, system + "-" + architecture, s.environments}, ",")
	}
	s.fragmentsNameEnvironments = isOn(cmp.Or(f.Getenv("MISE_ENV_CONF_D"), written["env_conf_d"]))
	return s
}

// miserc has each setting from the nearest .miserc.toml that has it. A list is joined with commas.
func (f *Finder) miserc(start string) map[string]string {
	said := map[string]string{}
	for d := range f.upward(start) {
		for _, path := range slices.Concat(d.below().glob(".miserc.toml"), d.below().glob(".config/miserc.toml")) {
			lists := map[string][]string{}
			for _, v := range f.tomlValues(path, "env") {
				if len(v.key) == 1 && v.kind != tomlHeader {
					lists[v.key[0]] = append(lists[v.key[0]], v.text)
				}
			}
			for name, list := range lists {
				said[name] = cmp.Or(said[name], strings.Join(list, ","))
			}
		}
	}
	return said
}

func (s miseSettings) targets(list string) (paths []string) {
	for _, path := range filepath.SplitList(list) {
		if rest, found := strings.CutPrefix(path, "~"); found {
			path = filepath.Join(s.home, rest)
		}
		if path != "" {
			paths = append(paths, safefile.Physical(path))
		}
	}
	return paths
}

// skips reports whether mise is told to leave a file of the directory's unread.
func (s miseSettings) skips(file string) bool {
	return s.isPastCeiling || slices.ContainsFunc(s.targets(s.ignored), func(ignored string) bool {
		return safefile.IsWithin(ignored, safefile.Physical(file))
	})
}

// environmentOf is the one environment in which a file in conf.d is read. It is empty if the file is read in all.
func (s miseSettings) environmentOf(fragment string) string {
	_, environment, _ := strings.Cut(strings.TrimSuffix(strings.TrimSuffix(filepath.Base(fragment), ".toml"), ".local"), ".")
	if !s.fragmentsNameEnvironments {
		return ""
	}
	return environment
}

// misePlatform is this machine in mise's words.
func misePlatform() (family, system, architecture string) {
	family = "unix"
	if runtime.GOOS == "windows" {
		family = "windows"
	}
	return family, miseWord(runtime.GOOS), miseWord(runtime.GOARCH)
}

func miseWord(word string) string {
	switch word {
	case "darwin":
		return "macos"
	case "win":
		return "windows"
	case "amd64", "x86_64":
		return "x64"
	case "aarch64":
		return "arm64"
	}
	return word
}

// isThisPlatform takes a name such as linux, unix or macos/arm64.
func isThisPlatform(name string) bool {
	family, system, architecture := misePlatform()
	wantedSystem, wantedArchitecture, hasArchitecture := strings.Cut(name, "/")
	return (wantedSystem == family || miseWord(wantedSystem) == system) &&
		(!hasArchitecture || miseWord(wantedArchitecture) == architecture)
}

func isOn(text string) bool { return text != "" && !isOff(text) }

func isOff(text string) bool {
	return slices.Contains([]string{"0", "false", "no", "n", "off"}, strings.ToLower(text))
}
