//go:build unix

package terragrunt

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"tofuw/internal/dev/testtools"
)

const unitFile = "live/prod/unit/terragrunt.hcl"

func getenv(name string) string { return map[string]string{"ENGINE": "1.9.1"}[name] }

func constraint(expression string) string { return constraintName + " = " + expression + "\n" }

func includeBlock(name, path, more string) string {
	return fmt.Sprintf("include %s {\n  path = %s\n  %s\n}\n", name, path, more)
}

func layOut(t *testing.T, files ...string) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	testtools.Must(t, err)
	testtools.Write(t, top,
		append([]string{".git/HEAD", "ref: refs/heads/main\n", ".git/objects/keep", "", ".git/refs/keep", ""}, files...)...)
	return top
}

// render asks the real Terragrunt what a unit's configuration comes to.
func render(t *testing.T, dir string, into any) {
	t.Helper()
	command := exec.Command(testtools.Need(t, "terragrunt"), "render", "--json")
	var stderr strings.Builder
	command.Dir, command.Stderr = dir, &stderr
	command.Env = []string{
		"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin", "ENGINE=1.9.1", "TG_TF_PATH=true", "TG_NO_AUTO_PROVIDER_CACHE_DIR=true",
	}
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	testtools.Must(t, json.Unmarshal(out, into))
}

