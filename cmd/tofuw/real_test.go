//go:build unix

package main

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/opentofu/tofu-exec/tfexec"
	"github.com/opentofu/tofudl"

	"tofuw/internal/dev/conformance"
	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

var realMirror struct {
	sync.Mutex
	*testmirror.Mirror
}

// newRealUser is newUser with a loopback mirror of real releases, 1.9.1 and 1.11.5.
func newRealUser(t *testing.T, files ...string) *user {
	t.Helper()
	binaries := map[string]string{"1.9.1": testtools.Need(t, "tofu-1.9.1"), "1.11.5": testtools.Need(t, "tofu-1.11.5")}
	realMirror.Lock()
	defer realMirror.Unlock()
	if realMirror.Mirror == nil {
		mirror, err := testmirror.New(filepath.Join(fixture.dir, "real"))
		testtools.Must(t, err)
		for version, path := range binaries {
			testtools.Must(t, mirror.Publish(version, testtools.Launcher(path)))
		}
		realMirror.Mirror = mirror
	}
	url, _ := serve(t, realMirror.Dir, nil)
	u := newUser(t, files...).with("TOFUW_MIRROR="+url, "TOFUW_SIGNING_KEY="+realMirror.KeyFile)
	return u.withProviders(t.TempDir())
}

// withProviders keeps real binaries to a filesystem mirror of providers.
func (u *user) withProviders(mirror string) *user {
	env, err := conformance.Environment(u.t.TempDir(), mirror)
	testtools.Must(u.t, err)
	return u.with(testtools.Thrifty(env)...)
}

const requires19 = "terraform {\n  required_version = \"~> 1.9.0\"\n}\n"

func TestRealInitApplyDestroy(t *testing.T) {
	t.Parallel()
	u := newRealUser(t, "main.tf", testtools.Read(t, testtools.Top(), "examples", "hello", "main.tf"), "versions.tofu", requires19)
	// This test alone downloads the program itself.
	mirror, err := testmirror.New(t.TempDir())
	testtools.Must(t, err)
	testtools.Must(t, mirror.Publish("1.9.1", []byte(testtools.Read(t, testtools.Need(t, "tofu-1.9.1")))))
	url, _ := serve(t, mirror.Dir, nil)
	u = u.with("TOFUW_MIRROR="+url, "TOFUW_SIGNING_KEY="+mirror.KeyFile)
	u.run("init").exits(0, "using OpenTofu 1.9.1")
	u.run("apply", "-auto-approve").exits(0, "Hello, the world").silently()
	if state := testtools.Read(t, u.dir, "terraform.tfstate"); !strings.Contains(state, `"1.9.1"`) {
		t.Errorf("another release wrote the state: %s", state)
	}
	u.run("plan", "-detailed-exitcode", "-var", "name=x").exits(2)
	console := u.command("console")
	console.Stdin = strings.NewReader("2+3\n")
	u.capture(console).exits(0, "5\n")
	u.run("destroy", "-auto-approve").exits(0, "1 destroyed")
}

func TestRealSavedPlanRunsOnItsWriterElsewhere(t *testing.T) {
	t.Parallel()
	planner := newRealUser(t, "main.tf", plainResource)
	planner.with("TOFUW_VERSION=1.9.1").run("plan", "-out=saved").exits(0)
	applier := newRealUser(t, "main.tf", plainResource, "saved", testtools.Read(t, planner.dir, "saved"))
	applier.run("init").exits(0, "using OpenTofu 1.11.5")
	applier.run("show", "-json", "saved").exits(0, `"terraform_version":"1.9.1"`).silently()
	applier.run("apply", "saved").exits(0, "1 added")

	planner.capture(planner.program(testtools.Need(t, "terraform"), "plan", "-out=theirs")).exits(0)
	planner.with("TOFUW_LOG=debug").run("show", "theirs").exits(1).lacks("wrote this plan")
}

