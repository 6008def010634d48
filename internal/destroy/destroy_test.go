package destroy

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"unique"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/memo"
	"tofuw/internal/state"
	"tofuw/preflight"
)

const (
	keeps    = "\nlifecycle { destroy = false }\n"
	destroys = "\nlifecycle { destroy = true }\n"
)

func resource(name, body string) string {
	return fmt.Sprintf("resource \"t\" %q {\n%s\n}\n", name, body)
}

func call(name, body string) string {
	return fmt.Sprintf("module %q {\nsource = \"./child\"\n%s\n}\n", name, body)
}

func moved(from, to string) string { return fmt.Sprintf("moved {\nfrom = %s\nto = %s\n}\n", from, to) }

// stateOf reads words such as t.a[0]!>t.b. The ! is skip_destroy, a ~ makes the object deposed, and > leads a dependency.
func stateOf(words string) []state.Resource {
	var resources []state.Resource
	for word := range strings.FieldsSeq(words) {
		parts := strings.Split(word, ">")
		a := parseAddress(strings.TrimRight(parts[0], "!~"))
		last := a[len(a)-1]
		instance := state.Instance{Key: json.RawMessage(strings.Trim(last.key, "[]")), SkipDestroy: strings.Contains(parts[0], "!")}
		if strings.Contains(parts[0], "~") {
			instance.Deposed = "00000001"
		}
		for _, dependency := range parts[1:] {
			instance.Dependencies = append(instance.Dependencies, state.Dependency{Handle: unique.Make(dependency)})
		}
		names := strings.Split(last.name, ".")
		found := state.Resource{
			Module: a[:len(a)-1].String(), Type: names[len(names)-2], Name: names[len(names)-1], Instances: []state.Instance{instance},
		}
		if len(names) == 3 {
			found.Mode = dataMode
		}
		resources = append(resources, found)
	}
	return resources
}

func TestPredict(t *testing.T) {
	for name, test := range map[string]struct {
		main, child, state, flags string
		files                     []string
		certain, possible         string
	}{
		"the block decides": {
			main:  resource("a", keeps) + resource("b", destroys) + resource("c", "") + resource("unapplied", keeps),
			state: "t.a t.b! t.c! t.gone! t.plain data.t.a", certain: "t.a t.gone",
		},
		"an empty state":  {main: resource("a", keeps)},
		"no refresh":      {main: resource("a", destroys), state: "t.a!", flags: "-refresh=false", certain: "t.a"},
		"a deposed one":   {main: resource("a", ""), state: "t.a! t.a!~", certain: "t.a (deposed)"},
		"a removed block": {main: "removed {\nfrom = t.a" + keeps + "}\n", state: "t.a"},
		"an override": {
			main:  resource("a", keeps) + resource("b", "") + resource("c", "count = 2"),
			files: []string{"override.tf", resource("a", destroys) + resource("b", keeps) + resource("c", "count = 1")},
			state: "t.a! t.b t.c[0]! t.c[1]!", certain: "t.b t.c[1]",
		},
		"a .tofu file": {main: resource("a", keeps), files: []string{"main.tofu", resource("a", "")}, state: "t.a!"},
		"JSON": {
			files: []string{
				"a.tf.json", `{"resource": {"t": {"b": {"for_each": {"x": 1}}}}, "moved": [{"from": "t.a", "to": "t.b[\"x\"]"}]}`,
			},
			state: `t.a! t.b["y"]!`, certain: `t.b["y"]`,
		},
		"instances that are no longer declared": {
			main: resource("a", "count = 1") + resource("b", `for_each = toset(["x"])`) +
				resource("c", "lifecycle { enabled = false }") +
				resource("d", "count = 0"+keeps) + resource("e", "for_each = var.e"),
			state: `t.a[0]! t.a[1]! t.b["x"]! t.b["y"]! t.c! t.d[3] t.e[0]!`, certain: `t.a[1] t.b["y"] t.c t.d[3] t.e[0]`,
		},
		"an unknown count": {
			main:  resource("a", "count = var.n") + resource("b", "count = var.n"+keeps),
			state: "t.a[0]! t.b[0]", certain: "t.b[0]", possible: "t.a[0]",
		},
		"count comes and goes": {main: resource("a", "count = 1") + resource("b", keeps), state: "t.a! t.b[0]", certain: "t.b"},
		"modules": {
			main: call("one", "") + call("many", "count = 1"), child: resource("a", keeps) + resource("b", ""),
			state:   "module.one.t.a module.one.t.b! module.many[0].t.b! module.many[1].t.a module.many[1].t.b! module.gone.t.a module.gone.t.b!",
			certain: "module.one.t.a module.many[1].t.a module.many[1].t.b module.gone.t.b",
		},
		"a module that is not installed": {
			main: "module \"m\" {\nsource = \"a/b/c\"\n}\n", state: "module.m.t.a!", possible: "module.m.t.a",
		},
		"moves": {
			main: resource("b", "") + resource("e", "count = 2"+keeps) +
				moved("t.a", "t.b") + moved("t.d", "t.e") + moved("t.c", "t.d"),
			state: "t.a! t.c[1]", certain: "t.e[1]",
		},
		"a move onto an instance": {main: resource("b", "") + moved("t.a", "t.b"), state: "t.a! t.b", certain: "t.a"},
		"a cycle of moves": {
			main: moved("t.a", "t.b") + moved("t.b", "t.c") + moved("t.c", "t.b"), state: "t.a!", certain: "t.b",
		},
		"moves into and within modules": {
			main: call("new", `for_each = { k = 1, j = 2 }`) +
				moved("module.old", `module.new["k"]`) + moved("t.x", `module.new["j"].t.b`),
			child: resource("b", keeps) + moved("t.a", "t.b"),
			state: "module.old.t.a t.x", certain: `module.new["k"].t.b module.new["j"].t.b`,
		},
		"-target": {
			state: "t.a[0]! t.a[1]! t.needs!>t.a t.far!>t.needs t.other! module.m[0].t.a!", flags: "-target=t.a[0] -target module.m",
			certain: "t.a[0] module.m[0].t.a", possible: "t.needs t.far",
		},
		"-exclude": {
			main:  resource("stale", ""),
			state: "t.a!>t.needed t.needed! t.other! t.stale!", flags: "-exclude=t.a",
			certain: "t.other", possible: "t.needed t.stale",
		},
		"-target-file": {
			files: []string{"targets", "# ours\r\n\r\n t.a \r\n"}, state: "t.a! t.b!", flags: "-target-file=targets", certain: "t.a",
		},
		"-target-file from a pipe": {state: "t.a! t.b", flags: "-target-file=/dev/stdin", possible: "t.a"},
	} {
		dir := t.TempDir()
		testtools.Write(t, dir, append(test.files, "main.tf", test.main, filepath.Join("child", "main.tf"), test.child)...)
		noVariables := func(string) string { return "" }
		command := cmdline.Parse(append([]string{"-chdir=" + dir, "destroy"}, strings.Fields(test.flags)...), noVariables)
		loaded := config.NewLoader(preflight.Scan, memo.Open("")).Load(config.RequestFor(&command, noVariables))
		got := Predict(&command, loaded[0], stateOf(test.state))
		certain, possible := strings.Join(got.Certain, " "), strings.Join(got.Possible, " ")
		if certain != test.certain || possible != test.possible {
			t.Errorf("%s: got %q, and perhaps %q; want %q, and perhaps %q", name, certain, possible, test.certain, test.possible)
		}
	}
}