func TestConstraintsMeanWhatTheyMeanToTerragrunt(t *testing.T) {
	root := includeBlock(`"root"`, `find_in_parent_folders("root.hcl")`, "")
	two := []string{"a.hcl", constraint(`"a"`), "b.hcl", constraint(`"b"`)}
	a := includeBlock(`"a"`, `"../../../a.hcl"`, `merge_strategy = "deep"`)
	const paths = `join(" ", [path_relative_to_include(), path_relative_from_include(), basename(get_terragrunt_dir()),
		basename(get_parent_terragrunt_dir()), basename(get_original_terragrunt_dir()), get_path_from_repo_root(), get_path_to_repo_root()])`
	for _, test := range []struct {
		name, want string
		files      []string
	}{
		{"none", "", []string{unitFile, root, "root.hcl", "locals {}"}},
		{"a root that is not included", "", []string{unitFile, "", "root.hcl", constraint(`"1"`)}},
		{"own before included", "own", []string{unitFile, root + constraint(`"own"`), "root.hcl", constraint(`"root"`)}},
		{"null leaves it to the include", "root", []string{unitFile, root + constraint("null"), "root.hcl", constraint(`"root"`)}},
		{"the last include", "b", append(two, unitFile, a+includeBlock(`"b"`, `"${get_repo_root()}/b.hcl"`, ""))},
		{"no_merge", "a", append(two, unitFile, a+includeBlock(`"b"`, `"${get_repo_root()}/b.hcl"`, `merge_strategy = "no_merge"`))},
		{"one line", "a", append(two, unitFile, `include "a" { path = "../../../a.hcl" }`)},
		{"a path in a comment", "b",
			append(two, "c.hcl", "", unitFile, "include {\n/*\npath = \"../../../c.hcl\"\n*/\npath = \"../../../b.hcl\"\n}\n")},
		{"a path over lines", "b", append(two, unitFile, includeBlock("", "find_in_parent_folders(\n\"b.hcl\"\n)", ""))},
		{"BOM and CRLF", "a", append(two, unitFile, "\ufeff"+strings.ReplaceAll(a, "\n", "\r\n"))},
		{"an old root", "old",
			[]string{unitFile, includeBlock("", "find_in_parent_folders()", ""), "live/terragrunt.hcl", constraint(`"old"`)}},
		{"JSON", "a", append(two, unitFile+".json", `{"include": {"a": {"path": "${find_in_parent_folders(\"a.hcl\")}"}}}`)},
		{"JSON locals", "= 1.9.1",
			[]string{unitFile + ".json", `{"locals": {"v": "1.9.1"}, "terraform_version_constraint": "= ${local.v}"}`}},
		{"exposed", "~> 1.9", []string{"root.hcl", `locals { v = "1.9" }`,
			unitFile, includeBlock(`"root"`, `find_in_parent_folders("root.hcl")`, "expose = true") +
				constraint(`"~> ${include.root.locals.v}"`)}},
		{"exposed without a label", "1.9", []string{"root.hcl", `inputs = { v = "1.9" }`,
			unitFile, includeBlock("", `find_in_parent_folders("root.hcl")`, "expose = true") + constraint("include.inputs.v")}},
		{"another file's locals", "prod 1.9", []string{unitFile, root,
			"root.hcl", "locals {\n env = read_terragrunt_config(find_in_parent_folders(\"env.hcl\"))\n" +
				" all = merge(local.env.locals, {})\n}\n" +
				constraint(`"${local.env.locals.name} ${local.all["v"]}"`),
			"live/prod/env.hcl", "locals {\n name = basename(get_terragrunt_dir())\n" +
				" v = \"1.9\"\n other = run_cmd(\"--terragrunt-quiet\", \"true\")\n}\n"}},
		{"defaults", "d e f",
			[]string{unitFile, constraint(`join(" ", [read_terragrunt_config("none.hcl", {locals = {v = "d"}}).locals.v,
			find_in_parent_folders("no-such-file", "e"), try(file("none"), "f")])`)}},
		{"file is beside the included file", "top",
			[]string{unitFile, root, "root.hcl", constraint(`file("v")`), "v", "top", "live/prod/unit/v", "unit"}},
		{"paths in an included file", "prod/unit ../.. unit live unit live/prod/unit ../../..",
			[]string{unitFile, root, "live/root.hcl", constraint(paths)}},
		{"paths in the unit", "prod/unit ../.. unit live unit live/prod/unit ../../..",
			[]string{unitFile, root + constraint(paths), "live/root.hcl", ""}},
		{"paths in a file that is read", ". . prod prod unit live/prod ../..",
			[]string{"live/prod/env.hcl", "locals {\n v = " + paths + "\n}\n",
				unitFile, constraint(`read_terragrunt_config("../env.hcl").locals.v`)}},
		{"the environment", "1.9.1 x", []string{unitFile, constraint(`"${get_env("ENGINE")} ${get_env("UNSET", "x")}"`)}},
		{"documents", "1.9 1.10",
			[]string{"live/prod/unit/v.yaml", "base: &base {tofu: '1.9'}\nprod: *base\n", "live/prod/unit/v.json", `{"tofu": "1.10"}`,
				unitFile, constraint(`"${yamldecode(file("v.yaml")).prod.tofu} ${jsondecode(file("v.json")).tofu}"`)}},
		{"a line of a file", "1.9.1", []string{".tool-versions", "node 22\nopentofu 1.9.1\n",
			unitFile, constraint(`regex("opentofu (\\S+)", file(find_in_parent_folders(".tool-versions")))[0]`)}},
		{"pure functions", "b x 3 2 1-9 a.a 007 A,B true", []string{unitFile,
			constraint(`join(" ", [coalesce("", null, "b"), lookup({}, "k", "x"), length("abc"), length({a = 1, b = 2}),
			replace("1.9", ".", "-"), replace("1.9", "/\\d/", "a"), format("%03d", 7), join(",", [for s in split("-", "a-b") : upper(s)]), startswith("ab", "a") && !fileexists("none")])`)}},
		{"a stack's values", "1.9", []string{unitFile, constraint("values.tofu"), "live/prod/unit/" + valuesFile, `tofu = "1.9"`}},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := filepath.Join(layOut(t, test.files...), filepath.Dir(unitFile))
			r := &Reader{Getenv: getenv}
			path, _ := r.UnitFile(dir)
			if got := r.Constraint(path); got.Text != test.want || got.Blocked != nil {
				t.Errorf("got %+v, want %q", got, test.want)
			}
			var rendered struct {
				Constraint string `json:"terraform_version_constraint"`
			}
			render(t, dir, &rendered)
			if rendered.Constraint != test.want {
				t.Errorf("Terragrunt makes it %q", rendered.Constraint)
			}
		})
	}
}

