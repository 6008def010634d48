//go:build unix

package terragrunt

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

func stackBlock(kind, name, source, more string) string {
	return fmt.Sprintf("%s %q {\n  source = \"%s\"\n  path = %[2]q\n  %[4]s\n}\n", kind, name, source, more)
}

// holding lists the directories below the working directory that have a file of that name.
func holding(name string, hidden bool) (dirs []string) {
	_ = filepath.WalkDir(".", func(path string, entry fs.DirEntry, _ error) error {
		if entry.Name() == stackDir && !hidden {
			return fs.SkipDir
		}
		if entry.Name() == name {
			dirs = append(dirs, filepath.Dir(path))
		}
		return nil
	})
	slices.Sort(dirs)
	return dirs
}

func surveyed(stored func(string) (string, string)) map[string]Unit {
	units := map[string]Unit{}
	for _, unit := range (&Reader{Getenv: getenv, RemoteTemplate: stored}).Survey(".", holding("terragrunt.hcl", false),
		holding(StackFile, false)).Units {
		units[unit.Dir] = unit
	}
	return units
}

const webTemplate = `
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "git::https://example.com/m.git?ref=${values.ref}" }
terraform_version_constraint = try(values.tofu, file("version"))
`

func TestAStacksUnitsAreThoseThatTerragruntGenerates(t *testing.T) {
	const catalog = "${get_repo_root()}/catalog/"
	t.Chdir(layOut(t,
		"live/root.hcl", generateBlock("a", `"key = \"${path_relative_to_include()}\""`, ""),
		"catalog/web/terragrunt.hcl", webTemplate, "catalog/web/version", "1.9.1", "catalog/unused/terragrunt.hcl", webTemplate,
		"catalog/fixed/terragrunt.hcl", sourceBlock("../../../../modules//m"), "modules/m/main.tf", "",
		"catalog/pair/inner/terragrunt.hcl", webTemplate, "catalog/pair/inner/version", "inner",
		"catalog/pair/"+StackFile, stackBlock("unit", "a", "./inner", "values = values")+
			stackBlock("unit", "b/c", catalog+"web", `values = { ref = "${values.ref}-${basename(get_terragrunt_dir())}" }`),
		"live/prod/"+StackFile, "locals {\n ref = get_env(\"ENGINE\")\n}\n"+
			stackBlock("unit", "web", "../../catalog//web", `values = { ref = local.ref, tofu = "1.10" }`)+
			stackBlock("unit", "beside", catalog+"web", "values = { ref = 2 }\n no_dot_terragrunt_stack = true")+
			stackBlock("unit", "fixed", catalog+"fixed", "")+
			stackBlock("stack", "pair", catalog+"pair", `values = { ref = "v3" }`),
	))
	before := surveyed(nil)
	terragrunt(t, "live", nil, "stack", "generate")
	generated := slices.DeleteFunc(holding("terragrunt.hcl", true), func(dir string) bool {
		return !strings.HasPrefix(dir, "live") || strings.HasSuffix(dir, "inner")
	})
	if got := slices.Sorted(maps.Keys(before)); !slices.Equal(got, generated) || len(got) != 5 {
		t.Fatalf("got %v, and Terragrunt generates %v", got, generated)
	}
	for dir, unit := range before {
		var rendered struct {
			Constraint string `json:"terraform_version_constraint"`
			Terraform  struct{ Source string }
			Generate   map[string]struct{ Contents string }
		}
		render(t, dir, &rendered)
		if unit.Module == "modules/m" && filepath.Base(dir) == "fixed" {
			continue
		}
		if unit.Remote != rendered.Terraform.Source || unit.Constraint.Text != rendered.Constraint ||
			unit.Generated[0].Contents != rendered.Generate["a"].Contents ||
			!strings.HasPrefix(unit.SourcePlace.File, "catalog/") || unit.Stack != "live/prod" {
			t.Errorf("got %+v, want %+v", unit, rendered)
		}
	}
	if got := before["live/prod/.terragrunt-stack/pair/.terragrunt-stack/b/c"].Copied; !slices.Equal(got,
		[]string{"catalog/web", "catalog/pair"}) {
		t.Errorf("the nested unit is made of %v", got)
	}

	// What is left of an earlier generation changes nothing.
	testtools.Write(t, "live/prod/.terragrunt-stack", "gone/terragrunt.hcl", "",
		"web/"+valuesFile, `ref = "old"`, "web/terragrunt.hcl", "",
		"pair/"+StackFile, "", "fixed/"+unitAutoinclude, sourceBlock("old"))
	after := surveyed(nil)
	for dir, unit := range after {
		unit.Copied = slices.DeleteFunc(unit.Copied, func(copied string) bool { return copied == "live/prod/beside" })
		after[dir] = unit
	}
	if fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("once generated, the units are\n%+v\nand not\n%+v", after, before)
	}
	for dir, want := range map[string]int{
		"live/prod/.terragrunt-stack": 4, "live/prod/.terragrunt-stack/pair": 2, "live/prod/.terragrunt-stack/web": 1, "live/prod": 0,
	} {
		if got := (&Reader{Getenv: getenv}).GeneratedAt(dir); len(got) != want {
			t.Errorf("%s has %+v", dir, got)
		}
	}
}

