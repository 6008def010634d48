package transcript

import (
	"slices"
	"strings"
	"testing"
)

// page uses ' for the backquotes that a raw string cannot hold.
func page(text string) string { return strings.ReplaceAll(text, "'''", "```") }

func TestStepsAreFoundInEveryKindOfBlock(t *testing.T) {
	steps, err := Steps(page(`'''sh
a
b
'''
1. In a list:
   '''console
   $ c \
     d
   out
   $ e
   '''
'''hcl
# main.tf
locals {}
'''
'''text
no = "file"
'''
'''yaml
job:
  script: [f, g]
'''`))
	want := []Step{
		{Line: 2, Script: "a\nb"},
		{Line: 7, Script: "c \\\n  d", Output: []string{"out"}},
		{Line: 10, Script: "e"},
		{Line: 13, Script: "cat >main.tf <<'END'\nlocals {}\nEND"},
		{Line: 21, Script: "f\ng"},
	}
	isSame := func(a, b Step) bool {
		return a.Line == b.Line && a.Script == b.Script && slices.Equal(a.Output, b.Output)
	}
	if err != nil || !slices.EqualFunc(steps, want, isSame) {
		t.Errorf("got %+v, %v", steps, err)
	}
}

func TestABlockThatCannotBePlayedIsAnError(t *testing.T) {
	for _, language := range []string{"", "bash", "shell-session", "hcl", "yaml"} {
		if _, err := Steps("```" + language + "\ntofu init\n```"); err == nil {
			t.Errorf("a block of %q was passed", language)
		}
	}
}

func TestOutputIsComparedAndUpdatedAroundItsCuts(t *testing.T) {
	for _, test := range []struct{ shown, printed, updated string }{
		{"a|b", "a|b", "a|b"},
		{"…|b …|…", "a|b c|d|e", "…|b …|…"},
		{"a|…", "a", "a|…"},
		{"a", "a|b", "a|b"},
		{"a.c", "abc", "abc"},
		{"a…d", "ab|cd", "ab|cd"},
		{"…|old words|next|…", "a|new words|between|next|z", "…|new words|between|next|…"},
		{"b|…|a", "a|b", "a|b|…"},
	} {
		example := func(output string) string {
			return "  ```console\n  $ x\n  " + strings.ReplaceAll(output, "|", "\n  ") + "\n  ```\n"
		}
		steps, err := Steps(example(test.shown))
		if err != nil {
			t.Fatal(err)
		}
		step, printed := steps[0], strings.Split(test.printed, "|")
		if step.Matches(printed) != (test.shown == test.updated) {
			t.Errorf("%q against %q: the match is %t", test.shown, test.printed, step.Matches(printed))
		}
		if got := step.Update(example(test.shown), printed); got != example(test.updated) {
			t.Errorf("%q against %q became\n%s", test.shown, test.printed, got)
		}
	}
}
