// Package settings reads tofuw's environment variables. No file in a project can change them.
package settings

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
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
	DefaultVersion      string
	Offline, Debug      bool
	Preflight           Mode
	Disable             []string
}

// Read returns the settings, and an error for the first that has no meaning.
func Read(getenv func(string) string) (Settings, error) {
	value := func(name string) string { return strings.TrimSpace(getenv("TOFUW_" + name)) }
	s := Settings{
		CacheDir: value("CACHE_DIR"), Mirror: value("MIRROR"), MirrorToken: value("MIRROR_TOKEN"), SigningKey: value("SIGNING_KEY"),
		DefaultVersion: value("DEFAULT_VERSION"), Debug: strings.EqualFold(value("LOG"), "debug"),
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
	var err error
	if s.Offline, err = strconv.ParseBool(cmp.Or(value("OFFLINE"), "0")); err != nil {
		return s, fmt.Errorf("TOFUW_OFFLINE is %q\nSet it to 1 or 0", value("OFFLINE"))
	}
	if !slices.Contains([]Mode{On, Warn, Strict, Off}, s.Preflight) {
		return s, fmt.Errorf("TOFUW_PREFLIGHT is %q\nSet it to on, warn, strict or off", value("PREFLIGHT"))
	}
	return s, nil
}

// Disabled reports whether TOFUW_DISABLE names a rule or behaviour.
func (s Settings) Disabled(id string) bool { return slices.Contains(s.Disable, id) }
