//go:build unix

package project

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"

	"tofuw/cache"
	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
	"tofuw/internal/release"
)

// stubPull prints the file that the backend's key or path names, less ".encrypted", or else the file that STATE names.
const stubPull = `#!/bin/sh
[ $2 = workspace ] && exec printf '* default\n  blue\n'
name=$(PATH=/usr/bin:/bin sed -nE 's/^(key|path) = "(.*)"$/\2/p' "${1#-chdir=}/tofuw-backend.tf")
name=${name:-$STATE}
[ $TF_WORKSPACE = default ] || name=$TF_WORKSPACE
exec /bin/cat "${name%.tfstate}.plain"
`

// withStateCheck returns the words for an old release, with a 1.12 for the state check in the cache.
func withStateCheck(t *testing.T) string {
	t.Helper()
	c := cache.Cache{Dir: t.TempDir(), Platform: release.Host()}
	_, err := c.Install(context.Background(), release.Version{Major: 1, Minor: 12}, func(_ context.Context, binary *os.File) error {
		_, err := binary.WriteString(stubPull)
		return err
	})
	testtools.Must(t, err)
	return "TOFUW_CACHE_DIR=" + c.Dir + " TOFUW_VERSION=1.11.5 "
}

const (
	savedName      = ".terraform/terraform.tfstate"
	encryptedState = `{"encryption_version": "v0"}`
)

func savedS3(key string) string {
	return `{"backend": {"type": "s3", "config": {"key": "` + key + `"}}}`
}

// savedPlan is one of 1.11.5's, made with a backend that has one setting.
func savedPlan(t *testing.T, kind, name, value string) string {
	t.Helper()
	field := func(number byte, text string) string { return string([]byte{number<<3 | 2, byte(len(text))}) + text }
	settings := cty.ObjectVal(map[string]cty.Value{name: cty.StringVal(value)})
	packed, err := msgpack.Marshal(settings, settings.Type())
	testtools.Must(t, err)
	message := field(14, "1.11.5") + field(13, field(1, kind)+field(2, field(1, string(packed))))
	return string(testmirror.Zip(testmirror.Member{Name: "tfplan", Contents: []byte(message)}))
}

func spelled(w Writes) (text string) {
	for _, note := range w.Notes {
		text += fmt.Sprintf("%s=%s;", strings.TrimPrefix(filepath.Base(note.Path), "tofuw-"),
			strings.Join(strings.Fields(note.Text), ","))
	}
	if w.Copies != nil {
		text += "copies;"
	}
	return text
}

func contents(t *testing.T) (text string) {
	t.Helper()
	testtools.Must(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		text += path + "\n"
		if err == nil && !entry.IsDir() {
			text += testtools.Read(t, path)
		}
		return err
	}))
	return text
}

