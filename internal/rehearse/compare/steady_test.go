package compare

import (
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

func TestOnlyADifferenceThatBothProgramsRepeatIsSteady(t *testing.T) {
	// both has two resources, with these values.
	both := func(a, b string) string {
		return resources(changeOf("a.a", "update", `{"x":"`+a+`"}`), changeOf("a.b", "update", `{"x":"`+b+`"}`))
	}
	for _, c := range []struct {
		name, old, proposed, otherOld, otherProposed string
		// want is empty where nothing is settled.
		want string
	}{
		{"a difference", both("1", ""), both("2", ""), both("1", ""), both("2", ""), "a.a: update, differs in x"},
		{"one beside a clock", both("1", "3"), both("2", "1"), both("1", "2"), both("2", "4"), "a.a: update, differs in x"},
		{"a clock alone", both("1", "3"), both("1", "1"), both("1", "2"), both("1", "4"), ""},
		{"a slow clock that only the new program's plan was early for", both("", "2"), both("", "1"), both("", "2"),
			both("", "2"), ""},
		{"that clock beside a difference", both("1", "2"), both("2", "1"), both("1", "2"), both("2", "2"), ""},
		{"a hash of the place and a difference", both("", "0a"), both("", "1b"), both("", "2c"), both("", "3d"), ""},
		{"a path that hides one of two", both("1", "/own/a1"), both("2", "/own/a2"), both("1", "/own/b3"),
			both("2", "/own/b4"), ""},
		{"a resource that one lacks", resources(), updates(`{}`), resources(), updates(`{}`), "a.b: nothing → update"},
		{"one that it lacks only once", resources(), updates(`{}`), resources(), resources(), ""},
	} {
		one := Pair{planWith(t, c.old), planWith(t, c.proposed)}
		other := Pair{planWith(t, c.otherOld), planWith(t, c.otherProposed)}
		compared, settled, err := Steady(one, other, "own")
		testtools.Must(t, err)
		if got := strings.Join(compared.Lines(), "\n"); got != c.want || settled != (c.want != "") {
			t.Errorf("%s: settled is %v, with %q", c.name, settled, got)
		}
	}
}
