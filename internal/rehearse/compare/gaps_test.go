package compare

import (
	"fmt"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"tofuw/internal/dev/testtools"
)

func TestWhatAnOldTerraformDoesNotShowIsNoDifference(t *testing.T) {
	out := func(action, before, after string) string {
		return fmt.Sprintf(`"output_changes":{"o":{"actions":[%q],"before":%s,"after":%s}}`, action, before, after)
	}
	const (
		none          = `"output_changes":{}`
		unknown       = `null,"after_unknown":true`
		partlyUnknown = `{"a":1},"after_unknown":{"b":true}`
	)
	marked := updates(`{"x":1},"after_sensitive":{"x":true}`)
	reads := func(after string) string { return resources(changeOf("data.a.b", "read", after)) }
	for _, c := range []struct {
		name, version, old, proposed, want string
		changes                            int
	}{
		{"an output that stays", "0.13.7", out("create", "null", "1"), out("no-op", "1", "1"), "", 0},
		{"one that changes", "0.13.7", out("create", "null", "2"), out("update", "1", "2"), "", 1},
		{"one that is null", "0.13.7", out("delete", "null", "null"), out("no-op", "null", "null"), "", 0},
		{"one that goes", "0.13.7", none, out("delete", "1", "null"), "", 1},
		{"another value", "0.13.7", out("create", "null", "1"), out("update", "1", "2"), "output.o: update, differs in value", 1},
		{"only a new value", "0.13.7", none, out("create", "null", "1"), "output.o: nothing → create", 0},
		{"only an old value", "0.13.7", out("create", "null", "1"), out("delete", "1", "null"), "output.o: create → delete", 1},
		{"null against a value", "0.13.7", out("delete", "null", "null"), out("no-op", "1", "1"), "output.o: delete → no-op", 1},
		{"a later release's action", "0.14.0", out("create", "null", "1"), out("no-op", "1", "1"), "output.o: create → no-op", 1},
		{"a data source that was read", "0.13.7", reads(`{"x":1}`), resources(), "", 0},
		{"one that is still to be read", "0.13.7", reads(`{},"after_unknown":{"x":true}`), resources(),
			"data.a.b: read → nothing", 0},
		{"a mark", "0.15.1", updates(`{"x":1}`), marked, "", 1},
		{"a marked value", "0.15.1", updates(`{"x":2}`), marked, "a.b: update, differs in x", 1},
		{"an update for a mark", "0.13.7", resources(changeOf("a.b", "no-op", `{"x":1}`)), marked,
			"a.b: no-op → update, differs in the sensitivity of x", 0},
		{"a later release's mark", "0.15.2", updates(`{"x":1}`), marked, "a.b: update, differs in the sensitivity of x", 1},
		{"a partly known output", "1.2.9", out("update", "1", unknown), out("update", "1", partlyUnknown), "", 1},
		{"a known one", "1.2.9", out("update", "1", unknown), out("update", "1", "2"), "output.o: update, differs in value", 1},
		{"a later release's", "1.3.0", out("update", "1", unknown), out("update", "1", partlyUnknown),
			"output.o: update, differs in value", 1},
	} {
		old := planWith(t, `"terraform_version":"`+c.version+`",`+c.old)
		compared, err := Plans(old, planWith(t, c.proposed), nil)
		testtools.Must(t, err)
		if got := strings.Join(compared.Lines(), "\n"); got != c.want || compared.Changes != c.changes || compared.Noise > 0 {
			t.Errorf("%s: got %q, in %+v", c.name, got, compared)
		}
	}
}

func TestSavedPlansProveNothingIfEitherDoesMore(t *testing.T) {
	creating := func(addresses ...string) *Saved {
		s := &Saved{understood: true}
		for _, address := range addresses {
			s.add(objectChange(key{address, resourceKind}, tfjson.Actions{tfjson.ActionCreate}, &value{}, object(nil)))
		}
		s.sort()
		return s
	}
	less, more := creating("a.a"), creating("a.a", "a.b")
	for _, c := range []struct {
		name          string
		old, proposed *Saved
		want          bool
	}{{"equal", more, more, true}, {"more in the new plan", less, more, false}, {"more in the old plan", more, less, false}} {
		if _, proved := ProveSame(c.old, c.proposed); proved != c.want {
			t.Errorf("%s: proved is %v", c.name, proved)
		}
	}
}
