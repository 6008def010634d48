//go:build unix

package state

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
)

// stubOpenTofu notes each call, and what it could see.
// It knows the workspaces default and blue, and sets skip_destroy on a resource named after each.
const stubOpenTofu = `#!/bin/sh
place=private; [ "$1" = -chdir=. ] && place=directory
echo "$place $2 $TF_WORKSPACE" >>calls
{ echo "$*"; env; [ $place = directory ] || cat "${1#-chdir=}"/*; } >seen
case "$FAILS" in *$place*) exit 1 ;; esac
[ $2 = workspace ] && exec printf 'Warning: a b\n  c d\n* default\n  blue\n'
echo '{"resources": [{"type": "a", "name": "'$TF_WORKSPACE'", "instances": [{"skip_destroy": true}]}]}'
`

// newPull works in a new directory, which is also the home. "DIR" in the words stands for it, and a file with the text "|" is a pipe.
func newPull(t *testing.T, words string, files ...string) Pull {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	testtools.Must(t, os.WriteFile("new-tofu", []byte(stubOpenTofu), 0o755))
	p := Pull{
		Binary: filepath.Join(dir, "new-tofu"), Backend: saved(t, "s3", `{"key": "k"}`),
		Workspace: DefaultWorkspace, Variables: environ.Variables{"PATH=/usr/bin:/bin", "HOME=" + dir},
	}
	args := []string{"apply"}
	for word := range strings.FieldsSeq(strings.ReplaceAll(words, "DIR/", dir+"/")) {
		if word[0] == '-' {
			args = append(args, word)
		} else {
			p.Variables = append(p.Variables, word)
		}
	}
	call := cmdline.Parse(args, p.Variables.Get)
	p.Call = &call
	testtools.Write(t, dir, "calls", "", "seen", "")
	for i := 0; i < len(files); i += 2 {
		name, text := files[i], strings.ReplaceAll(files[i+1], "DIR/", dir+"/")
		testtools.Write(t, dir, name, text)
		if text == "|" {
			testtools.Must(t, errors.Join(os.Remove(name), syscall.Mkfifo(name, 0o600)))
		} else if strings.Contains(name+".", ".tf.") {
			p.ModuleFiles, p.Encrypted = append(p.ModuleFiles, name), p.Encrypted || strings.Contains(text, "encryption")
		}
	}
	return p
}

func calls(t *testing.T) string {
	return strings.ReplaceAll(strings.TrimSpace(testtools.Read(t, "calls")), "\n", ", ")
}

func TestWhereAndWhatIsPulled(t *testing.T) {
	for name, c := range map[string]struct {
		words       string
		change      func(*Pull)
		calls, want string
	}{
		"the default workspace": {"", func(*Pull) {}, "private state default", "[a.default] false"},
		"another": {"", func(p *Pull) { p.Workspace = "blue" },
			"private workspace blue, private state blue", "[a.blue] false"},
		"a missing one": {"", func(p *Pull) { p.Workspace = "new" }, "private workspace new", "[] false"},
		"all": {"", func(p *Pull) { p.AllWorkspaces = true },
			"private workspace default, private state default, private state blue", "[a.default a.blue] false"},
		"http, which has none": {"", func(p *Pull) {
			p.AllWorkspaces, p.Backend.Type = true, "http"
		}, "private state default", "[a.default] false"},
		"a file": {"", func(p *Pull) { p.File, p.Workspace = "f", "blue" },
			"private state default", "[a.default] false"},
		"no saved backend": {"", func(p *Pull) { p.Backend = config.SavedBackend{} },
			"directory state default", "[a.default] false"},
		"a second try": {"FAILS=private", func(*Pull) {},
			"private state default, directory state default", "[a.default] false"},
		"none for other state": {"FAILS=private", func(p *Pull) { p.Foreign = true }, "private state default", "[] true"},
		"a failed list": {"FAILS=private,directory", func(p *Pull) { p.Workspace = "blue" },
			"private workspace blue, directory workspace blue", "[] true"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPull(t, c.words)
			c.change(&p)
			if protected, err := p.SkipDestroy(); fmt.Sprint(protected, err != nil) != c.want || calls(t) != c.calls {
				t.Errorf("got %q, %v after: %s", protected, err, calls(t))
			}
		})
	}
}

const keyFromFile = "terraform {\n  encryption { key = file(var.key) }\n}\n"

