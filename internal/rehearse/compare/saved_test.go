package compare

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/dev/conformance"
	"tofuw/internal/dev/testtools"
)

// workshop is a directory in which real programs run.
type workshop struct {
	*testing.T
	dir string
	env []string
}

func newWorkshop(t *testing.T, files ...string) workshop {
	env, err := conformance.Environment(t.TempDir(), testtools.Need(t, "providers"))
	testtools.Must(t, err)
	w := workshop{t, t.TempDir(), testtools.Thrifty(env)}
	testtools.Write(t, w.dir, files...)
	return w
}

func (w workshop) run(program, line string) []byte {
	w.Helper()
	command, stderr := osexec.Command(testtools.Need(w, program), strings.Fields(line)...), &bytes.Buffer{}
	command.Dir, command.Env, command.Stderr = w.dir, w.env, stderr
	output, err := command.Output()
	if err != nil {
		w.Fatalf("%s %s: %v\n%s", program, line, err, stderr)
	}
	return output
}

// plan reads one plan by both routes, which must agree on its summary.
func (w workshop) plan(program, args string) (*Saved, *Plan) {
	w.Helper()
	testtools.Must(w, os.RemoveAll(filepath.Join(w.dir, ".terraform.lock.hcl")))
	w.run(program, "init")
	w.run(program, "plan -out=saved "+args)
	shown, err := Read(bytes.NewReader(w.run(program, "show -json saved")), w.TempDir())
	testtools.Must(w, err)
	w.Cleanup(shown.Close)
	saved := ReadSaved(filepath.Join(w.dir, "saved"))
	if saved.Summary != shown.Summary || saved.Version.IsZero() {
		w.Errorf("%s: the file says %v, and show %v", program, saved.Summary, shown.Summary)
	}
	return saved, shown
}

func data(name, input string) string {
	return "resource \"terraform_data\" \"" + name + "\" {\n  input = " + input + "\n}\n"
}

func output(name, rest string) string {
	return "output \"" + name + "\" {\n  value = " + rest + "\n}\n"
}

func check(name string, conditions ...string) string {
	var assertions []string
	for i, condition := range conditions {
		assertions = append(assertions,
			fmt.Sprintf("  assert {\n    condition = path.root != \"\" && %s\n    error_message = \"SECRET %d\"\n  }\n",
				condition, i))
	}
	return fmt.Sprintf("check %q {\n%s}\n", name, strings.Join(assertions, ""))
}