func TestRealProviderPinsSurviveTheMoveFromTerraform(t *testing.T) {
	t.Parallel()
	providers := t.TempDir()
	for _, host := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		for _, provider := range []string{"acme/widget", "hashicorp/gadget"} {
			for _, version := range []string{"1.0.0", "2.0.0"} {
				// As in the real registries, only hashicorp's packages differ between the two.
				contents := version + strings.Repeat(host, strings.Count(provider, "hashicorp"))
				testtools.Write(t, filepath.Join(providers, host, provider, version, release.Host().String()),
					"terraform-provider-"+filepath.Base(provider), contents)
			}
		}
	}
	config := func(constraint string) string {
		return strings.ReplaceAll("terraform {\n  required_providers {\n    widget = { source = \"acme/widget\", version = \"V\" }\n"+
			"    gadget = { source = \"hashicorp/gadget\", version = \"V\" }\n  }\n}\n", "V", constraint)
	}
	const lock = ".terraform.lock.hcl"
	before := newUser(t, "main.tf", config("1.0.0")).withProviders(providers)
	before.capture(before.program(testtools.Need(t, "terraform"), "init")).exits(0)
	written := testtools.Read(t, before.dir, lock)

	for _, version := range []string{"1.9.1", "1.11.5"} {
		u := newRealUser(t, "main.tf", config(">= 1.0.0"), lock, written).withProviders(providers).with("TOFUW_VERSION=" + version)
		u.run("init").exits(0, "acme/widget 1.0.0", "hashicorp/gadget 1.0.0")
		got := testtools.Read(t, u.dir, lock)
		if strings.Contains(got, "2.0.0") || strings.Count(got, `provider "registry.opentofu.org`) != 2 {
			t.Errorf("%s left:\n%s", version, got)
		}

		// Without tofuw's help, the same init upgrades.
		testtools.Write(t, u.dir, lock, written)
		u.with("TOFUW_DISABLE=lock-carry").run("init").exits(0, "acme/widget v2.0.0")

		testtools.Write(t, u.dir, lock, written, "main.tf", config(">= 2.0.0"))
		u.run("init").exits(1, "init -upgrade")
		if testtools.Read(t, u.dir, lock) != written {
			t.Errorf("%s: the failed init changed the file", version)
		}
	}
}

func TestRealInitRunsAgainForADownloadedModule(t *testing.T) {
	t.Parallel()
	module := t.TempDir()
	main := testmirror.Member{Name: "main.tf", Contents: []byte("variable \"token\" {\n  default   = \"x\"\n  ephemeral = true\n}\n")}
	url, _ := serve(t, module, nil)
	testtools.Write(t, module, "net.zip", string(testmirror.Zip(main)))
	u := newRealUser(t, "main.tf", "module \"net\" {\n  source = \""+url+"/net.zip\"\n}\n").with("TOFUW_DEFAULT_VERSION=1.9.1")
	u.run("init").exits(0, "running init again on OpenTofu 1.11.5")
	u.run("plan").exits(0).silently()
}

// with112 puts a real 1.12 on PATH. conda-forge has none, so it has to be placed by hand.
func (u *user) with112() *user {
	u.t.Helper()
	binary, found := testtools.Find("tofu-1.12.6")
	if !found {
		testtools.Skip(u.t, "the tests of destroy = false on a real 1.12 (put tofu-1.12.6 in .tools/bin)")
	}
	dir := u.t.TempDir()
	testtools.Must(u.t, os.Symlink(binary, filepath.Join(dir, "tofu")))
	return u.with("PATH=" + dir + ":/usr/bin:/bin")
}

const destroyFalseResource = "resource \"terraform_data\" \"kept\" {\n  lifecycle {\n    destroy = false\n  }\n}\n"