func TestWhatThePullSees(t *testing.T) {
	t.Setenv("OF_THE_PROCESS", "1")
	for name, c := range map[string]struct {
		words      string
		files      []string
		has, lacks string
	}{
		"the root's variables": {"A=b TF_CLI_ARGS_apply=-x TF_LOG_PATH=l TF_DATA_DIR=d TF_INPUT=1 -var=a=b", nil,
			`A=b TF_INPUT=0 "s3" "k"`, "OF_THE_PROCESS TF_CLI_ARGS TF_LOG TF_DATA_DIR TF_INPUT=1 -var"},
		"the data directory, in place": {"FAILS=private TF_DATA_DIR=d -var=a=b", nil, "TF_DATA_DIR=d -var=a=b", ""},
		"no variable with a pipe": {"ONE=DIR/p LIST=a:p DESCRIPTOR=/dev/fd/9 DEVICE=/dev/zero",
			[]string{"p", "|"}, "DEVICE= HOME=/", "ONE= LIST= DESCRIPTOR= =/dev/null"},
		"no pipe at home": {"AWS_CONFIG_FILE=mine", []string{".aws/credentials", "|", ".aws/config", "|", ".tofurc", "|"},
			"AWS_SHARED_CREDENTIALS_FILE=/dev/null AWS_CONFIG_FILE=mine TF_CLI_CONFIG_FILE=/dev/null", "HOME=/dev/null PGPASSFILE"},
		"no pipe of tokens": {"TF_CLI_CONFIG_FILE=mine",
			[]string{".terraform.d/credentials.tfrc.json", "|"}, "HOME=/dev/null TF_CLI_CONFIG_FILE=mine", ""},
		"the keys": {"-var=a=b -var=piped=p -var-file=mine -var-file=p -target=t",
			[]string{"p", "|", "terraform.tfvars", "|", "b.auto.tfvars", "",
				"a.tf", keyFromFile + "variable \"key\" {}\nlocals { one = 1 }\n" +
					"resource \"r\" \"r\" {}\nterraform {\n  required_version = 1\n  cloud {}\n}\n",
				"b.tf.json", `{"locals": {"two": 2}, "module": {}, "terraform": [{"encryption": {"three": 3}, "cloud": {}}]}`},
			"-var=a=b /mine /b.auto.tfvars file(var.key) variable one two three",
			"piped /p\n terraform.tfvars -target resource required_version cloud module"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newPull(t, c.words, c.files...).SkipDestroy()
			testtools.Must(t, err)
			seen := testtools.Read(t, "seen")
			for want, texts := range map[bool]string{true: c.has, false: c.lacks} {
				for text := range strings.SplitSeq(texts, " ") {
					if text != "" && strings.Contains(seen, text) != want {
						t.Errorf("whether it sees %q is not %t:\n%s", text, want, seen)
					}
				}
			}
		})
	}
}

// TestOnlyAPipeInItsWayPreventsThePull fails the first try, so that both places are reached. Each has the pipe p.
func TestOnlyAPipeInItsWayPreventsThePull(t *testing.T) {
	const both, private, none = "private state default, directory state default", "private state default", ""
	key := func(path string) string { return strings.Replace(keyFromFile, "var.key", `"`+path+`"`, 1) }
	for name, c := range map[string]struct {
		words, setting string
		files          []string
		calls          string
	}{
		"lying there": {
			files: []string{"prod.tfvars", "|", "a.tf", keyFromFile + `output "o" { value = file("p") }`}, calls: both,
		},
		"named, with no opener": {files: []string{"a.tf", `locals { a = "DIR/p" }`, "terraform.tfvars", `a = "DIR/p"`}, calls: both},
		"out of reach":          {files: []string{"a.tf", key("/dev/stdin")}, calls: both},
		"a module file":         {files: []string{"a.tofu.json", "|"}, calls: private},
		"a file of variables":   {files: []string{"a.auto.tfvars", "|"}, calls: private},
		"a relative setting":    {setting: "p", calls: private},
		"a setting at home":     {setting: "~/p", calls: none},
		"in the backend block": {
			files: []string{"a.tf", "terraform {\n  backend \"s3\" { key = file(\"p\") }\n}\n"}, calls: private,
		},
		"a key in the module":   {files: []string{"a.tf", key("${path.module}/p")}, calls: private},
		"a key where it starts": {files: []string{"a.tf", key("${path.cwd}/p")}, calls: none},
		"a key in JSON": {
			files: []string{"a.tf.json", `{"terraform": {"encryption": {"key": "${file(\"DIR/p\")}"}}}`}, calls: none,
		},
		"a program's argument": {
			files: []string{"a.tf", "terraform {\n  encryption { command = [\"cat\", \"DIR/p\"] }\n}\n"}, calls: none,
		},
		"a key in TF_ENCRYPTION": {words: `TF_ENCRYPTION=key=file("DIR/p")`, calls: none},
		"a part of a variable":   {words: `TF_VAR_key={a="DIR/p"}`, files: []string{"a.tf", keyFromFile}, calls: none},
		"a variable's value":     {words: "-var-file=v", files: []string{"a.tf", keyFromFile, "v", `key = "DIR/p"`}, calls: none},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPull(t, "FAILS=private "+c.words, append(c.files, "p", "|")...)
			p.Backend = saved(t, "s3", `{"files": ["`+cmp.Or(c.setting, "k")+`"]}`)
			_, err := p.SkipDestroy()
			refused := err != nil && strings.Contains(err.Error(), "could use up the pipe")
			if calls(t) != c.calls || refused != (c.calls != both) {
				t.Errorf("%v after: %s", err, calls(t))
			}
		})
	}
}
