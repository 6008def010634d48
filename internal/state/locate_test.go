package state

import (
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
)

// local is a local backend block with pairs of name and value. The value "?" is one that cannot be worked out.
func local(pairs ...string) *config.Backend {
	backend := &config.Backend{Type: "local"}
	for i := 0; i < len(pairs); i += 2 {
		backend.Settings = append(backend.Settings,
			config.Setting{Name: pairs[i], Value: strings.Trim(pairs[i+1], "?"), Known: pairs[i+1] != "?"})
	}
	return backend
}

func slashed(paths ...string) string { return filepath.ToSlash(strings.Join(paths, " ")) }

func TestLocalPath(t *testing.T) {
	t.Chdir(t.TempDir())
	testtools.Write(t, ".", "selected/environment", "green\n")
	for _, c := range []struct {
		line, env string
		backend   *config.Backend
		want      string
	}{
		{"-chdir=a apply", "", &config.Backend{}, "a/terraform.tfstate"},
		{"apply", "", &config.Backend{Type: "s3"}, ""},
		{"apply", "", local("path", "p", "workspace_dir", "?"), "p"},
		{"apply", "", local("path", "?"), ""},
		{"apply -state=s", "TF_WORKSPACE=blue", local("path", "p"), "s"},
		{"show -state", "", local(), "terraform.tfstate"},
		{"apply", "TF_DATA_DIR=selected", local("path", "?"), "terraform.tfstate.d/green/terraform.tfstate"},
		{"apply", "TF_DATA_DIR=selected TF_WORKSPACE=blue", local("workspace_dir", "w"), "w/blue/terraform.tfstate"},
	} {
		env := environ.Variables(strings.Fields(c.env))
		call := cmdline.Parse(strings.Fields(c.line), env.Get)
		if got := slashed(LocalPath(&call, c.backend, env.Get)); got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.env, c.line, got, c.want)
		}
	}
}

func TestWhichFilesAWorkspaceOrAMoveHas(t *testing.T) {
	t.Chdir(t.TempDir())
	testtools.Write(t, ".", "w/blue/terraform.tfstate", "", "w/stray", "")
	const both = "p w/blue/terraform.tfstate"
	from := saved(t, "local", `{"path": "p", "workspace_dir": "w"}`)
	call := &cmdline.Call{Dir: "."}
	partial := local("path", "p", "workspace_dir", "w")
	partial.Partial = true
	for i, c := range []struct{ got, want string }{
		{slashed(LocalPaths(call, local("path", "p", "workspace_dir", "w"))...), both},
		{slashed(LocalPaths(call, local("path", "?", "workspace_dir", "?"))...), ""},
		{slashed(LocalPaths(call, &config.Backend{Type: "s3"})...), ""},
		{SavedPath(call, from, environ.Variables{}.Get), "p"},
		{slashed(SavedPath(call, from, environ.Variables{"TF_WORKSPACE=x"}.Get)), "w/x/terraform.tfstate"},
		{SavedPath(call, saved(t, "consul", `{"path": "p"}`), environ.Variables{}.Get), ""},
		{slashed(Moving(".", from, local("path", "p", "workspace_dir", "w"))...), ""},
		{slashed(Moving(".", from, local("path", "./p", "workspace_dir", "w"))...), "p"},
		{slashed(Moving(".", from, local("path", "p"))...), "w/blue/terraform.tfstate"},
		{slashed(Moving(".", from, partial)...), both},
		{slashed(Moving(".", config.SavedBackend{}, local("path", "?"))...), "terraform.tfstate"},
		{slashed(Moving(".", config.SavedBackend{}, &config.Backend{Type: "s3"})...), "terraform.tfstate"},
	} {
		if c.got != c.want {
			t.Errorf("%d: got %q, want %q", i, c.got, c.want)
		}
	}
}

func TestSameBackend(t *testing.T) {
	s3 := saved(t, "s3", `{"key": "a", "endpoints": {"s3": "x"}}`)
	if !SameBackend(s3, saved(t, "s3", `{"endpoints": { "sso": null, "s3": "x" }, "key": "a", "profile": null}`)) ||
		!SameBackend(config.SavedBackend{}, saved(t, "local", `{"path": null}`)) {
		t.Error("what was never set makes a difference")
	}
	if SameBackend(s3, saved(t, "s3", `{"key": "b", "endpoints": {"s3": "x"}}`)) ||
		SameBackend(s3, config.SavedBackend{Type: "oss", Config: s3.Config}) {
		t.Error("another key or type makes none")
	}
}
