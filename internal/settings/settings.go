// Package settings reads tofuw's environment variables. No file in a project can change them.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"tofuw/internal/pins"
	"tofuw/internal/release"
	"tofuw/resolve"
)

// Mode is how far the preflight may go.
type Mode string

// The modes.
const (
	On     Mode = "on"
	Warn   Mode = "warn"
	Strict Mode = "strict"
	Off    Mode = "off"
)

// The behaviours, beside rules, that TOFUW_DISABLE can name.
const (
	LockCarry       = "lock-carry"
	DestroyExitCode = "destroy-exit-code"
)

// Settings is the environment, checked.
type Settings struct {
	// CacheDir is empty if there is nowhere to keep one.
	CacheDir            string
	Mirror, MirrorToken string
	SigningKey          string
	// Default is the version to use wherever a project leaves the choice open. Require constrains every choice.
	// Either may be zero.
	Default, Require resolve.Pin
	// GlobalVersion, if it is set, stands in for a missing Default. It reads a version manager's files on first use.
	GlobalVersion  func() (resolve.Pin, error)
	Offline, Debug bool
	Preflight      Mode
	Disable        []string
}

// Read returns the settings, and an error for each that has no meaning.
func Read(getenv func(string) string) (Settings, error) {
	value := func(name string) string { return strings.TrimSpace(getenv("TOFUW_" + name)) }
	s := Settings{
		CacheDir: value("CACHE_DIR"), Mirror: value("MIRROR"),
		MirrorToken: value("MIRROR_TOKEN"), SigningKey: value("SIGNING_KEY"),
		Debug:     strings.EqualFold(value("LOG"), "debug"),
		Preflight: Mode(strings.ToLower(cmp.Or(value("PREFLIGHT"), string(On)))),
		Disable:   strings.FieldsFunc(value("DISABLE"), func(r rune) bool { return r == ',' || r == ' ' }),
	}
	if s.CacheDir == "" {
		if dir, err := os.UserCacheDir(); err == nil {
			s.CacheDir = filepath.Join(dir, "tofuw")
		}
	} else if dir, err := filepath.Abs(s.CacheDir); err == nil {
		s.CacheDir = dir
	}
	var faults [4]error
	s.Offline, faults[0] = strconv.ParseBool(cmp.Or(value("OFFLINE"), "0"))
	if faults[0] != nil {
		faults[0] = fmt.Errorf("TOFUW_OFFLINE is %q\nSet it to 1 or 0", value("OFFLINE"))
	}
	if !slices.Contains([]Mode{On, Warn, Strict, Off}, s.Preflight) {
		faults[1] = fmt.Errorf("TOFUW_PREFLIGHT is %q\nSet it to on, warn, strict or off", value("PREFLIGHT"))
	}
	if text := value("DEFAULT_VERSION"); text != "" {
		s.Default, faults[2] = resolve.ParsePin(text, "TOFUW_DEFAULT_VERSION")
	} else {
		s.Default = atlantisDefault(getenv)
	}
	s.GlobalVersion = sync.OnceValues(func() (resolve.Pin, error) { return pins.Global(getenv) })
	if text := value("REQUIRE"); text != "" {
		s.Require, faults[3] = resolve.ParseConstraintPin(text, "TOFUW_REQUIRE")
	}
	return s, errors.Join(faults[:]...)
}

// atlantisDefault is the release that Atlantis means to run. It starts plain tofu for the release that
// answered when the server started, even if the project names that release, so only this variable tells.
func atlantisDefault(getenv func(string) string) resolve.Pin {
	const variable = "ATLANTIS_TERRAFORM_VERSION"
	v, err := release.Parse(strings.TrimSpace(getenv(variable)))
	if err != nil || !release.Since(release.First).Contains(v) || getenv("ATLANTIS_TERRAFORM_DISTRIBUTION") == "terraform" {
		return resolve.Pin{} // It is a Terraform version.
	}
	pin, _ := resolve.ParsePin(v.String(), variable)
	return pin
}

// Stops reports whether the mode lets a finding stop a command.
func (m Mode) Stops() bool { return m == On || m == Strict }

// Disabled reports whether TOFUW_DISABLE names a rule or behaviour.
func (s Settings) Disabled(id string) bool { return slices.Contains(s.Disable, id) }

// Unread points out the settings of tenv and tofuenv that are set, and that tofuw does not read.
func Unread(getenv func(string) string) []string {
	var sentences []string
	for _, group := range [][2]string{
		{"TOFUENV_REMOTE TOFUENV_LIST_URL TOFUENV_URL_TEMPLATE TOFUENV_INSTALL_MODE TOFUENV_LIST_MODE TENV_REMOTE_CONF",
			"a mirror is named in TOFUW_MIRROR"},
		{"TOFUENV_REMOTE_USER TOFUENV_REMOTE_PASSWORD TOFUENV_NETRC_PATH",
			"a mirror's credentials go in its URL, in .netrc or in TOFUW_MIRROR_TOKEN"},
		{"TOFUENV_TOFU_DEFAULT_CONSTRAINT", "use TOFUW_REQUIRE"},
		{"TOFUENV_OPENTOFU_PGP_KEY", "use TOFUW_SIGNING_KEY"},
		{"TENV_AUTO_INSTALL TOFUENV_AUTO_INSTALL", "a missing release is installed unless TOFUW_OFFLINE=1"},
		{"TENV_VALIDATION", "every download is verified"},
		{"TENV_ARCH TOFUENV_ARCH", "tofuw installs for its own architecture"},
	} {
		for name := range strings.FieldsSeq(group[0]) {
			if getenv(name) != "" {
				sentences = append(sentences, name+" is set, but tofuw does not read it; "+group[1])
			}
		}
	}
	return sentences
}
