//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

// pair is one directory twice: a user runs tofuw in one, and in the other the plain binary that tofuw chose.
type pair struct {
	*testing.T
	random         *rand.Rand
	wrapped, plain *user
	store          *stateStore
	binaries       map[string]string
	decrypted      map[string][]byte
	// counts says how often each kind of outcome came up, so that a run can be seen to have met them.
	counts map[string]int
}

// TestTofuwAgreesWithThePlainBinary plays seeded sequences of commands, edits and pin changes in both
// directories. Exit codes, files and state must agree, except that tofuw stops what would fail or lose skip_destroy,
// and adds -suppress-forget-errors.
func TestTofuwAgreesWithThePlainBinary(t *testing.T) {
	t.Parallel()
	seeds, steps := 3, 16
	if testtools.Long() {
		seeds, steps = 30, 40
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			w := newPair(t, seed)
			w.both("init")
			for step := 0; step < steps && !t.Failed(); step++ {
				w.step()
			}
			t.Log("outcomes:", w.counts)
			if w.counts["succeeded"] < 2 {
				t.Error("next to nothing ran, so the sequence shows nothing")
			}
		})
	}
}

func newPair(t *testing.T, seed int) *pair {
	t.Helper()
	w := &pair{T: t, random: rand.New(rand.NewPCG(uint64(seed), 10)), counts: map[string]int{}, binaries: map[string]string{}}
	w.decrypted = map[string][]byte{}
	providers := testtools.Need(t, "providers")
	w.wrapped, w.plain = newRealUser(t).withProviders(providers).with("TOFUW_LOG=debug"), newUser(t).withProviders(providers)
	for _, version := range []string{"1.9.1", "1.11.5", "1.12.6"} {
		if path, found := testtools.Find("tofu-" + version); found {
			w.binaries[version] = path
		}
	}
	if w.binaries["1.12.6"] != "" {
		w.wrapped = w.wrapped.with112()
	}
	w.write("main.tf", `variable "names" { default = [] }
		resource "local_file" "each" {
		  for_each = toset(var.names)
		  filename = "made-${each.key}"
		  content  = "x"
		}
		resource "terraform_data" "a" {}
		resource "terraform_data" "b" {}`)
	w.write("names.tfvars", `names = ["p", "q"]`)
	switch seed % 3 {
	case 1:
		w.store = newStateStore(t)
		for name, u := range map[string]*user{"wrapped": w.wrapped, "plain": w.plain} {
			testtools.Write(t, u.dir, "backend.tf", httpBackend(w.store.URL+"/"+name))
		}
	case 2:
		w.write("encryption.tf", strings.Replace(encryptedState, "var.phrase", `"sixteen-or-more-characters"`, 1))
	}
	return w
}

func (w *pair) write(name, text string) {
	testtools.Write(w, w.wrapped.dir, name, text)
	testtools.Write(w, w.plain.dir, name, text)
}

func (w *pair) pick(options ...string) string { return options[w.random.IntN(len(options))] }

func (w *pair) step() {
	const destroyFalse = "resource \"local_file\" \"kept\" {\n  filename = \"made-kept\"\n" +
		"  content = \"x\"\n  lifecycle { destroy = false }\n}\n"
	switch n := w.random.IntN(20); {
	case n < 2:
		w.write(".opentofu-version", w.pick(append(slices.Sorted(maps.Keys(w.binaries)), "1.11", ">= 1.9", "< 1.12")...))
	case n < 3 && w.binaries["1.12.6"] != "":
		// What the state check is for: a resource gets destroy = false, its block goes, and the pin is rolled back.
		w.write(".opentofu-version", "1.12.6")
		w.write("extra.tf", destroyFalse)
		w.both("apply -auto-approve")
		w.write("extra.tf", "")
		w.write(".opentofu-version", w.pick("1.9.1", "1.11.5", "1.11"))
	case n < 5:
		w.write("extra.tf", w.pick("", "", `resource "terraform_data" "c" { input = 1 }`, `output "o" { value = element(["a"], -1) }`,
			"variable \"t\" {\n  ephemeral = true\n  default = 1\n}\n"))
	case n < 7:
		w.both(w.pick("init", "init -upgrade", "init -reconfigure", `"" init`))
	case n < 14:
		w.both(w.pick("apply -auto-approve", `"" apply -auto-approve`, "apply -auto-approve -state=",
			"apply -auto-approve -json", "destroy -auto-approve", "refresh",
			"plan -detailed-exitcode") + w.pick("", " -var-file=names.tfvars", " -var-file=/dev/fd/3", " -var-file=/dev/stdin"))
	default:
		w.both(w.pick("state rm terraform_data.a", "state mv terraform_data.a terraform_data.z",
			"state rm -dry-run terraform_data.b", "taint terraform_data.b",
			"untaint terraform_data.b", "import terraform_data.a x", "state list", "validate",
			"output -json", `apply -auto-approve ""`, "state rm local_file.kept"))
	}
}

