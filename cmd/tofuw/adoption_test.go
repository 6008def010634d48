//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

// habit is one way in which a team runs things before tofuw comes.
type habit struct {
	name string
	// command is the name that the team calls, and version that of the program which then writes the state.
	// No two programs in this test have the same version, and the mirror's newest release is none of them.
	command, version string
	// install lays out the team's programs and settings, and returns its directories on PATH.
	install func(u *user, home string) []string
	// isUninstalled is set if tofuw takes the place of those programs.
	isUninstalled bool
}

func habits() []habit {
	linked := func(u *user, name, tool string) string { return dirWith(u.t, name, testtools.Need(u.t, tool)) }
	plain := func(name, tool string) func(*user, string) []string {
		return func(u *user, _ string) []string { return []string{linked(u, name, tool)} }
	}
	// managed installs a program as tenv and tfenv do, behind a shim that reads the version from a file.
	managed := func(u *user, name, tool, versionFile, installs string) []string {
		_, version, _ := strings.Cut(tool, "-")
		testtools.Write(u.t, "", versionFile, version+"\n")
		testtools.Must(u.t, os.MkdirAll(filepath.Join(installs, version), 0o755))
		testtools.Must(u.t, os.Symlink(testtools.Need(u.t, tool), filepath.Join(installs, version, name)))
		return []string{dirWith(u.t, name, fmt.Sprintf(`exec "%s/$(cat '%s')/%s" "$@"`, installs, versionFile, name))}
	}
	tenv := func(u *user, home string) []string {
		installs := filepath.Join(home, ".tenv", "OpenTofu")
		return managed(u, "tofu", "tofu-1.9.1", filepath.Join(installs, "version"), installs)
	}
	tfenv := func(u *user, home string) []string {
		return managed(u, "terraform", "terraform-1.5.7", filepath.Join(u.dir, ".terraform-version"),
			filepath.Join(home, ".tfenv", "versions"))
	}
	mise := func(u *user, home string) []string {
		data := filepath.Join(home, ".local", "share", "mise")
		testtools.Write(u.t, home, ".config/mise/config.toml", "[tools]\nopentofu = \"latest\"\n")
		for dir, tool := range map[string]string{"shims": "mise", "installs/opentofu/1.9.1": "tofu-1.9.1"} {
			testtools.Must(u.t, os.MkdirAll(filepath.Join(data, dir), 0o755))
			testtools.Must(u.t, os.Symlink(testtools.Need(u.t, tool), filepath.Join(data, dir, "tofu")))
		}
		return []string{filepath.Join(data, "shims")}
	}
	// action is the layout of setup-opentofu and setup-terraform, whose wrappers hide exit code 2.
	action := func(name, tool string) func(*user, string) []string {
		return func(u *user, _ string) []string {
			dir := dirWith(u.t, name, `"$0-bin" "$@"; code=$?; [ $code = 2 ] || exit $code`)
			testtools.Must(u.t, os.Symlink(testtools.Need(u.t, tool), filepath.Join(dir, name+"-bin")))
			return []string{dir}
		}
	}

	list := []habit{
		{"tofu", "tofu", "1.9.1", plain("tofu", "tofu-1.9.1"), false},
		{"tofu,uninstalled", "tofu", "1.9.1", plain("tofu", "tofu-1.9.1"), true},
		{"tenv", "tofu", "1.9.1", tenv, false},
		{"tenv,uninstalled", "tofu", "1.9.1", tenv, true},
		{"mise", "tofu", "1.9.1", mise, false},
		{"tfenv", "terraform", "1.5.7", tfenv, false},
		{"setup-opentofu", "tofu", "1.9.1", action("tofu", "tofu-1.9.1"), false},
		{"setup-terraform", "terraform", "1.5.7", action("terraform", "terraform-1.5.7"), false},
		{"terraform-1.3", "terraform", "1.3.9", plain("terraform", "terraform-1.3.9"), false},
		{"terraform-1.5", "terraform", "1.5.7", plain("terraform", "terraform-1.5.7"), false},
		{"terraform-1.15", "terraform", "1.15.5", plain("terraform", "terraform"), false},
	}
	for _, terragrunt := range terragrunts {
		onTerraform := func(u *user, _ string) []string {
			return []string{linked(u, "terragrunt", terragrunt), linked(u, "terraform", "terraform-1.5.7")}
		}
		onOpenTofu := func(u *user, home string) []string {
			return append(onTerraform(u, home), linked(u, "tofu", "tofu-1.9.1"))
		}
		list = append(list,
			habit{terragrunt + ",terraform", "terragrunt", "1.5.7", onTerraform, false},
			habit{terragrunt + ",tofu", "terragrunt", "1.9.1", onOpenTofu, false})
	}
	return list
}

// terragrunts is 0.67, 0.85 and 1.0.
var terragrunts = []string{"terragrunt-0.67.16", "terragrunt-0.85.1", "terragrunt"}

// startingPoint is a habit and a root. Without providers, the root has no lock file.
type startingPoint struct {
	habit
	hasRemoteState, hasProviders bool
}

// adoption is one way in which tofuw comes to a team.
type adoption struct{ isFreshCheckout, linksTerraform bool }

// leavesNoSign reports whether nothing on the machine shows any more what ran the root, so that tofuw cannot keep to it.
func (m startingPoint) leavesNoSign(a adoption) bool {
	if m.command == "terragrunt" {
		return m.version == "1.5.7" && m.hasRemoteState && !m.hasProviders && !a.linksTerraform
	}
	return m.name == "tofu,uninstalled" && m.hasRemoteState
}