// The Terragrunt that the tests run is older than these blocks.
func TestAStackAddsToItsTemplates(t *testing.T) {
	t.Chdir(layOut(t, "root.hcl", "",
		"catalog/web/terragrunt.hcl", webTemplate+generateBlock("a", `"a = 1"`, ""), "catalog/web/version", "own",
		"catalog/pair/"+StackFile,
		stackBlock("unit", "a", "../web", "values = { ref = 1 }\n"+keepsItsPlace+" = true")+stackBlock("unit", "b", "gone", ""),
		"live/more.hcl", stackBlock("unit", "included", "../catalog/web", "values = { ref = local.v }"),
		"live/"+StackFile, "locals {\n v = 7\n}\n"+includeBlock(`"more"`, `"more.hcl"`, "")+
			stackBlock("unit", "off", "../catalog/web", "enabled = false")+
			stackBlock("unit", "web", "../catalog/web", "values = { ref = 1 }\n autoinclude {\n"+
				constraint("local.v")+generateBlock("a", `"a = ${local.v}"`, "")+"}")+
			stackBlock("stack", "pair", "../catalog/pair", "autoinclude {\n"+
				stackBlock("unit", "b", "${get_repo_root()}/catalog/web", "values = { ref = local.v }")+"}"),
		"plain/terragrunt.hcl", sourceBlock("github.com/o/r"), "plain/"+unitAutoinclude,
		constraint(`"added"`)+sourceBlock("git::https://example.com/added"),
	))
	got := map[string]string{}
	for dir, unit := range surveyed(nil) {
		got[strings.ReplaceAll(dir, stackDir+"/", "")] = strings.TrimPrefix(unit.Remote, "git::https://example.com/") +
			" " + unit.Constraint.Text
		for _, file := range unit.Generated {
			got[strings.ReplaceAll(dir, stackDir+"/", "")] += " " + file.Contents
		}
	}
	want := map[string]string{
		"live/web": "m.git?ref=1 7 a = 7", "live/included": "m.git?ref=7 own a = 1",
		"live/pair/a": "m.git?ref=1 own a = 1", "live/pair/b": "m.git?ref=7 own a = 1", "plain": "added ",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := (&Reader{Getenv: getenv}).Constraint("plain/terragrunt.hcl"); got.Text != "added" {
		t.Errorf("got %+v", got)
	}
}

func TestWhatAStackHidesIsUncheckedAndNeverLeftOut(t *testing.T) {
	for text, want := range map[string]string{
		stackBlock("unit", "a", "github.com/o/r//a",
			""): "live/a: its template (live/terragrunt.stack.hcl:2) is remote",
		stackBlock("stack", "a",
			"github.com/o/r//a", ""): "live/a: its template (live/terragrunt.stack.hcl:2) is remote",
		stackBlock("unit", "a", "../gone", ""):      "is not a directory",
		stackBlock("unit", "a", "../web/empty", ""): "live/a: it has no terragrunt.hcl",
		stackBlock("unit", "a", `../${get_env("KIND")}`,
			""): "live/a: its template cannot be worked out: the variable KIND is not set",
		stackBlock("unit", "a",
			"../web", `values = { ref = get_env("REF") }`): "live/a: its source cannot be worked out: the variable REF is not set (live/terragrunt.stack.hcl:4)",
		stackBlock("unit", "a",
			"../web", `values = { ref = 1, other = get_env("OTHER") }`): "live/a: its source (web/terragrunt.hcl:3) is not downloaded",
		stackBlock("unit", "a", "../web",
			`enabled = run_cmd("true")`): "live/a: the unit cannot be worked out: tofuw does not run run_cmd",
		stackBlock("unit", "../../a", "../web",
			""): "live/a: the unit cannot be worked out: its path does not lie in the stack",
		"unit {": "the stack cannot be worked out: the file has a syntax error",
		stackBlock("stack", "a", "${get_repo_root()}/live", ""):                                     "nested more deeply",
		stackBlock("stack", "a", "${get_repo_root()}/live", "") + stackBlock("stack", "b", ".", ""): "nested more deeply",
	} {
		t.Chdir(layOut(t, "root.hcl", "", "web/terragrunt.hcl", webTemplate, "web/empty/keep", "", "live/"+StackFile, text))
		units := surveyed(nil)
		for dir, unit := range units {
			if got := strings.ReplaceAll(dir, stackDir+"/", "") + ": " + unit.Unchecked; !strings.Contains(got, want) {
				t.Fatalf("%s\ngot %s", text, got)
			}
		}
		if len(units) == 0 {
			t.Errorf("%s has no unit", text)
		}
	}
}

func TestRemoteTemplatesComeFromTheModuleCache(t *testing.T) {
	store := layOut(t, "web/terragrunt.hcl", webTemplate, "web/.terraform.lock.hcl", "",
		"pair/"+StackFile, stackBlock("unit", "a", "github.com/o/r//web?ref=${values.ref}", "values = values"))
	t.Chdir(layOut(t, "root.hcl", "", StackFile,
		stackBlock("stack", "pair", "github.com/o/r//pair?ref=v1", `values = { ref = "v1" }`)))
	units := surveyed(func(source string) (string, string) {
		subdir := strings.TrimSuffix(strings.TrimPrefix(source, "git::https://github.com/o/r.git//"), "?ref=v1")
		return filepath.Join(store, subdir), ""
	})
	unit := units[".terragrunt-stack/pair/.terragrunt-stack/a"]
	if len(units) != 1 || unit.Remote != "git::https://example.com/m.git?ref=v1" || !unit.IsFetched || unit.LockDir != unit.Own {
		t.Errorf("got %+v", units)
	}
}

func BenchmarkStacks(b *testing.B) {
	files := []string{
		".git/HEAD", "", "root.hcl", generateBlock("a", `"key = \"${path_relative_to_include()}\""`, ""),
		"web/terragrunt.hcl", webTemplate, "web/version", "1.9.1",
	}
	var stacks []string
	for i := range 50 {
		var text strings.Builder
		for j := range 10 {
			text.WriteString(stackBlock("unit", fmt.Sprint(j), "../web", "values = { ref = 1 }"))
		}
		stacks = append(stacks, fmt.Sprint("stack", i))
		files = append(files, filepath.Join(stacks[i], StackFile), text.String())
	}
	b.Chdir(b.TempDir())
	testtools.Write(b, ".", files...)
	for b.Loop() {
		(&Reader{Getenv: getenv}).Survey(".", nil, stacks)
	}
}

func TestOnlyAFileThatCannotDoWithoutValuesIsTakenForATemplate(t *testing.T) {
	t.Chdir(layOut(t, "needs/terragrunt.hcl", "inputs = { a = values.a }",
		"has/terragrunt.hcl", "inputs = { a = values.a }", "has/"+valuesFile, "a = 1",
		"tries/terragrunt.hcl", `terraform { source = try(values.source, ".") }`,
		"asks/terragrunt.hcl", `inputs = fileexists("f") ? values : {}`,
		"own/terragrunt.hcl", "inputs = { values = [for values in [1] : values] }"))
	units := surveyed(nil)
	got := slices.Sorted(maps.Keys(units))
	if !slices.Equal(got, []string{"asks", "has", "own", "tries"}) || units["tries"].Module != "tries" {
		t.Errorf("got %+v", units)
	}
}