// doubling is a chain of locals, each made from the one before by step.
func doubling(first, step string) string {
	var text strings.Builder
	for i := range 60 {
		fmt.Fprintf(&text, " v%d = %s\n", i+1, strings.ReplaceAll(step, "X", fmt.Sprint("local.v", i)))
	}
	return "locals {\n v0 = " + first + "\n" + text.String() + "}\n" + constraint("jsonencode(local.v60)")
}

func TestWhatCannotBeWorkedOutIsNamed(t *testing.T) {
	const tooMuch = "too large or too complex"
	laughs := []byte("a0: &a0 [x]\n")
	for i := range 40 {
		laughs = fmt.Appendf(laughs, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	loops := "0"
	for range 12 {
		loops = "[for x in [1, 2, 3, 4, 5, 6, 7, 8] : length([" + loops + "])]"
	}
	for text, want := range map[string]string{
		"locals {\n a = 1\n v = run_cmd(\"touch\", \"ran\")\n}\n" +
			constraint(`try(trimspace("= ${local.v}"), "1.9")`): "does not run run_cmd (terragrunt.hcl:3)",
		constraint("dependency.a.outputs.v"):                                "the value of dependency (terragrunt.hcl:1)",
		constraint(`file(get_env("ENGINE"))`):                               "the call of file fails (terragrunt.hcl:1)",
		constraint(`try(file("pipe"), "1.9")`):                              "cannot evaluate this call of file",
		constraint("[1]"):                                                   "is not a string",
		constraint("local.missing"):                                         "Unsupported attribute",
		constraint(`"1.9`):                                                  "syntax error",
		"\n" + includeBlock("", `"none.hcl"`, ""):                           "the included file is missing (terragrunt.hcl:2)",
		includeBlock("", `run_cmd("touch", "ran")`, ""):                     "does not run run_cmd (terragrunt.hcl:2)",
		"locals {\n a = local.b\n b = local.a\n}\n" + constraint("local.a"): "refers to itself",
		constraint(`read_terragrunt_config(".").` + constraintName):         "refers to itself",
		doubling(`"ab"`, `"${X}${X}"`):                                      tooMuch,
		doubling("[1]", "[X, X]"):                                           tooMuch,
		doubling(`"aaaa"`, `replace(X, "a", X)`):                            tooMuch,
		doubling("10", "X * X"):                                             tooMuch,
		constraint("jsonencode(" + loops + ")"):                             tooMuch,
		constraint(`"a${1e99999999 + 1}"`):                                  tooMuch,
		constraint(`"99999999e99999999" % 7`):                               tooMuch,
		constraint(`format("%d", "1e99999999")`):                            tooMuch,
		constraint(`format("%999999999d", 1)`):                              tooMuch,
		constraint(fmt.Sprintf("yamldecode(%q).a0[0]", laughs)):             tooMuch,
		constraint(`jsondecode("` + strings.Repeat("[", 50000) + `")`):      tooMuch,
		strings.Repeat("#", maxFileSize+1):                                  "too large",
	} {
		t.Chdir(layOut(t, "terragrunt.hcl", text))
		testtools.Must(t, syscall.Mkfifo("pipe", 0o600))
		got := (&Reader{Getenv: getenv}).Constraint("terragrunt.hcl")
		if got.Text != "" || got.Blocked == nil || !strings.Contains(got.Blocked.String(), want) ||
			strings.Contains(got.Blocked.Why, "1.9.1") {
			t.Errorf("%.200s\ngot %+v, want %q", text, got, want)
		}
		if _, err := os.Stat("ran"); err == nil {
			t.Errorf("%s ran a program", text)
		}
	}
}

func TestOnlyWhatMattersIsReadOrParsed(t *testing.T) {
	files := []string{
		unitFile, includeBlock(`"root"`, `"${dirname(find_in_parent_folders("root.hcl"))}/root.hcl"`, "expose = true") +
			"inputs = {\n path = 1\n}\n",
		"root.hcl", "locals {}", "env.hcl", "locals {\n v = \"1.9\"\n other = file(\"unread\")\n}\n", "unread", "",
	}
	top := layOut(t, files...)
	r := &Reader{Getenv: getenv}
	r.Constraint(filepath.Join(top, unitFile))
	for path, f := range r.files {
		if f.syntax != nil {
			t.Errorf("%s was parsed", path)
		}
	}

	testtools.Write(t, top,
		"root.hcl", "locals {\n env = read_terragrunt_config(\"../../../env.hcl\")\n}\n"+constraint("local.env.locals.v"))
	r = &Reader{Getenv: getenv}
	if got := r.Constraint(filepath.Join(top, unitFile)); got.Text != "1.9" || r.files[filepath.Join(top, "unread")] != nil {
		t.Errorf("got %+v, having read %v", got, r.files)
	}
}

func sourceBlock(source string) string { return fmt.Sprintf("terraform {\n  source = %q\n}\n", source) }

func TestUnitsAndTheirModules(t *testing.T) {
	old := includeBlock("", "find_in_parent_folders()", "")
	t.Chdir(layOut(t, "modules/vpc/main.tf", "", "live/terragrunt.hcl", "locals {\n a = run_cmd(\"false\")\n}\n",
		"live/plain/terragrunt.hcl", old, "live/plain/main.tf", "",
		"live/local/terragrunt.hcl", old+sourceBlock("../..//modules/vpc"),
		"live/json/terragrunt.hcl.json", `{"terraform": {"source": "${get_repo_root()}/modules/vpc"}}`,
		"common.hcl", sourceBlock("${get_repo_root()}/modules//${basename(get_terragrunt_dir())}"),
		"live/vpc/terragrunt.hcl", includeBlock("", `"../../common.hcl"`, ""),
		"live/copycat/terragrunt.hcl", includeBlock("", `"../plain/terragrunt.hcl"`, "")+sourceBlock("../gone"),
		"live/remote/terragrunt.hcl", sourceBlock("git::https://user:secret@example.com/a.git"),
		"live/computed/terragrunt.hcl", "terraform {\n source = run_cmd(\"false\")\n}\n",
	))
	want := []Unit{
		{Dir: "live/plain", Module: "live/plain", IsIncluded: true},
		{Dir: "live/local", Module: "modules/vpc"},
		{Dir: "live/json", Module: "modules/vpc"},
		{Dir: "live/vpc", Module: "modules/vpc"},
		{Dir: "live/copycat", Unchecked: "its source (live/copycat/terragrunt.hcl:6) is not a directory"},
		{Dir: "live/remote", Unchecked: "its source (live/remote/terragrunt.hcl:2) is not downloaded; run terragrunt init"},
		{
			Dir:       "live/computed",
			Unchecked: "its source cannot be worked out: tofuw does not run run_cmd (live/computed/terragrunt.hcl:2)",
		},
	}
	dirs := []string{"live"}
	for _, unit := range want {
		dirs = append(dirs, unit.Dir)
	}
	var got []Unit
	for _, unit := range (&Reader{Getenv: getenv}).Survey(".", dirs, nil).Units {
		got = append(got, Unit{Dir: unit.Dir, Module: unit.Module, Unchecked: unit.Unchecked, IsIncluded: unit.IsIncluded})
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

// Terragrunt says where it would download each source, and fetches nothing for that.
func TestDownloadsAreFoundWhereTerragruntPutsThem(t *testing.T) {
	for _, source := range []string{
		"github.com/o/r//m?ref=v1", "https://github.com/o/r.git//m?ref=v1",
		"git::https://github.com/o/r//m?ref=v1", "gitlab.com/o/r//m?ref=v1",
		"git@example.com:o/r.git//m/n?ref=v1", "git::ssh://git@example.com/o/r.git?ref=v1",
		"tfr:///a/b/c?ref=v1", "tfr://example.com/a/b/c//m?ref=v1",
		"git::../..//m?ref=v1", "git::file:///srv/r//m?ref=v1", "https://example.com/a.zip?ref=v1",
	} {
		top := layOut(t, unitFile, sourceBlock(source)+"inputs = { dir = get_working_dir() }\n")
		unit := filepath.Join(top, filepath.Dir(unitFile))
		var rendered struct{ Inputs struct{ Dir string } }
		render(t, unit, &rendered)
		copied := rendered.Inputs.Dir[:len(filepath.Join(unit, CacheDir, digest(""), digest("")))]
		testtools.Write(t, rendered.Inputs.Dir, "main.tf", "")
		testtools.Write(t, copied, versionFile, digest("ref=v1"))
		if got := Open(unit, getenv); got.Module != rendered.Inputs.Dir {
			t.Errorf("%s: got %+v, want %s", source, got, rendered.Inputs.Dir)
		}
		testtools.Write(t, copied, versionFile, digest("ref=v0"))
		if got := Open(unit, getenv); got.Module != "" || !strings.Contains(got.Unchecked, "has changed") {
			t.Errorf("%s: an old copy gives %+v", source, got)
		}
	}
}

func TestACopyLeadsBackToItsUnit(t *testing.T) {
	top, elsewhere := layOut(t, unitFile, "", "live/other/terragrunt.hcl", "", "terragrunt.hcl", ""), t.TempDir()
	unit := filepath.Join(top, filepath.Dir(unitFile))
	for _, test := range []struct{ downloads, pwd, want string }{
		{filepath.Join(unit, CacheDir), "", unit},
		{filepath.Join(top, CacheDir), "", unit},
		{elsewhere, unit, unit},
		{elsewhere, top, unit},
		{filepath.Join(elsewhere, CacheDir), filepath.Join(top, "live/other"), unit},
		{elsewhere, t.TempDir(), ""},
	} {
		copied := filepath.Join(test.downloads, digest(unit), digest("a source"))
		testtools.Write(t, copied, versionFile, "")
		r := &Reader{Getenv: func(name string) string { return map[string]string{"PWD": test.pwd}[name] }}
		if got, isCopy := r.CopyAt(filepath.Join(copied, "sub")); !isCopy || got.Unit != test.want {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func FuzzUnit(f *testing.F) {
	for _, seed := range []string{
		constraint(`join(".", [for n in local.v[*] : format("%d", n + 1)])`) + "locals {\n v = [0, 8]\n}",
		includeBlock(`"a"`, `"a.hcl"`, "") + constraint(`try(include.a.locals.v, lookup({}, "a", null), length(null))`),
		generateBlock("a", `"a = [%{for k, v in local.m}${v}%{if k == "a"}${run_cmd()}%{endif},%{endfor}]"`, "") +
			"locals {\n m = {a = 1, b = [x]}\n}",
		"remote_state = {\n backend = \"s3\"\n generate = {path = \"a.tf\"}\n" +
			" config = {a = x, b = toset([1, x])}\n encryption = {key_provider = indent(1, \"a\")}\n}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), "terragrunt.hcl")
		r := &Reader{Getenv: getenv, files: map[string]*file{path: {path: path, text: []byte(text)}}}
		if got := r.Constraint(path); got.Blocked != nil && (got.Text != "" || got.Blocked.Place.Line == 0) {
			t.Fatalf("got %+v", got)
		}
		var unit Unit
		_ = r.open(path).generate(&unit)
		for _, file := range unit.Generated {
			if !filepath.IsLocal(file.Name) || file.PlaceOf(1).Line == 0 {
				t.Fatalf("got %+v", file)
			}
		}
	})
}
