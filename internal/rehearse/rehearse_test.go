//go:build unix

package rehearse

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
	"tofuw/internal/rehearse/report"
)

func TestPathsAndModulesWorkAndMakeNoDifference(t *testing.T) {
	e := newExample(t,
		"../shared/main.tf", data("m", `[path.module, abspath(path.module), file("${path.module}/../notes.txt")]`),
		"../notes.txt", "notes",
		"../repository/main.tf", data("g", "path.module"), "files/a.txt", "a", "../common.tf", data("linked", "1"),
	)
	e.run("git", "-C ../repository init -q", "-C ../repository add .",
		"-C ../repository -c user.name=test -c user.email=test@example.invalid commit -qm first")
	testtools.Must(t, os.Symlink("../common.tf", filepath.Join(e.root, "common.tf")))
	e.write("main.tf", data("a", `[path.root, basename(path.cwd), fileset(path.module, "files/*"), filesha1("../notes.txt")]`)+
		"module \"shared\" { source = \"../shared\" }\nmodule \"git\" { source = \"git::file://"+e.top+"/repository\" }\n")
	if result := e.rehearse(theirs, newer, report.Same, "4 changes"); result.Noise > 0 {
		t.Errorf("noise at %d addresses", result.Noise)
	}

	// Once initialised, the modules that are installed are used. Only the absolute path is not as in the state.
	e.run(theirs, "init", applies)
	testtools.Must(t, os.RemoveAll(filepath.Join(e.top, "repository")))
	e.rehearse(theirs, older, report.Same, "1 change ")
}

// A data source such as archive_file writes beside its module during plan. A shell stands in for its provider.
func TestWhatAPlanWritesBesideItsModulesStaysPrivate(t *testing.T) {
	e := newExample(t, "main.tf", "module \"shared\" { source = \"../shared\" }", "build/out.zip", "old",
		"../shared/main.tf", "", "../shared/out.zip", "old")
	writer := binary(t, newer)
	script := "#!/bin/sh\nfor file in build/out.zip ../shared/out.zip crash.log ../beside; " +
		"do echo new >$file || exit; done\nexec " + writer.Path + " \"$@\"\n"
	writer.Path = filepath.Join(t.TempDir(), "tofu")
	testtools.Must(t, os.WriteFile(writer.Path, []byte(script), 0o755))
	e.expect(e.rehearseWith([2]Program{binary(t, older), writer}, ".")[0], report.Same)
}

