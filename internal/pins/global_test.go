package pins

import (
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
	"tofuw/internal/release"
)

func TestTheGlobalVersionOfEachManager(t *testing.T) {
	const tenv, mise = ".tenv/OpenTofu/version", ".config/mise/config.toml"
	tools := func(version string) string { return "[tools]\nopentofu = \"" + version + "\"\n" }
	tofu := release.Host().Executable("tofu")
	// A ~ stands for the home directory, which the files are in.
	for _, test := range []struct {
		variables string
		files     []string
		want      string
	}{
		{"", nil, ""},
		{"", []string{tenv, "\ufeffv1.9.1\r\n"}, "1.9.1 at ~/" + tenv + ":1"},
		{"", []string{tenv, "\n"}, ""},
		{"TENV_ROOT=~/opt", []string{tenv, "1.9.0", "opt/OpenTofu/version", "1.9.1"}, "1.9.1 at ~/opt/OpenTofu/version:1"},
		{"TOFUENV_TOFU_DEFAULT_VERSION=1.9.1", []string{tenv, "1.9.0"}, "1.9.1 at TOFUENV_TOFU_DEFAULT_VERSION"},
		{"", []string{tenv, "1.9.0", VersionFile, "1.9.1"}, "1.9.1 at ~/.opentofu-version:1"},
		{"", []string{tenv, "latest", ".tenv/OpenTofu/1.9.1/tofu", ""}, "1.9.1 at ~/" + tenv + ":1"},

		{"", []string{".tofuenv/version", "1.9.1"}, "1.9.1 at ~/.tofuenv/version:1"},
		{"TOFUENV_CONFIG_DIR=~/var", []string{"var/version", "1.9.1"}, "1.9.1 at ~/var/version:1"},
		{"PATH=~/opt/bin", []string{"opt/bin/tofuenv", "", "opt/version", "1.9.1"}, "1.9.1 at ~/opt/version:1"},

		{"", []string{mise, tools("1.9.1")}, "1.9.1 at ~/" + mise + ":2"},
		{"", []string{mise, tools("1.9.0"), ".config/mise/config.local.toml", tools("1.9.1")},
			"1.9.1 at ~/.config/mise/config.local.toml:2"},
		{"MISE_ENV=ci", []string{mise, tools("1.9.0"), ".config/mise/mise.ci.toml", tools("1.9.1")},
			"1.9.1 at ~/.config/mise/mise.ci.toml:2"},
		{"XDG_CONFIG_HOME=~/x", []string{mise, tools("1.9.0"), "x/mise/conf.d/a.toml", tools("1.9.1")},
			"1.9.1 at ~/x/mise/conf.d/a.toml:2"},
		{"MISE_GLOBAL_CONFIG_FILE=~/a.toml", []string{mise, tools("1.9.0"), "a.toml", tools("1.9.1")}, "1.9.1 at ~/a.toml:2"},
		{"", []string{"etc/config.toml", tools("1.9.1")}, "1.9.1 at ~/etc/config.toml:2"},
		{"", []string{
			mise, tools("1.9"), ".local/share/mise/installs/opentofu/1.9.1/tofu",
			"", ".local/share/mise/installs/opentofu/1.11.5/tofu", "",
		},
			"1.9.1 at ~/" + mise + ":2"},
		{"", []string{mise, tools("system")}, ""},

		{"", []string{toolVersions, "nodejs 22\nopentofu 1.9.1\n"}, "1.9.1 at ~/.tool-versions:2"},
		{"ASDF_TOOL_VERSIONS_FILENAME=.tools", []string{".tools", "opentofu 1.9.1"}, "1.9.1 at ~/.tools:1"},
		{"ASDF_OPENTOFU_VERSION=1.9.1 PATH=~/.asdf/shims",
			[]string{toolVersions, "opentofu 1.9.0", ".asdf/shims/" + tofu, ""}, "1.9.1 at ASDF_OPENTOFU_VERSION"},

		// A manager that was tried once does not outvote the one in use.
		{"PATH=~/.local/share/mise/shims", []string{tenv, "1.9.0", mise, tools("1.9.1"), ".local/share/mise/shims/" + tofu, ""},
			"1.9.1 at ~/" + mise + ":2"},
	} {
		home, err := filepath.EvalSymlinks(t.TempDir())
		testtools.Must(t, err)
		testtools.Write(t, home, test.files...)
		variables := environ.Variables(strings.Fields(strings.ReplaceAll("HOME=~ MISE_SYSTEM_CONFIG_DIR=~/etc "+
			test.variables, "~", home)))
		pin, err := Global(variables.Get)
		got := ""
		if !pin.IsZero() {
			got = pin.Exact.String() + " at " + filepath.ToSlash(strings.Replace(pin.Place, home, "~", 1))
		}
		if got != test.want || err != nil {
			t.Errorf("%s %q: got %q, %v", test.variables, test.files, got, err)
		}
	}
}
