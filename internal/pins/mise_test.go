//go:build unix

package pins

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

// realMise returns the release that mise would put first on PATH in dir. It is offline, and takes the given releases as installed.
func realMise(t *testing.T, dir string, installed []release.Version, environment []string) string {
	t.Helper()
	home := t.TempDir()
	for _, v := range installed {
		for _, tool := range []string{"opentofu", "tofu", "aqua-opentofu-opentofu"} {
			testtools.Must(t, os.MkdirAll(filepath.Join(home, ".local/share/mise/installs", tool, v.String()), 0o755))
		}
	}
	command := exec.Command(testtools.Need(t, "mise"), "current")
	command.Dir = dir
	command.Env = append([]string{
		"HOME=" + home, "MISE_OFFLINE=1", "MISE_TRUSTED_CONFIG_PATHS=/", "MISE_SYSTEM_CONFIG_DIR=" + home,
	}, environment...)
	out, err := command.Output()
	testtools.Must(t, err)
	return append(strings.Fields(string(out)), "", "")[1]
}

func miseIsRecent(t *testing.T) bool {
	t.Helper()
	command := exec.Command(testtools.Need(t, "mise"), "--version")
	command.Env = []string{"HOME=" + t.TempDir(), "MISE_OFFLINE=1", "CI=1"}
	out, err := command.Output()
	testtools.Must(t, err)
	return slices.Compare(numbers(strings.Fields(string(out))[0]), []int{2026, 9, 15}) >= 0
}