func TestRealForgetting(t *testing.T) {
	t.Parallel()
	u := newRealUser(t, "main.tf", destroyFalseResource).with112()
	create := func() { u.run("apply", "-auto-approve").exits(0, "1 added") }
	create()
	u.with("TOFUW_DISABLE=destroy-exit-code").run("destroy", "-auto-approve").exits(1, "forgotten instances")
	create()
	u.run("destroy", "-auto-approve").exits(0, "leaves them in place: terraform_data.kept")
	create()
	u.run("plan", "-destroy", "-out=saved").exits(0)
	u.run("apply", "saved").exits(0, "1 forgotten", "leaves them in place")

	create()
	testtools.Write(t, u.dir, "main.tf", "locals {}\n")
	u.with("TOFUW_VERSION=1.11.5").run("apply", "-auto-approve").exits(1, "terraform_data.kept").lacks("destroyed")
}

func TestRealStateCheckReadsEncryptedState(t *testing.T) {
	t.Parallel()
	const phrase = "-var=phrase=sixteen-or-more-characters"
	// The missing settings file makes 1.12 print a warning on stdout, ahead of the state.
	u := newRealUser(t, "encryption.tf", encryptedState+`variable "phrase" {}`, "main.tf", destroyFalseResource).with112().
		with("TF_CLI_CONFIG_FILE=missing")
	u.run("init", phrase).exits(0)
	u.run("apply", "-auto-approve", phrase).exits(0)
	testtools.Write(t, u.dir, "main.tf", "")
	u.with("TOFUW_VERSION=1.11.5").run("apply", "-auto-approve", phrase).exits(1, "destroy = false in the state: terraform_data.kept")
}

func TestRealStateCheckReadsRemoteState(t *testing.T) {
	t.Parallel()
	store := t.TempDir()
	testtools.Write(t, store, "state",
		`{"version": 4, "terraform_version": "1.12.6", "serial": 1, "lineage": "x", "outputs": {}, "resources": [
		{"mode": "managed", "type": "terraform_data", "name": "kept", "provider": "provider[\"terraform.io/builtin/terraform\"]",
		 "instances": [{"schema_version": 0, "attributes": {"id": "1"}, "skip_destroy": true}]}]}`)
	url, _ := serve(t, store, nil)
	// The constraint shuts 1.12 out of the directory, and the address is known only from init.
	u := newRealUser(t, "main.tofu", requires19+"terraform {\n  backend \"http\" {}\n}\n").with112()
	u.run("init", "-backend-config=address="+url+"/state", "-backend-config=username=${a}%{b}").exits(0)
	u.run("state", "pull").exits(0, `"kept"`).lacks("skip_destroy") // Which is why 1.9.1 cannot be asked.
	scratch := t.TempDir()
	u.with("TMPDIR="+scratch).run("apply", "-auto-approve").exits(1, "destroy = false in the state: terraform_data.kept").
		lacks("Destroying")
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}

	testtools.Write(t, store, "state", strings.Replace(testtools.Read(t, store, "state"), "true", "false", 1))
	u.run("apply", "-auto-approve").exits(0, "1 destroyed").silently()
}

func TestCallersThatMergeStderrGetPureJSON(t *testing.T) {
	t.Parallel()
	u := newRealUser(t, "main.tf", requires19+plainResource+"removed {\n  from = terraform_data.old\n}\n",
		".terraform-version", "1.5.7")
	for _, line := range []string{"version -json", "validate -json", "plan -out=saved >/dev/null && tofu show -json saved"} {
		got := u.capture(u.with(onPathAsTofu(t)).program("sh", "-c", "tofu "+line+" 2>&1")).exits(0)
		if !json.Valid([]byte(got.stdout)) {
			t.Errorf("%s: %s", line, got.stdout)
		}
	}
}