// After tofuw is installed, a team's unchanged command writes state with the same program and version as before.
// TOFUW_TEST_LONG=1 plays every situation.
func TestAdoptingTofuwMovesNothing(t *testing.T) {
	t.Parallel()
	var starts []startingPoint
	for _, h := range habits() {
		starts = append(starts, startingPoint{h, false, false}, startingPoint{h, false, true},
			startingPoint{h, true, false}, startingPoint{h, true, true})
	}
	adoptions := []adoption{{false, false}, {false, true}, {true, false}, {true, true}}
	random := rand.New(rand.NewPCG(27, 1))
	isSample := !testtools.Long()
	if isSample {
		random.Shuffle(len(starts), func(i, j int) { starts[i], starts[j] = starts[j], starts[i] })
		starts = starts[:4]
	}
	for _, m := range starts {
		played := adoptions
		if isSample {
			played = []adoption{adoptions[random.IntN(len(adoptions))]}
		}
		t.Run(fmt.Sprintf("%s,remote=%t,lock=%t", m.name, m.hasRemoteState, m.hasProviders), func(t *testing.T) {
			t.Parallel()
			m.play(t, played)
		})
	}
}

func (m startingPoint) play(t *testing.T, adoptions []adoption) {
	home, snapshot := t.TempDir(), t.TempDir()
	u := newRealUser(t).withProviders(testtools.Need(t, "providers")).
		with("HOME="+home, "MISE_OFFLINE=1", "MISE_TRUSTED_CONFIG_PATHS=/",
			"TG_NON_INTERACTIVE=true", "TERRAGRUNT_NON_INTERACTIVE=true")
	state := m.writeRoot(u)
	path := m.install(u, home)

	// apply changes an output, so that the state is written anew.
	apply := func(u *user, round string, isFreshCheckout bool) (version string) {
		script := m.command + " apply -auto-approve"
		if isFreshCheckout && m.command != "terragrunt" {
			script = m.command + " init; " + script
		}
		u.with("TF_VAR_round=" + round).inShell(script).exits(0)
		var written struct {
			Version string `json:"terraform_version"`
			Outputs struct{ Round struct{ Value string } }
		}
		testtools.Must(u.t, json.Unmarshal([]byte(testtools.Read(u.t, state)), &written))
		if written.Outputs.Round.Value != round {
			u.t.Fatalf("the apply %s tofuw wrote no state", round)
		}
		return written.Version
	}
	if before := apply(u.withPath(path...), "before", true); before != m.version {
		t.Fatalf("without tofuw, %s wrote the state", before)
	}
	if m.isUninstalled {
		path = nil
	}
	u.inShell("cp -a . " + snapshot).exits(0)

	for _, a := range adoptions {
		t.Run(fmt.Sprintf("fresh=%t,terraform-link=%t", a.isFreshCheckout, a.linksTerraform), func(t *testing.T) {
			adopter := u.with("TOFUW_CACHE_DIR=" + t.TempDir())
			adopter.t = t
			adopter.inShell("find . -mindepth 1 -delete; cp -a " + snapshot + "/. .").exits(0)
			if a.isFreshCheckout {
				adopter.inShell("rm -rf .terraform .terragrunt-cache").exits(0)
			}
			links := t.TempDir()
			adopter.run("shim", fmt.Sprintf("-terraform=%t", a.linksTerraform), links).exits(0)
			after := apply(adopter.withPath(append([]string{links}, path...)...), "after", a.isFreshCheckout)
			switch hasMoved := after != m.version; {
			case hasMoved && m.leavesNoSign(a):
				t.Logf("cannot hold: %s wrote the state", after)
			case hasMoved:
				t.Errorf("%s wrote the state, and not %s", after, m.version)
			case m.leavesNoSign(a):
				t.Error("this holds, so take it off the list of what cannot")
			}
		})
	}
}

// writeRoot returns the file in which the root's state ends up.
func (m startingPoint) writeRoot(u *user) (state string) {
	code := "variable \"round\" {}\noutput \"round\" {\n  value = var.round\n}\n"
	if m.hasProviders {
		code += "resource \"null_resource\" \"a\" {}\n"
	}
	state = filepath.Join(u.dir, "terraform.tfstate")
	backend := ""
	switch {
	case m.hasRemoteState:
		state = filepath.Join(u.dir, "remote")
		backend = fmt.Sprintf("backend \"http\" {\n    address = %q\n  }", serveState(u.t, state))
	case m.command == "terragrunt": // A working copy is no place to keep it.
		state = filepath.Join(u.dir, "state") // Under the default name, a first init would empty it.
		backend = fmt.Sprintf("backend \"local\" {\n    path = %q\n  }", state)
	}
	testtools.Write(u.t, u.dir, "main.tf", code+"terraform {\n  "+backend+"\n}\n")
	if m.command == "terragrunt" {
		testtools.Write(u.t, u.dir, "terragrunt.hcl", "")
	}
	return state
}

// serveState is an http backend that keeps its state in a file.
func serveState(t *testing.T, file string) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.ServeFile(w, r, file)
			return
		}
		body, err := io.ReadAll(r.Body)
		if err != nil || os.WriteFile(file, body, 0o644) != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}