func TestMiseFilesMeanWhatTheyMeanToMise(t *testing.T) {
	var releases []release.Version
	for _, text := range []string{"1.9.1", "1.9.4", "1.10.3", "1.10.9", "1.11.5"} {
		v, _ := release.Parse(text)
		releases = append(releases, v)
	}
	const lock = "[[tools.opentofu]]\nversion = \"1.10.3\"\nbackend = \"aqua:opentofu/opentofu\"\n"
	const monorepo = "monorepo_root = true\n[monorepo]\nconfig_roots = ['sub']\nlockfile = "
	line, other := mise(`"1.10"`), strings.Replace(lock, "1.10.3", "1.10.9", 1)
	for _, test := range []struct {
		files, environment []string
		want               string
		// isRecent is set for what only mise 2026.9 and later do.
		isRecent bool
	}{
		{files: []string{"mise.toml", mise(`"1.9"`)}, want: "1.9.4"},
		{files: []string{"mise.toml", mise(`"1"`)}, want: "1.11.5"},
		{files: []string{"mise.toml", mise(`"latest"`)}, want: "1.11.5"},
		{files: []string{"mise.toml", mise(`"prefix:1.9"`)}, want: "1.9.4"},
		{files: []string{"mise.toml", mise(`{ prefix = "1.9" }`)}, want: "1.9.4"},
		{files: []string{"mise.toml", mise(`[{ version = "1.9.1" }, "1.10"]`)}, want: "1.9.1"},
		{files: []string{"mise.toml", mise(`"sub-0.1:1.11"`)}, want: "1.10.9"},
		{files: []string{"mise.toml", "\ufeff[tools.opentofu]\r\nversion = '1.9.1'\r\n"}, want: "1.9.1"},
		{files: []string{"mise.toml", "[tools]\n'aqua:opentofu/opentofu' = '1.9.1'"}, want: "1.9.1"},
		{files: []string{"mise.toml", "[tools]\ntofu = '1.9.1'"}},
		{files: []string{"mise.toml", "[tools]\ntofu = '1.9.1'\n[tool_alias]\ntofu = 'aqua:opentofu/opentofu'"}, want: "1.9.1"},
		{files: []string{"mise.toml", mise(`"prod"`) + "[tool_alias.opentofu.versions]\nprod = '1.9'"}, want: "1.9.4"},
		{files: []string{"mise.toml", line, toolVersions, "opentofu 1.9.1"}, want: "1.10.9"},
		{files: []string{"mise.toml", line, "sub/" + toolVersions, "opentofu 1.9.1"}, want: "1.9.1"},
		{files: []string{"mise.toml", line, "sub/mise.toml", "[env]\nA = 'tofu'"}, want: "1.10.9"},
		{files: []string{"mise.toml", line, "mise.lock", lock}, want: "1.10.3"},
		{files: []string{"mise.toml", mise(`"latest"`), "mise.lock", lock}, want: "1.10.3"},
		{files: []string{"mise.toml", mise(`"1.9"`), "mise.lock", lock}, want: "1.9.4"},
		{files: []string{"mise.toml", line + "[settings]\nlockfile = false", "mise.lock", lock}, want: "1.10.9"},
		{files: []string{"mise.toml", line, "mise.lock", lock}, environment: []string{"MISE_LOCKFILE=0"}, want: "1.10.9"},
		{files: []string{toolVersions, "opentofu 1.10", "mise.lock", lock}, want: "1.10.9"},
		{files: []string{".mise.local.toml", line, "mise.local.lock", lock}, want: "1.10.3"},
		{files: []string{".config/mise/conf.d/a.toml", line, ".config/mise/mise.lock", lock}, want: "1.10.3"},
		{files: []string{"mise.ci.toml", line, "mise.ci.lock", lock}, environment: []string{"MISE_ENV=ci"}, want: "1.10.3"},
		{files: []string{"mise.a.toml", line, "mise.b.toml", mise(`"1.9.1"`)}, environment: []string{"MISE_ENV=a,b"}, want: "1.9.1"},
		{files: []string{"mise.a.toml", line}},
		{
			files:       []string{"mise.toml", line, "own.toml", mise(`"1.9.1"`)},
			environment: []string{"MISE_DEFAULT_CONFIG_FILENAME=own.toml"}, want: "1.9.1",
		},
		{
			files:       []string{"mise.toml", line, "own.toml", mise(`"1.9.1"`)},
			environment: []string{"MISE_OVERRIDE_CONFIG_FILENAMES=own.toml"}, want: "1.9.1",
		},
		{files: []string{"own", "opentofu 1.9.1"}, environment: []string{"MISE_DEFAULT_TOOL_VERSIONS_FILENAME=own"}, want: "1.9.1"},
		{files: []string{toolVersions, "opentofu 1.10"}, environment: []string{"MISE_OVERRIDE_TOOL_VERSIONS_FILENAMES=none"}},
		{files: []string{"mise.toml", line}, environment: []string{"MISE_CEILING_PATHS=TOP"}},
		{files: []string{"mise.toml", line}, environment: []string{"MISE_CEILING_PATHS=TOP/other"}, want: "1.10.9"},
		{
			files:       []string{"mise.toml", line, "sub/mise.toml", mise(`"1.9"`)},
			environment: []string{"MISE_IGNORED_CONFIG_PATHS=TOP/sub"}, want: "1.10.9",
		},
		{files: []string{"mise.toml", line}, environment: []string{"MISE_OPENTOFU_VERSION=1.9 1.11"}, want: "1.9.4"},
		{
			files:       []string{"mise.toml", mise(`"1"`), "mise.lock", lock},
			environment: []string{"MISE_OPENTOFU_VERSION=1.10"}, want: "1.10.3",
		},
		{
			files: []string{
				"mise.toml", mise(`"latest"`), "mise.lock", strings.Replace(lock, "1.10.3", "1.9.1", 1) + lock,
			}, want: "1.10.3",
		},
		{
			files: []string{
				"mise.toml", mise(`[{ version = "1.9.1", os = ["win"] }, { os = ["linux", "macos"], version = "1.10.3" }]`),
			}, want: "1.10.3", isRecent: true,
		},
		{
			files: []string{"mise.toml", mise(`[{ os = "linux/riscv64", version = "1.9.1" }, "1.10.3"]`)},
			want:  "1.10.3", isRecent: true,
		},
		{
			files: []string{
				"mise.toml", "[[tools.opentofu]]\nversion = '1.9.1'\nos = 'windows'\n" +
					"[[tools.opentofu]]\nversion = '1.10.3'\nos = 'unix'",
			}, want: "1.10.3", isRecent: true,
		},
		{files: []string{"mise.toml", line, "sub/mise.toml", mise(`{ version = "1.9.1", os = ["windows"] }`)}, isRecent: true},
		{files: []string{"mise.toml", line, "mise.ci.toml", mise(`"1.9.1"`), "sub/.miserc.toml", "env = ['ci']"}, want: "1.9.1"},
		{
			files:       []string{"mise.toml", line, "mise.ci.toml", mise(`"1.9.1"`), ".miserc.toml", "env = ['ci']"},
			environment: []string{"MISE_ENV=a"}, want: "1.10.9",
		},
		{files: []string{"mise.toml", line, "mise.unix.toml", mise(`"1.9.1"`)}, want: "1.10.9"},
		{
			files: []string{
				"mise.toml", line, "mise.unix.toml", mise(`"1.9.1"`), ".config/miserc.toml", "auto_env = true",
			}, want: "1.9.1", isRecent: true,
		},
		{files: []string{"mise/conf.d/a.ci.toml", line, "mise/conf.d/.b.toml", mise(`"1.9"`)}, want: "1.10.9", isRecent: true},
		{files: []string{"mise/conf.d/a.ci.toml", line}, environment: []string{"MISE_ENV_CONF_D=1"}, isRecent: true},
		{
			files:       []string{"mise/conf.d/a.ci.toml", line, "mise.toml", mise(`"1.9"`)},
			environment: []string{"MISE_ENV_CONF_D=1", "MISE_ENV=ci"}, want: "1.10.9", isRecent: true,
		},
		{files: []string{"mise/conf.d/a/mise.toml", line, "mise/mise.lock", lock}, want: "1.10.3", isRecent: true},
		{
			files: []string{
				"mise.toml", monorepo + "true", "mise.lock", lock, "sub/mise.toml", line, "sub/mise.lock", other,
			}, want: "1.10.3", isRecent: true,
		},
		{
			files: []string{"mise.toml", monorepo + "true", "sub/mise.toml", line, "sub/mise.lock", lock},
			want:  "1.10.3", isRecent: true,
		},
		{
			files:       []string{"mise.toml", monorepo + "true", "mise.ci.lock", lock, "sub/mise.ci.toml", line},
			environment: []string{"MISE_ENV=ci"}, want: "1.10.3", isRecent: true,
		},
		{files: []string{"mise.toml", monorepo + "false", "mise.lock", lock, "sub/mise.toml", line}, want: "1.10.9", isRecent: true},
		{
			files: []string{
				"mise.toml", monorepo + "true", "mise.lock", lock, "sub/mise.toml", "monorepo_root = true\n" + line,
			}, want: "1.10.9", isRecent: true,
		},
	} {
		t.Run("", func(t *testing.T) {
			top := t.TempDir()
			testtools.Write(t, top, append(test.files, "sub/main.tf", "")...)
			for i, variable := range test.environment {
				test.environment[i] = strings.Replace(variable, "TOP", top, 1)
			}
			found, err := finder(test.environment...).Find(filepath.Join(top, "sub"))
			testtools.Must(t, err)
			v, _ := found.Pin.Among(releases)
			if (found.Pin.IsZero() || found.Pin.Text == systemPin) != (test.want == "") || test.want != "" && v.String() != test.want {
				t.Errorf("%q: got %+v", test.files, found.Pin)
			}
			if test.isRecent && !miseIsRecent(t) {
				return
			}
			if got := realMise(t, filepath.Join(top, "sub"), releases, test.environment); got != test.want {
				t.Errorf("%q: mise takes %q", test.files, got)
			}
		})
	}
}