// TestTheStateCheck runs in a directory that has run 1.12, where a state that cannot be checked is an error and a clean one is noted.
func TestTheStateCheck(t *testing.T) {
	const protected, unchecked, clean, passes = "protected", "unchecked", "checked=default;", ""
	old := withStateCheck(t)
	remote := func(key string) []string { return []string{"main.tf", s3Backend, savedName, savedS3(key)} }
	for _, c := range []struct {
		line  string
		files []string
		want  string
	}{
		{"apply", nil, clean},
		{"apply -json", []string{stateName, skipDestroyState}, protected},
		{"plan -out=p", []string{stateName, skipDestroyState}, passes},
		{"-x apply", []string{stateName, skipDestroyState}, passes},
		{"TOFUW_PREFLIGHT=off apply", []string{stateName, skipDestroyState}, passes},
		{"TOFUW_DISABLE=skip-destroy apply", []string{stateName, skipDestroyState}, passes},
		{"TOFUW_VERSION=1.12.0 apply", []string{stateName, skipDestroyState}, passes},
		{"TF_WORKSPACE=blue apply",
			[]string{stateName, skipDestroyState, ".terraform/" + checkedFile, "green\n"}, "checked=green,blue;"},
		{"apply", []string{".terraform/" + checkedFile, "default\n"}, passes},
		// Other state says nothing of the directory's own.
		{"apply -state=clean.plain", []string{stateName, skipDestroyState}, passes},
		{"apply -state=protected.plain", nil, protected},
		{"apply -state=protected.plain", remote("clean"), clean},
		{"state rm -state=clean.plain a.b", remote("protected"), passes},
		{"workspace new -state=protected.plain x", remote("clean"), protected},
		{"state mv -state-out=protected.plain a b", nil, protected},
		{"apply -state-out=protected.plain", nil, clean}, // It reads nothing from that file.
		{"state push protected.plain", remote("clean"), protected},
		{"state push -", remote("clean"), unchecked},
		{"state push -", remote("protected"), protected},
		{"apply p", append(remote("protected"), "p", savedPlan(t, "s3", "key", "clean")), passes},
		{"apply p", append(remote("clean"), "p", savedPlan(t, "s3", "key", "clean")), clean},
		{"apply p", append(remote("clean"), "p", savedPlan(t, "s3", "key", "protected")), protected},
		{"STATE=clean apply p", append(remote("clean"), "p", savedPlan(t, "s3", "key", "missing")), unchecked},
		{"apply p", []string{stateName, skipDestroyState, "p", savedPlan(t, "local", "path", "clean.plain")}, passes},
		{"apply p", []string{"p", savedPlan(t, "local", "path", "protected.plain")}, protected},
		// Only OpenTofu 1.12 can tell these.
		{"apply", remote("protected"), protected},
		{"apply", remote("missing"), unchecked},
		{"STATE=protected apply", []string{"main.tf", s3Backend}, protected},
		{"apply", []string{savedName, savedS3("protected")}, protected},
		{"TOFUW_CACHE_DIR= apply", remote("clean"), unchecked},
		{"apply", []string{stateName, encryptedState, "terraform.plain", skipDestroyState}, protected},
		{"STATE=clean apply", []string{stateName, encryptedState}, clean},
		{"STATE=clean apply -state=missing.tfstate", []string{"missing.tfstate", encryptedState}, unchecked},
		{"state push missing.tfstate", append(remote("clean"), "missing.tfstate", encryptedState), unchecked},
		{"state push clean.tfstate", append(remote("missing"), "clean.tfstate", encryptedState), unchecked},
		// init gets the state check if it may copy state.
		{"init", remote("protected"), passes},
		{"init -migrate-state", append(remote("clean"), "blue.plain", skipDestroyState), protected},
		{"init -force-copy -backend=false", remote("protected"), passes},
		{"init", []string{"main.tf", "terraform {\n  cloud {}\n}\n", savedName, savedS3("protected"), "blue.plain", "{}"}, protected},
		{"init", []string{"main.tf", s3Backend, stateName, skipDestroyState, lockName, lockedNull}, protected},
		{"init", []string{"main.tf", s3Backend, stateName, "{}", lockName, lockedNull}, "copies;"},
		{"init -reconfigure", append(remote("clean"), stateName, skipDestroyState), protected},
		{"init -force-copy", []string{
			"main.tf", s3Backend, savedName, `{"backend": {"type": "local", "config": {"path": "protected.plain"}}}`,
		}, protected},
	} {
		enter(t, append([]string{
			"main.tf", "", "protected.plain", skipDestroyState, "clean.plain", "{}", ".terraform/" + lastInitFile, "1.12.6\n",
		}, c.files...)...)
		before := contents(t)
		h := decide(t, old+c.line).Handover()
		got := spelled(h.Writes)
		if h.Stop != nil {
			got += map[bool]string{true: protected, false: unchecked}[h.Findings[0].Subject == "a.b"]
		}
		if got != c.want || h.Stop == nil && len(h.Findings) > 0 || contents(t) != before {
			t.Errorf("%s with %.60q: got %q, want %q; %s", c.line, c.files, got, c.want, rules(h.Findings))
		}
	}
}