// piped gives a command the same variables on stdin and on descriptor 3, each through a pipe.
func (w *pair) piped(u *user, command *exec.Cmd) outcome {
	const variables = `names = ["piped"]`
	reader, writer, err := os.Pipe()
	testtools.Must(w, err)
	defer reader.Close()
	_, _ = writer.WriteString(variables)
	testtools.Must(w, writer.Close())
	command.Stdin, command.ExtraFiles = strings.NewReader(variables), []*os.File{reader}
	return u.capture(command)
}

var chosenRelease = regexp.MustCompile(`debug: .* OpenTofu (\S+): `)

func (w *pair) both(line string) {
	args := strings.Fields(line)
	for i := range args {
		args[i] = strings.Trim(args[i], `"`)
	}
	protected := strings.Contains(w.state(w.plain), "skip_destroy")
	got := w.piped(w.wrapped, w.wrapped.command(args...))
	chosen := chosenRelease.FindStringSubmatch(got.stderr)
	if chosen == nil {
		w.Fatalf("%s: no release was chosen:\n%s", line, got.stderr)
	}
	v, _ := release.Parse(chosen[1])
	w.Logf("%s on %s: exit %d", line, v, got.code)
	if i := slices.Index(args, "destroy"); i >= 0 && release.Forgets.Contains(v) {
		args = slices.Insert(args, i+1, "-suppress-forget-errors")
	}
	stopped := !strings.Contains(got.stderr, "handing over to")
	writes := regexp.MustCompile(`apply|destroy|refresh|import|taint|state mv|state rm [^-]`).MatchString(line)
	switch losesProtection := protected && writes && !release.Forgets.Contains(v); {
	case losesProtection && !stopped:
		w.Errorf("%s ran on %s, on state with skip_destroy:\n%s", line, v, got.stderr)
	case losesProtection:
		w.counts["stopped by the state check"]++
	default:
		// What tofuw stopped must fail on the plain binary too, and so leave it as it was.
		want := w.piped(w.plain, w.plain.program(w.binaries[v.String()], args...))
		w.counts[map[bool]string{true: "succeeded", false: "failed"}[got.code == 0]]++
		if stopped {
			w.counts["stopped"]++
		}
		if got.code != want.code {
			w.Errorf("%s on %s: exit %d, but %d without tofuw\n%s\n%s", line, v, got.code, want.code, got.stderr, want.stderr)
		}
	}
	if ours, theirs := w.state(w.wrapped), w.state(w.plain); ours != theirs {
		w.Errorf("after %s on %s:\n with tofuw %s\n    without %s", line, v, ours, theirs)
	}
}

// state describes the files that exist and the resources in state, without what differs by chance.
func (w *pair) state(u *user) string {
	data, _ := os.ReadFile(filepath.Join(u.dir, "terraform.tfstate"))
	if w.store != nil {
		data = w.store.object(map[*user]string{w.wrapped: "/wrapped", w.plain: "/plain"}[u])
	} else if strings.Contains(string(data), "encrypted_data") {
		data = w.decrypt(u, string(data))
	}
	var state struct {
		Version   string `json:"terraform_version"`
		Resources []struct {
			Type, Name string
			Instances  []struct {
				Key         string `json:"index_key,omitempty"`
				Status      string `json:"status,omitempty"`
				SkipDestroy bool   `json:"skip_destroy,omitempty"`
			}
		}
	}
	if len(data) > 0 {
		testtools.Must(w, json.Unmarshal(data, &state))
	}
	described, _ := json.Marshal(state)
	files, _ := fs.Glob(os.DirFS(u.dir), "made-*")
	return fmt.Sprint(string(described), files)
}

// decrypt asks the newest installed release, away from the configuration, once for each state.
func (w *pair) decrypt(u *user, state string) []byte {
	if w.decrypted[state] == nil {
		apart := *u
		apart.dir = w.TempDir()
		testtools.Write(w, apart.dir, "terraform.tfstate", state, "encryption.tf", testtools.Read(w, u.dir, "encryption.tf"))
		pull := apart.program(cmp.Or(w.binaries["1.12.6"], w.binaries["1.11.5"]), "state", "pull")
		w.decrypted[state] = []byte(apart.capture(pull).exits(0).stdout)
	}
	return w.decrypted[state]
}