// Each file gets a version of its own, and the winner is deleted until none is left.
func TestMiseFilesComeInMisesOrder(t *testing.T) {
	dir, environment := t.TempDir(), []string{"MISE_ENV=ci"}
	patterns := miseNames + " " + strings.ReplaceAll(miseEnvNames, "ENV", "ci") +
		" " + strings.ReplaceAll(miseEnvNames, "ENV", "ci.local")
	names := strings.Fields(strings.ReplaceAll(patterns, "*", "a") + " " + strings.ReplaceAll(patterns, "*", "b"))
	isRecent := miseIsRecent(t)
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		if isRecent {
			return strings.HasPrefix(name, ".rtx")
		}
		return strings.Contains(name, "conf.d") && filepath.Dir(name) != ".config/mise/conf.d"
	})
	for i, name := range names {
		testtools.Write(t, dir, name, mise(`"`+release.Version{Major: 1, Minor: 9, Patch: i}.String()+`"`))
	}
	for range names {
		found, err := finder(environment...).Find(dir)
		testtools.Must(t, err)
		if got := realMise(t, dir, nil, environment); got != found.Pin.Text {
			t.Errorf("got %s from %s, and mise takes %s", found.Pin.Text, found.Pin.Place, got)
		}
		testtools.Must(t, os.Remove(found.Pin.File))
	}
}
