package cmdline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func parse(line string, env ...string) Call {
	return Parse(strings.Fields(line), func(name string) string {
		if i := slices.Index(env, name); i >= 0 {
			return env[i+1]
		}
		return ""
	})
}

func TestParse(t *testing.T) {
	for _, test := range []struct {
		line string
		env  []string
		want string
	}{
		{"-chdir=a plan -var x=1 --lock=false", nil, "a|plan|var=x=1 lock=false|"},
		{"--chdir a -chdir=b apply -auto-approve p", nil, "b|apply|auto-approve=true|p"},
		{"apply -target -chdir=a", nil, ".|apply|target=-chdir=a|"},
		{"show -state -plan p", nil, ".|show|state=true plan=p|"},
		{"apply -state s -- -p", nil, ".|apply|state=s|-p"},
		{"plan -var -version", nil, ".|version|var=-version|"},
		{"state list -h", nil, ".|help|h=true|"},
		{"state", []string{GeneralVariable, "rm a.b"}, ".|state rm||a.b"},
		{"env list", nil, ".|workspace list||"},
		{"providers -var a=b", nil, ".|providers|var=a=b|"},
		{"plan -a=3", []string{"TF_CLI_ARGS", "-a=2", "TF_CLI_ARGS_plan", `-a='1 $X'; -b`}, ".|plan|a=1 $X a=2 a=3|"},
		{"state list", []string{"TF_CLI_ARGS_state", "-a", "TF_CLI_ARGS_state_list", "-b"}, ".|state list|b=true|"},
		{"force-unlock 1", []string{"TF_CLI_ARGS_force_unlock", "-force"}, ".|force-unlock|force=true|1"},
		{"destroy", []string{"TF_CLI_ARGS_apply", "-a"}, ".|destroy||"},
		{"-input=false", []string{"TF_CLI_ARGS", "apply -a"}, ".|apply|a=true input=false|"},
	} {
		call := parse(test.line, test.env...)
		var flags []string
		for _, flag := range call.Flags {
			flags = append(flags, flag.Name+"="+flag.Value)
		}
		got := fmt.Sprintf("%s|%s|%s|%s", call.Dir, call.Command, strings.Join(flags, " "), strings.Join(call.Operands, " "))
		if got != test.want {
			t.Errorf("%q %q: got %q, want %q", test.line, test.env, got, test.want)
		}
	}
}

func TestSilent(t *testing.T) {
	for line, want := range map[string]bool{
		"plan -json": true, "plan -json=false": false, "plan -json-into=f": false,
		"plan -var -json": false, "state pull": true, "state list": false,
		"output": true, "-version": true, "fmt": true, "init -help": true,
	} {
		if call := parse(line); call.Silent() != want {
			t.Errorf("%q: silent is %t", line, !want)
		}
	}
}

func TestWithFlag(t *testing.T) {
	for _, test := range []struct{ line, variable, want string }{
		{"-chdir=a destroy -x", "", "-chdir=a destroy -f -x"},
		{"apply p", "-x", "apply -f p"},
		{"apply", "p", "apply"},
		{"apply p", "--", "apply p"},
		{"destroy --f=false", "", "destroy --f=false"},
		{"destroy", "-f=false", "destroy"},
		{"destroy", `-var 'open`, "destroy"},
		{"-x", "destroy", "-f -x"},
	} {
		call := parse(test.line, GeneralVariable, test.variable)
		if got, _ := call.WithFlag("f"); strings.Join(got, " ") != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

// FuzzParse checks that arguments are never changed, and that an added flag changes nothing else.
func FuzzParse(f *testing.F) {
	f.Add("-chdir=a\x00apply\x00-var\x00a=b\x00p", "-lock=false")
	f.Add("state\x00ls\x00--\x00-", `"a b`)
	f.Add("-chdir\x00", "plan $(x)")
	f.Fuzz(func(t *testing.T, line, variable string) {
		getenv := func(name string) string { return map[string]string{GeneralVariable: variable}[name] }
		args := strings.Split(line, "\x00")
		call := Parse(slices.Clone(args), getenv)
		if !slices.Equal(call.Args, args) {
			t.Fatalf("%q became %q", args, call.Args)
		}
		if longer, added := call.WithFlag("added"); added && call.Applies() {
			after := Parse(longer, getenv)
			if after.Command != call.Command || after.Dir != call.Dir ||
				!slices.Equal(after.Operands, call.Operands) || !after.Is("added", true) {
				t.Fatalf("%q reads as %+v, and %q as %+v", args, call, longer, after)
			}
		}
	})
}

func TestQuote(t *testing.T) {
	if got := Quote("tofu", "-chdir=a/b", "a b", "it's", "", "a$(x)b", "~"); got != `tofu -chdir=a/b 'a b' 'it'\''s' '' 'a$(x)b' '~'` {
		t.Errorf("got %s", got)
	}
}
