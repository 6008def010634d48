//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

// terragruntRoot keeps each unit's state in the unit's own directory.
const terragruntRoot = `
terraform {
  source = "${get_parent_terragrunt_dir()}/module"
}
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_terragrunt_dir()}/state" }
}
`

const terragruntUnit = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n"

// newTerragruntUser has real releases on a mirror, and on PATH the real Terragrunt and Terraform, with tofuw as tofu.
func newTerragruntUser(t *testing.T, files ...string) *user {
	t.Helper()
	bin := t.TempDir()
	for name, path := range map[string]string{
		"tofu": fixture.tofuw, "terragrunt": testtools.Need(t, "terragrunt"), "terraform": testtools.Need(t, "terraform"),
	} {
		testtools.Must(t, os.Symlink(path, filepath.Join(bin, name)))
	}
	files = append(files, "root.hcl", terragruntRoot, "module/main.tf", plainResource)
	return newRealUser(t, files...).with("PATH="+bin+":/usr/bin:/bin", "TG_NON_INTERACTIVE=true", "CHECKPOINT_DISABLE=1")
}

func (u *user) inShell(script string) outcome { return u.capture(u.program("sh", "-ec", script)) }

// unitsRanOn checks which release wrote each unit's state.
func (u *user) unitsRanOn(want map[string]string) {
	u.t.Helper()
	for unit, version := range want {
		var state struct {
			Writer string `json:"terraform_version"`
		}
		testtools.Must(u.t, json.Unmarshal([]byte(testtools.Read(u.t, u.dir, unit, "state")), &state))
		if state.Writer != version {
			u.t.Errorf("%s ran on %s, want %s", unit, state.Writer, version)
		}
	}
}

func TestTerragruntUnitsKeepTheirPinsWhereverTheyAreDownloadedTo(t *testing.T) {
	t.Parallel()
	const needsBase = "dependency \"base\" {\n  config_path  = \"../base\"\n  mock_outputs = {}\n}\n"
	base := newTerragruntUser(t, ".opentofu-version", "1.9.1", "live/base/terragrunt.hcl", terragruntUnit,
		"live/app/terragrunt.hcl", terragruntUnit+needsBase,
		"live/own/terragrunt.hcl", terragruntUnit+`download_dir = get_env("OUTSIDE")`)
	scripts := map[string]string{
		"live/base live/app": `cd live; TG_DOWNLOAD_DIR=$OUTSIDE/.terragrunt-cache terragrunt run --all --queue-exclude-dir own apply`,
		"live/app":           `cd live/app; terragrunt apply -auto-approve --download-dir "$OUTSIDE"`,
		"live/own":           `ln -s "$PWD" ../link; cd ../link/live/own; terragrunt apply -auto-approve`,
	}
	if runtime.GOOS == "linux" {
		scripts["live/base"] = `top=$PWD; cd "$(mktemp -d "$OUTSIDE/XXXX")"; TG_DOWNLOAD_DIR=$OUTSIDE terragrunt apply -auto-approve --working-dir "$top/live/base"`
	}
	for units, script := range scripts {
		u, want := base.with("OUTSIDE="+t.TempDir()), map[string]string{}
		for unit := range strings.FieldsSeq(units) {
			want[unit] = "1.9.1"
			testtools.Must(t, os.RemoveAll(filepath.Join(u.dir, unit, "state")))
		}
		u.inShell(script).exits(0).lacks("not followed")
		u.unitsRanOn(want)
	}
}

// Terragrunt runs Terraform in silence if tofu -version fails.
func TestTerragruntNeverFallsBackToTerraform(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ pin, variable, says string }{
		"the mirror is down":   {"1.9.1", "TOFUW_MIRROR=http://127.0.0.1:9", "127.0.0.1:9"},
		"nothing is installed": {"latest", "TOFUW_OFFLINE=1", "TOFUW_OFFLINE"},
		"the pin is bad":       {"nonsense", "TOFUW_LOG=", "names no release"},
		"the pin is refused":   {"1.9.1", "TOFUW_REQUIRE=>= 1.11", "TOFUW_REQUIRE"},
		"a setting is bad":     {"1.9.1", "TOFUW_REQUIRE=nonsense", "TOFUW_REQUIRE"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newTerragruntUser(t, "unit/terragrunt.hcl", terragruntUnit, ".opentofu-version", test.pin).with(test.variable)
			u.inShell("cd unit; terragrunt apply -auto-approve").exits(1, test.says)
			if _, err := os.Stat(filepath.Join(u.dir, "unit", "state")); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("something wrote the state: %v", err)
			}
		})
	}
}

func TestStatusJudgesAUnitByItsDownload(t *testing.T) {
	t.Parallel()
	u := newTerragruntUser(t, "unit/terragrunt.hcl", `terraform { source = "git::..//module?ref=v1" }`,
		"unit/.opentofu-version", "1.9.1")
	u.inShell(`git init -q; git add module; git -c user.name=test -c user.email=test@example.com commit -qm module; git tag v1`).exits(0)
	u.run("status", "-format", "json", "unit").exits(0, "has not been fetched")
	u.inShell("cd unit; terragrunt init").exits(0)
	u.run("status", "-format", "json", "unit").exits(0, `"ready"`).lacks("unchecked")
}