func TestWhatIsCompared(t *testing.T) {
	const shared = `
resource "random_password" "same" { length = 8 }
resource "local_sensitive_file" "same" {
  filename = "f"
  content  = "SECRET"
}
output "same" { value = { a = random_password.same.id, b = [1.5, null] } }
`
	old, proposed := shared, shared
	for _, pair := range [][2]string{
		{data("value", `{ list = [1, "SECRET1"], "a b" = 1, same = 1 }`),
			data("value", `{ list = [1, "SECRET2"], "a b" = "1", same = 1 }`)},
		{data("unknown", `{ id = "SECRET" }`), data("unknown", `{ id = random_password.same.id }`)},
		{data("marked", `"SECRET"`), data("marked", `sensitive("SECRET")`)},
		{data("keys", `sensitive({ SECRET1 = 1 })`), data("keys", `sensitive({ SECRET2 = 1 })`)},
		{data("digits", "12345678901234567890"), data("digits", "12345678901234567891")},
		{data("long", `format("%9000s", "SECRET1")`), data("long", `format("%9000s", "SECRET2")`)},
		{data("noise", `{ now = plantimestamp(), fixed = 1 }`), data("noise", `{ now = plantimestamp(), fixed = 2 }`)},
		{"", data("added", "1")},
		{data("after", "1") + "moved {\n  from = terraform_data.one\n  to = terraform_data.after\n}\n",
			data("after", "1") + "moved {\n  from = terraform_data.two\n  to = terraform_data.after\n}\n"},
		{"resource \"terraform_data\" \"in\" {}\nimport {\n  to = terraform_data.in\n  id = \"SECRET\"\n}\n",
			"resource \"terraform_data\" \"in\" {}\n"},
		{"output \"o\" {\n  value = { SECRET1 = 1 }\n  sensitive = true\n}\n",
			"output \"o\" {\n  value = { SECRET2 = 1 }\n  sensitive = true\n}\n"},
	} {
		old, proposed = old+pair[0], proposed+pair[1]
	}
	e := newExample(t, "main.tf", data("one", "1")+data("two", "1"))
	e.run(theirs, applies)
	e.write("main.tf", old, "main.tofu", proposed)
	want := []string{
		"output.o: create, differs in value",
		"terraform_data.added: nothing → create",
		"terraform_data.after: no-op, differs in (move), id",
		"terraform_data.digits: create, differs in input",
		"terraform_data.in: no-op → create, differs in (import), id",
		"terraform_data.keys: create, differs in input",
		"terraform_data.long: create, differs in input",
		"terraform_data.marked: create, differs in the sensitivity of input",
		"terraform_data.noise: create, differs in input.fixed",
		"terraform_data.one: nothing → delete",
		"terraform_data.two: delete → nothing",
		"terraform_data.unknown: create, differs in input.id",
		`terraform_data.value: create, differs in input.list[1], input["a b"]`,
	}
	if got := e.rehearse(theirs, newer, report.Differs).Details(); !slices.Equal(got, want) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestFailuresNameTitlesAndPlacesButNoValues(t *testing.T) {
	e := newExample(t,
		"index/main.tf", data("a", `element(["SECRET"], -1)`),
		"variable/main.tf", "\nvariable \"region\" {}\n",
		"message/main.tf", "output \"o\" {\n  value = 1\n  precondition {\n    condition = path.root == \"SECRET\"\n"+
			"    error_message = \"SECRET\\n\\nError: the SECRET value\\n\\n  on SECRET line 1:\"\n  }\n}\n",
		"provider/main.tf", "data \"local_file\" \"f\" { filename = \"SECRET\" }\n",
		"fine/main.tf", data("a", "1"),
	)
	results := e.rehearseAll(newer, older, "index", "variable", "message", "provider", "fine")
	e.expect(results[0], report.Fails, "OpenTofu 1.9.1 fails at plan: Error in function call (main.tf:2)")
	e.expect(results[1], report.Unchecked, "OpenTofu 1.11.5 fails at plan: No value for required variable region (main.tf:2)")
	e.expect(results[2], report.Unchecked, "Module output value precondition … (main.tf:4)")
	e.expect(results[3], report.Unchecked, "Read local file data source error (main.tf:1)")
	e.expect(results[4], report.Same)
}

func TestVariablesThatNameAModule(t *testing.T) {
	const call = "module \"m\" { source = var.from }\n"
	e := newExample(t, "m/main.tf", data("a", "1"), "main.tofu", "variable \"from\" {}\n"+call, "main.tf",
		"variable \"from\" {\n  type = string\n  const = true\n}\n"+call)
	e.options.PlanArgs = []string{"-var", "from=./m"}
	e.rehearse(theirs, newer, report.Same, "1 change")
}

func TestPipesAreReadOnceForAllRoots(t *testing.T) {
	const main = "variable \"a\" {}\nvariable \"b\" { default = 1 }\n"
	e := newExample(t, "one/main.tf", main+"variable \"c\" {}\n"+backendBlock("local", ""), "two/main.tf",
		main+backendBlock("local", ""))
	for path, text := range map[string]string{
		"values.json": `{"a": "SECRET"}`, "settings": `path = "elsewhere"`, "one/c.auto.tfvars": "c = 1",
	} {
		path = filepath.Join(e.root, path)
		testtools.Must(t, syscall.Mkfifo(path, 0o600))
		go func() { _ = os.WriteFile(path, []byte(text), 0) }() // A second reader would wait for ever.
	}
	e.options.PlanArgs = []string{"-var-file", "../values.json"}
	e.options.BackendConfig = []string{filepath.Join(e.root, "settings")}
	for _, result := range e.rehearseAll(theirs, newer, "one", "two") {
		e.expect(result, report.Same)
	}
}

func TestArgumentsThatWriteAreRefused(t *testing.T) {
	for _, line := range []string{
		"-out=plan", "--out plan", "-lock", "-lock=false -lock=true", "-generate-config-out=x.tf", "-json-into=x",
		"-state-out=x", "-backup=x",
		"-migrate-state", "-upgrade", "-refresh-only", "-invented-later", "SECRET", "-var a= SECRET", "-help", "-chdir=..",
	} {
		if err := (Options{PlanArgs: strings.Fields(line)}).Check(nil); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", line, err)
		}
	}
	options := Options{PlanArgs: strings.Fields("-lock=false -var a=-out -destroy -detailed-exitcode")}
	env := environ.Variables{
		"TF_CLI_ARGS=-no-color -lock=true", "TF_CLI_ARGS_plan=-out=x -var 'b=1 2'",
		"TF_CLI_ARGS_init=-force-copy -backend-config=key=k",
	}
	testtools.Must(t, options.Check(env))
	got, err := (&Run{options: options}).argumentsOf(nil, nil, env)
	testtools.Must(t, err)
	if !slices.Equal(got.plan, []flag{{"var", "b=1 2"}, {"var", "a=-out"}, {"destroy", "true"}}) ||
		!slices.Equal(got.init, []flag{{"backend-config", "key=k"}}) {
		t.Errorf("got %v", got)
	}
}
