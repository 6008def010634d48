package preflight

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/conformance"
	"tofuw/internal/dev/testtools"
)

func TestEveryFunctionOfTheRealProgramsIsKnown(t *testing.T) {
	for _, name := range []string{"tofu-1.11.5", "terraform"} {
		command := exec.Command(testtools.Need(t, name), "metadata", "functions", "-json")
		command.Env = []string{"HOME=" + t.TempDir(), "CHECKPOINT_DISABLE=1"}
		output, err := command.Output()
		testtools.Must(t, err)
		var listed struct {
			Functions map[string]json.RawMessage `json:"function_signatures"`
		}
		testtools.Must(t, json.Unmarshal(output, &listed))
		calls := []string{"misspelt()", "provider::a::b()", "symbols::a::b()"}
		for function := range listed.Functions {
			calls = append(calls, function+"(local.a)")
		}
		var unknown []string
		for _, u := range analyseFiles(t, "main.tf", "locals { b = ["+strings.Join(calls, ",\n")+"] }").uses {
			if u.rule == unknownFunction {
				unknown = append(unknown, u.subject)
			}
		}
		if len(calls) < 100 || !slices.Equal(unknown, []string{"misspelt"}) {
			t.Errorf("of %d calls for %s, these are unknown: %q", len(calls), name, unknown)
		}
	}
}

// oldSpellings has expressions of Terraform 0.13, and each as it is after the safe fixes.
var oldSpellings = [][2]string{
	{`list(1, "a",)`, `tolist([1, "a",])`},
	{`list(list("a"), list("b"))`, `tolist([tolist(["a"]), tolist(["b"])])`},
	{`map("a", 1, "b${1}", "c")`, `tomap({ "a" = 1, "b${1}" = "c" })`},
	{`"${map("a", map("b", list(true)))}"`, `"${tomap({ "a" = tomap({ "b" = tolist([true]) }) })}"`},
	{"map(\n\"a\", 1, # why\n\"b\", (2)\n)", "tomap({\n\"a\" = 1, # why\n\"b\" = (2)\n})"},
	// These cannot become an object as they are written.
	{`map(path.module, 1)`, `map(path.module, 1)`},
	{"map(\"a\", true\n? 1 : 2)", "map(\"a\", true\n? 1 : 2)"},
	{"map(\"a\", 1\n, \"b\", 2)", "map(\"a\", 1\n, \"b\", 2)"},
	{"map(\"a\", # why\n1)", "map(\"a\", # why\n1)"},
	{`list(["a"]...)`, `list(["a"]...)`},
}

func TestOldSpellingsAreFixed(t *testing.T) {
	for _, pair := range oldSpellings {
		got, want := "locals {\n\ta = "+pair[0]+"\n}\n", "locals {\n\ta = "+pair[1]+"\n}\n"
		repairs, err := Repairs(analyseFiles(t, "main.tf", got).Check(on("1.11.5")), false)
		testtools.Must(t, err)
		for _, repair := range repairs {
			got = string(repair.After)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// An index of 0 exists and one of 1 does not, so the plan fails unless each pair has equal values of equal types.
func TestTheFixesGiveTerraform013TheSameValues(t *testing.T) {
	player, err := conformance.NewPlayer(testtools.Need(t, "terraform-0.13.7"), testtools.Need(t, "providers"))
	testtools.Must(t, err)
	var checks []string
	for _, pair := range oldSpellings {
		checks = append(checks, "[true]["+pair[0]+" == "+pair[1]+" ? 0 : 1]")
	}
	dir := t.TempDir()
	testtools.Write(t, dir, "main.tf", "output \"a\" {\n  value = ["+strings.Join(checks, ",\n")+"]\n}\n")
	result, err := player.Play(conformance.Case{Name: filepath.Base(dir), Steps: [][]string{{"plan"}}}, dir)
	testtools.Must(t, err)
	if result.Step != "" {
		t.Errorf("got %+v", result)
	}
}