func TestTofuExecAsEditorsUseIt(t *testing.T) {
	t.Parallel()
	u := newRealUser(t, "main.tf", requires19+plainResource)
	tofu, err := tfexec.NewTofu(u.dir, fixture.tofuw)
	testtools.Must(t, err)
	env := map[string]string{}
	for _, pair := range u.env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	testtools.Must(t, tofu.SetEnv(tfexec.CleanEnv(env)))
	ctx := context.Background()

	version, _, err := tofu.Version(ctx, true)
	testtools.Must(t, err)
	testtools.Must(t, tofu.Init(ctx))
	validation, err := tofu.Validate(ctx)
	testtools.Must(t, err)
	changes, err := tofu.Plan(ctx, tfexec.Out("saved"))
	testtools.Must(t, err)
	plan, err := tofu.ShowPlanFile(ctx, "saved")
	testtools.Must(t, err)
	testtools.Must(t, tofu.Apply(ctx, tfexec.DirOrPlan("saved")))
	state, err := tofu.Show(ctx)
	testtools.Must(t, err)
	if version.String() != "1.9.1" || !validation.Valid || !changes ||
		len(plan.ResourceChanges) != 1 || len(state.Values.RootModule.Resources) != 1 {
		t.Errorf("version %v, validation %+v, plan %+v, state %+v", version, validation, plan, state)
	}

	testtools.Write(t, u.dir, "typing.tf", "resource \"a\" {\n  b = [")
	if formatted, err := tofu.FormatString(ctx, "a   = 1\n"); err != nil || formatted != "a = 1\n" {
		t.Errorf("fmt beside a half-typed file: %q, %v", formatted, err)
	}
}

func TestTabCompletionInBash(t *testing.T) {
	t.Parallel()
	u := newRealUser(t, "home/.bashrc", "PS1='ready> '\n")
	u = u.with(onPathAsTofu(t), "HOME="+filepath.Join(u.dir, "home"), "TERM=dumb")
	u.run("install", "1.11.5").exits(0)
	// Only stubs are in reach here: a real OpenTofu would edit the account's own start-up files, whatever HOME says.
	newUser(t).with("HOME=" + filepath.Join(u.dir, "home")).run("-install-autocomplete").exits(0)
	term := startInTerminal(t, u.program("bash", "--rcfile", "home/.bashrc", "-i"))
	term.awaitThenType("ready> ", "tofu force-u\t")
	term.awaitThenType("force-unlock", "")
}

func TestTofudlAndTofuwReadEachOthersMirrors(t *testing.T) {
	t.Parallel()
	ctx, u := context.Background(), newUser(t)
	u.run("mirror", "ours", "1.11.5", "1.12").exits(0)
	url, _ := serve(t, filepath.Join(u.dir, "ours"), nil)
	key := testtools.Read(t, fixture.mirror.KeyFile)
	downloader, err := tofudl.New(tofudl.ConfigGPGKey(key), tofudl.ConfigAPIURL(url+"/api.json"),
		tofudl.ConfigDownloadMirrorURLTemplate(url+"/v{{ .Version }}/{{ .Artifact }}"))
	testtools.Must(t, err)
	if binary, err := downloader.Download(ctx); err != nil || string(binary) != string(stub("1.12.6")) {
		t.Errorf("tofudl got %q, %v", binary, err)
	}

	storage, err := tofudl.NewFilesystemStorage(filepath.Join(u.dir, "theirs"))
	testtools.Must(t, err)
	theirs, err := tofudl.NewMirror(tofudl.MirrorConfig{GPGKey: key, APICacheTimeout: -1, ArtifactCacheTimeout: -1},
		storage, downloader)
	testtools.Must(t, err)
	testtools.Must(t, theirs.PreWarm(ctx, -1, nil))
	served, _ := serve(t, "", func(w http.ResponseWriter, r *http.Request) bool { theirs.ServeHTTP(w, r); return true })
	for _, mirror := range []string{served, filepath.Join(u.dir, "theirs")} {
		newUser(t).with("TOFUW_MIRROR="+mirror).run("init").exits(0, "ran 1.12.6")
	}
}