func TestWhatEachModeMakesOfTheStateCheck(t *testing.T) {
	const both = "TOFUW_VERSION=1.6.3 TF_ENCRYPTION={} "
	for line, want := range map[string]string{
		"-chdir=remote apply":                              "warning skip-destroy;",
		"TOFUW_PREFLIGHT=strict -chdir=remote apply -json": "warning skip-destroy;stop",
		"TOFUW_PREFLIGHT=strict plan":                      "",
		both + "apply":                                     "error encryption-environment;stop",
		both + "plan -out=p":                               "error encryption-environment;stop",
		both + "plan":                                      "",
		both + "TOFUW_PREFLIGHT=warn apply":                "warning encryption-environment;warning skip-destroy;",
	} {
		enter(t, "main.tf", "", stateName, skipDestroyState, "remote/main.tf", s3Backend)
		h := decide(t, "TOFUW_VERSION=1.11.5 "+line).Handover()
		if got := rules(h.Findings) + map[bool]string{true: "stop"}[h.Stop != nil]; got != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func TestWhatIsNotedForLaterRuns(t *testing.T) {
	const none = "-"
	for _, c := range []struct{ lastInit, checked, version, line, want string }{
		{none, none, "1.11.5", "plan", "release=1.11.5;"},
		{none, none, "1.11.5", "validate", ""},
		{none, none, "1.11.5", "apply -state=protected", ""}, // It is stopped.
		{none, none, "1.12.6", "apply", "release=1.12.6;"},
		{"1.11.5", none, "1.9.1", "apply", ""},
		{"1.11.5", none, "1.12.6", "plan", ""},
		{"1.11.5", none, "1.12.6", "apply", "checked=;"},
		{"1.11.5", "", "1.12.6", "apply", ""},
		{"1.11.5", "", "1.11.5", "apply", "checked=default;"},
		{"1.12.6", "default", "1.12.6", "apply", "checked=;"},
		{"1.12.6", none, "1.11.5", "init", "checked=;release=1.11.5;"},
		{"1.12.6", none, "1.11.5", "FAILS=1 init", ""},
		{"1.12.6", none, "1.12.6", "init", ""},
		{"1.11.5", none, "1.9.1", "init", "release=1.9.1;"},
		{"1.12.6", "default", "1.11.5", "init", "release=1.11.5;"},
		{"1.11.5", "default", "1.12.6", "init", "checked=;release=1.12.6;"},
		{"1.11.5", "default", "1.12.6", "FAILS=1 init", ""},
		{"1.11.5", "default", "1.11.5", "FAILS=1 MOVES=1 init", "checked=;"},
		{"1.11.5", none, "1.11.5", "MOVES=1 init", ""},
		{none, none, "1.11.5", "providers lock", ""},
	} {
		enter(t, "main.tf", `resource "null_resource" "a" {}`, ".terraform/environment", "default", "protected", skipDestroyState)
		for name, text := range map[string]string{lastInitFile: c.lastInit, checkedFile: c.checked} {
			if text != none {
				testtools.Write(t, ".terraform", name, text)
			}
		}
		d := decide(t, "TOFUW_VERSION="+c.version+" "+c.line)
		h := d.Handover()
		got := spelled(h.Writes)
		if d.Root.Variables().Get("MOVES") != "" {
			testtools.Write(t, ".", savedName, savedS3("other"))
		}
		if h.AsChild {
			got += spelled(h.Aftermath(Outcome{Failed: d.Root.Variables().Get("FAILS") != ""}).Writes)
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

// TestOneRootInTwoEnvironments opens both from one tree before it asks either, in a process whose own variables say something else.
func TestOneRootInTwoEnvironments(t *testing.T) {
	enter(t, "main.tf", s3Backend, "protected.plain", skipDestroyState,
		"blue.plain", "{}", "prod/"+lastInitFile, "1.9.1\n", "dev/"+lastInitFile, "1.12.0\n")
	tree, call := treeFor(t, withStateCheck(t)+"apply")
	for _, name := range []string{"TOFUW_VERSION", "TF_WORKSPACE", "TF_DATA_DIR", "TF_ENCRYPTION", "STATE"} {
		t.Setenv(name, "1.6.3")
	}
	open := func(pairs ...string) *Root {
		return tree.In(Environment{Variables: environ.Variables(pairs)}).Open(call)
	}
	for root, want := range map[*Root]string{
		open("TOFUW_VERSION=1.9.1", "TF_DATA_DIR=prod", "STATE=protected"):  "1.9.1 after 1.9.1 in default: error skip-destroy;",
		open("TOFUW_VERSION=1.6.3", "TF_DATA_DIR=dev", "TF_WORKSPACE=blue"): "1.6.3 after 1.12.0 in blue: checked=blue;",
	} {
		d, err := root.Decide()
		testtools.Must(t, err)
		h := d.Handover()
		got := fmt.Sprintf("%s after %s in %s: %s", d.Choice.Version, d.Previous,
			root.Workspace(), cmp.Or(rules(h.Findings), spelled(h.Writes)))
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestInitCopiesOnlyStateThatExists(t *testing.T) {
	for state, want := range map[string]bool{"": false, "{}": true} {
		enter(t, "main.tf", s3Backend, stateName, state)
		if root := decide(t, "init").Root; root.InitCopiesState(root.Config()[0]) != want {
			t.Errorf("with the state %q, it is not %t", state, want)
		}
	}
}