func TestSavedPlansProveOnlyWhatShowConfirms(t *testing.T) {
	const providers = `
variable "length" {
  default = 8
  validation {
    condition     = var.length > 0
    error_message = "Too short."
  }
}
resource "random_password" "p" { length = var.length }
resource "null_resource" "user" { triggers = { password = random_password.p.result, known = sensitive("SECRET") } }
resource "local_file" "f" {
  filename = "f"
  content  = "SECRET"
}
data "local_file" "read" { filename = "m/main.tf" }
module "m" {
  source = "./m"
  count  = 2
}
check "absent" {
  data "local_file" "absent" { filename = "absent" }
  assert {
    condition     = data.local_file.absent.content != ""
    error_message = "Empty."
  }
}
`
	mixed := providers + output("secret", "random_password.p.result\nsensitive = true") + output("null", "null") +
		check("fails", "false", "true")
	one, imports := data("a", "1"), "import {\n  to = terraform_data.a\n  id = \"SECRET\"\n}\n"
	moves := func(from string) string {
		return data("c", "1") + "moved {\n  from = terraform_data." + from + "\n  to = terraform_data.c\n}\n"
	}
	for _, c := range []struct {
		// applied is in the state. Terraform then plans old, and OpenTofu proposed if there is one.
		name, applied, old, proposed, args string
		// gone is a file that goes after the apply.
		gone                        string
		resources, outputs, changes int
		// want is the differences. Without any, the first program's saved plan has to prove it.
		want string
		long bool
	}{
		{name: "up to date", applied: mixed, old: mixed, resources: 5, outputs: 1},
		{name: "replacements and drift", applied: mixed, old: mixed, args: "-var length=9", gone: "f", resources: 5,
			outputs: 1, changes: 4},
		{name: "destroy", applied: mixed, old: mixed, args: "-destroy", resources: 5, outputs: 1, changes: 6, long: true},
		{name: "target", applied: mixed, old: mixed, args: "-target=module.m[0]", resources: 5, outputs: 1, long: true},
		{name: "first apply", old: mixed, changes: 6, long: true},
		{name: "import into nothing", old: one + imports + output("new", "1"), changes: 2},
		{name: "move, delete, output", applied: one + data("b", "1") + output("o", "1"), old: moves("a"), resources: 2,
			outputs: 1, changes: 3},
		{name: "value", old: data("a", "12345678901234567890123"), proposed: data("a", `"12345678901234567890123"`),
			changes: 1, want: "terraform_data.a: create, differs in input"},
		{name: "mark", old: data("a", `[{ k = 1 }]`), proposed: data("a", `[{ k = sensitive(1) }]`), changes: 1,
			want: "terraform_data.a: create, differs in the sensitivity of input"},
		{name: "output's mark", old: output("o", "1"), proposed: output("o", "1\nsensitive = true"), changes: 1,
			want: "output.o: create, differs in the sensitivity of value"},
		{name: "import", old: one + imports, proposed: one + strings.Replace(imports, "SECRET", "other", 1),
			changes: 1, want: "terraform_data.a: update, differs in (before), (import), id"},
		{name: "one more", old: one, proposed: one + data("b", "1"), changes: 1,
			want: "terraform_data.b: nothing → create", long: true},
		{
			name: "checks", old: check("a", "true") + check("b", "true", "false") + check("c", "true"),
			proposed: check("a", "false") + check("b", "false", "true"),
			want:     "check.a: pass → fail\ncheck.b: fail, differs in (messages)",
		},
	} {
		programs := []string{"tofu-1.11.5"}
		if testtools.Long() {
			programs = append(programs, "tofu-1.9.1")
			if _, found := testtools.Find("tofu-1.12.6"); found {
				programs = append(programs, "tofu-1.12.6")
			}
		} else if c.long {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t, "main.tf", c.applied,
				"m/main.tf", data("m", `{ set = toset([2, 1]), marked = [sensitive("SECRET")], half = 0.5 }`))
			if c.applied != "" {
				w.run("terraform", "init")
				w.run("terraform", "apply -auto-approve")
			}
			if c.gone != "" {
				testtools.Must(t, os.Remove(filepath.Join(w.dir, c.gone)))
			}
			testtools.Write(t, w.dir, "main.tf", c.old)
			if c.proposed != "" {
				testtools.Write(t, w.dir, "main.tofu", c.proposed)
			}
			oldSaved, oldShown := w.plan("terraform", c.args)
			for _, program := range programs {
				saved, shown := w.plan(program, c.args)
				for _, summary := range []Summary{oldSaved.Summary, saved.Summary} {
					if summary.Resources != c.resources || summary.Outputs != c.outputs {
						t.Errorf("the summary is %v", summary)
					}
				}
				compared, err := Plans(oldShown, shown, nil)
				testtools.Must(t, err)
				if got := strings.Join(compared.Lines(), "\n"); got != c.want || compared.Changes != c.changes {
					t.Errorf("%s: %d changes, with the differences %q", program, compared.Changes, got)
				}
				proof, proved := ProveSame(oldSaved, saved)
				if proved && (c.want != "" || proof.Changes != compared.Changes) ||
					!proved && c.want == "" && program == programs[0] {
					t.Errorf("%s: proved is %v, with %d changes", program, proved, proof.Changes)
				}
			}
		})
	}
}

func TestAnUnfamiliarSavedPlanProvesNothing(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, "main.tf", `resource "null_resource" "a" {}`)
	whole, _ := w.plan("terraform", "")
	archive, err := zip.OpenReader(filepath.Join(w.dir, "saved"))
	testtools.Must(t, err)
	defer archive.Close()
	// proves compares the plan with a copy in which one member was edited.
	proves := func(member string, edit func(string) string) bool {
		var packed bytes.Buffer
		edited := zip.NewWriter(&packed)
		for _, file := range archive.File {
			from, _ := file.Open()
			contents, _ := io.ReadAll(from)
			if file.Name == member {
				contents = []byte(edit(string(contents)))
			}
			to, _ := edited.Create(file.Name)
			_, _ = to.Write(contents)
		}
		testtools.Must(t, edited.Close())
		testtools.Write(t, w.dir, "edited", packed.String())
		_, proved := ProveSame(whole, ReadSaved(filepath.Join(w.dir, "edited")))
		return proved
	}
	if !proves("", nil) {
		t.Fatal("a copy is not the same")
	}
	for name, field := range map[string]string{
		"an error": "\xa0\x01\x01", "a deferral": "\xda\x01\x00", "an action": "\xf2\x01\x00",
		"a later format": "\x08\x04", "a cut field": "\x12\x09x",
	} {
		if proves("tfplan", func(plan string) string { return plan + field }) {
			t.Errorf("proved in spite of %s", name)
		}
	}
	for name, edit := range map[string]func(string) string{
		"another version of the provider": func(locks string) string {
			return strings.Replace(locks, `version = "`, `version = "1`, 1)
		},
		"no version": func(string) string { return "" },
	} {
		if proves(".terraform.lock.hcl", edit) {
			t.Errorf("proved in spite of %s", name)
		}
	}
	testtools.Write(t, w.dir, "encrypted", `{"meta":{},"encrypted_data":"","encryption_version":"v0"}`)
	encrypted := ReadSaved(filepath.Join(w.dir, "encrypted"))
	if _, proved := ProveSame(encrypted, encrypted); proved || encrypted.Summary != (Summary{}) {
		t.Errorf("an encrypted plan: proved is %v, with %v", proved, encrypted.Summary)
	}
}
