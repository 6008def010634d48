package compare

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

// planWith reads a plan that has the given JSON members.
func planWith(t *testing.T, members string) *Plan {
	t.Helper()
	p, err := Read(strings.NewReader(`A warning {with a brace}`+"\n"+`{"format_version":"1.2",`+members+`}`), t.TempDir())
	testtools.Must(t, err)
	t.Cleanup(p.Close)
	return p
}

// planOf reads a plan whose resource changes are the given JSON.
func planOf(t *testing.T, changes ...string) *Plan {
	t.Helper()
	return planWith(t, resources(changes...))
}

func resources(changes ...string) string {
	return `"resource_changes":[` + strings.Join(changes, ",") + `]`
}

// changeOf is one resource's change. after may go on with more members of the change.
func changeOf(address, action, after string) string {
	return fmt.Sprintf(`{"address":%q,"change":{"actions":[%q],"after":%s}}`, address, action, after)
}

func updates(after string) string { return resources(changeOf("a.b", "update", after)) }

// example is three plans, as the members of their JSON. Without again, the old program's second plan is its first.
type example struct {
	name, from, to, again, want string
	noise                       int
}

func expect(t *testing.T, examples ...example) {
	t.Helper()
	for _, e := range examples {
		var again *Plan
		if e.again != "" {
			again = planWith(t, e.again)
		}
		c, err := Plans(planWith(t, e.from), planWith(t, e.to), again)
		testtools.Must(t, err)
		if got := strings.Join(c.Lines(), "\n"); got != e.want || c.Noise != e.noise {
			t.Errorf("%s: got %q, and noise at %d", e.name, got, c.Noise)
		}
	}
}

func TestNoiseIsDroppedAndNothingElse(t *testing.T) {
	does := func(action, after string) string { return resources(changeOf("a.b", action, after)) }
	// makes creates an instance for each key, with x as its value.
	makes := func(format string, x int, keys ...string) string {
		var changes []string
		for _, key := range keys {
			changes = append(changes, changeOf(fmt.Sprintf(format, key), "create", fmt.Sprintf(`{"x":%d}`, x)))
		}
		return resources(changes...)
	}
	list := func(elements string) string { return updates(`{"l":[` + elements + `]}`) }
	const instance, inModule = "a.b[%q]", "module.m[%q].a.b"
	expect(t, []example{
		{"a clock", updates(`{"t":1}`), updates(`{"t":2}`), updates(`{"t":3}`), "", 1},
		{"a clock beside a difference", updates(`{"t":1,"x":1}`), updates(`{"t":2,"x":2}`), updates(`{"t":3,"x":1}`),
			"a.b: update, differs in x", 1},
		{"a clock that is a day out", updates(`{"t":1800000001}`), updates(`{"t":1800086402}`),
			updates(`{"t":1800000003}`), "a.b: update, differs in t", 0},
		{"a clock that only one sets", updates(`{"t":1}`), updates(`{"t":null}`), updates(`{"t":3}`),
			"a.b: update, differs in t", 0},
		{"a clock of another type", updates(`{"t":1}`), updates(`{"t":"2"}`), updates(`{"t":3}`), "a.b: update, differs in t", 0},
		{
			"a clock that only one marks", updates(`{"t":1}`), updates(`{"t":2},"after_sensitive":{"t":true}`),
			updates(`{"t":3}`),
			"a.b: update, differs in the sensitivity of t", 1,
		},
		{"a value that changed between the old plans", updates(`{"x":null}`), updates(`{"x":[1]}`), updates(`{"x":[1]}`), "", 1},
		{"an attribute that the second plan lacks", updates(`{"x":"a"}`), updates(`{"x":"b"}`), updates(`{}`),
			"a.b: update, differs in x", 0},
		{"an attribute that changed its type", updates(`{"x":"1"}`), updates(`{"x":"2"}`), updates(`{"x":3}`),
			"a.b: update, differs in x", 0},
		{"an object that the second plan lacks", updates(`{"m":{"k":1}}`), updates(`{"m":{}}`), updates(`{}`),
			"a.b: update, differs in m.k", 0},
		{"a resource that the second plan lacks", updates(`{"x":1}`), updates(`{}`), resources(), "a.b: update, differs in x", 0},
		{"keys from a clock", updates(`{"m":{"k1":1}}`), updates(`{"m":{"k2":1}}`), updates(`{"m":{"k3":1}}`), "", 1},
		{"a value under such a key", updates(`{"m":{"k1":1}}`), updates(`{"m":{"k2":2}}`), updates(`{"m":{"k3":1}}`),
			"a.b: update, differs in m.k2", 1},
		{"a lost key beside one", updates(`{"m":{"a":1,"k1":1}}`), updates(`{"m":{"k2":1}}`),
			updates(`{"m":{"a":1,"k3":1}}`), "a.b: update, differs in m.a", 1},
		{"a new key beside one", updates(`{"m":{"k1":1}}`), updates(`{"m":{"k2":1,"z":1}}`), updates(`{"m":{"k3":1}}`),
			"a.b: update, differs in m.z", 1},
		{"another name around the clock", updates(`{"m":{"k1":1}}`), updates(`{"m":{"j2":1}}`),
			updates(`{"m":{"k3":1}}`), "a.b: update, differs in m.j2, m.k1", 0},
		{"a slow clock in the key, early", updates(`{"m":{"k1":1}}`), updates(`{"m":{"k1":2}}`),
			updates(`{"m":{"k2":3}}`), "", 1},
		{"a slow clock in the key, late", updates(`{"m":{"k1":1}}`), updates(`{"m":{"k2":2}}`), updates(`{"m":{"k2":3}}`), "", 1},
		{"a list in any order", list(`"a","b","c"`), list(`"c","a","b"`), list(`"a","c","b"`), "", 1},
		{"another element in it", list(`"a","b","c"`), list(`"a","x","b"`), list(`"a","c","b"`), "a.b: update, differs in l", 1},
		{"a repeated element in it", list(`"a","b"`), list(`"a","b","b"`), list(`"b","a"`), "a.b: update, differs in l", 1},
		{"a set with a hash", list(`"0fe1","b"`), list(`"b","e22d"`), list(`"b","c9b7"`), "", 1},
		{"a difference beside the hash", list(`"0fe1","b"`), list(`"a","e22d"`), list(`"b","c9b7"`),
			"a.b: update, differs in l", 1},
		{"the order beside a clock", list(`true,false,1`), list(`false,true,2`), list(`true,false,3`),
			"a.b: update, differs in l[0], l[1]", 1},
		{"a list that became an object", list(`1,null`), list(`null,1`), updates(`{"l":{"k":1}}`),
			"a.b: update, differs in l[0], l[1]", 0},
		{"a list that shrinks", list(`"a","b"`), list(`"c"`), list(`"b"`), "a.b: update, differs in l", 1},
		{"instances from a clock", makes(instance, 1, "a1", "b1"), makes(instance, 1, "a2", "b2"),
			makes(instance, 1, "a3", "b3"), "", 2},
		{"modules from a clock", makes(inModule, 1, "1"), makes(inModule, 1, "2"), makes(inModule, 1, "3"), "", 1},
		{"a value in such an instance", makes(instance, 1, "1"), makes(instance, 2, "2"), makes(instance, 1, "3"),
			`a.b["1"]: create, differs in x`, 1},
		{"one more such instance", makes(instance, 1, "1"), makes(instance, 1, "2", "x"), makes(instance, 1, "3"),
			`a.b["x"]: nothing → create`, 1},
		{"none of them", makes(instance, 1, "1"), resources(), makes(instance, 1, "3"), `a.b["1"]: create → nothing`, 0},
		{"somebody applied", updates(`{"x":1}`), does("no-op", `{"x":1}`), does("no-op", `{"x":1}`), "", 1},
		{"somebody deleted it", resources(), does("create", `{"x":2}`), does("create", `{"x":1}`),
			"a.b: create, differs in x", 1},
		{"drift does not excuse a delete", does("no-op", `{"x":1}`), does("delete", "null"), updates("{}"),
			"a.b: no-op → delete", 0},
	}...)
}

func TestWhatCountsAsADifference(t *testing.T) {
	with := func(members, action, after string) string {
		return `{` + members + `,` + changeOf("a.b", action, after)[1:]
	}
	of := func(provider string) string { return resources(with(`"provider_name":"`+provider+`"`, "create", "{}")) }
	deletes := func(id string) string { return resources(changeOf("a.b", "delete", `null,"before":{"id":"`+id+`"}`)) }
	live := changeOf("a.b", "no-op", "{}")
	outputs := func(after string) string {
		return `"output_changes":{"o":{"actions":["create"],"after":` + after + `}}`
	}
	long, huge := strings.Repeat(`\b\f\\b`, longString), strings.Repeat("x", maxLongStrings)
	expect(t, []example{
		{name: "an argument that only one knows", from: updates(`{"x":1}`), to: updates(`{"x":1,"later":null}`)},
		{name: "a null in a map", from: updates(`{"m":{}}`), to: updates(`{"m":{"k":null}}`),
			want: "a.b: update, differs in m.k"},
		{name: "an unlisted no-op", from: resources(live), to: resources()},
		{name: "an unlisted move", from: resources(with(`"previous_address":"a.c"`, "no-op", "{}")), to: resources(),
			want: "a.b: no-op → nothing"},
		{name: "an unlisted import", from: resources(),
			to: resources(changeOf("a.b", "no-op", `{},"importing":{"id":"1"}`)), want: "a.b: nothing → no-op"},
		{name: "two spellings of a string", from: updates(`{"s":"` + long + `"}`),
			to: updates(`{"s":"` + strings.ReplaceAll(long, `\f`, `\u000c`) + `"}`)},
		{name: "two spellings of a huge one", from: updates(`{"s":"\b` + huge + `"}`), to: updates(`{"s":"\u0008` + huge + `"}`)},
		{
			name: "a huge one is never noise", from: updates(`{"s":"1 ` + huge + `"}`),
			to: updates(`{"s":"2 ` + huge + `"}`), again: updates(`{"s":"3 ` + huge + `"}`),
			want: "a.b: update, differs in s",
		},
		{name: "the default registries", from: of("registry.terraform.io/x/y"), to: of("registry.opentofu.org/x/y")},
		{name: "another registry", from: of("one.example.com/x/y"), to: of("two.example.com/x/y"),
			want: "a.b: create, differs in (provider)"},
		{name: "deleting another object", from: deletes("1"), to: deletes("2"), want: "a.b: delete, differs in (before)"},
		{name: "updating from another value", from: updates(`{},"before":{"x":1}`), to: updates(`{},"before":{"x":2}`),
			want: "a.b: update, differs in (before)"},
		{
			name: "a deposed object", from: resources(live, with(`"deposed":"00000001"`, "delete", "null")),
			to:   resources(live, with(`"deposed":"00000001"`, "forget", "null")),
			want: "a.b (deposed 00000001): delete → forget",
		},
		{name: "an ephemeral resource", from: resources(),
			to: resources(changeOf(`module.m["a.b"].ephemeral.a.b`, "open", "null"))},
		{name: "a later read", from: resources(), to: resources(changeOf("module.ephemeral.data.a.b", "read", "{}")),
			want: "module.ephemeral.data.a.b: nothing → read"},
		{name: "a mark on the unknown", from: updates(`{"m":{}},"after_unknown":{"m":{"k":true}}`),
			to: updates(`{"m":{}},"after_unknown":{"m":{"k":true}},"after_sensitive":{"m":true}`)},
		{name: "a mark on a null", from: updates(`{"l":[null]}`), to: updates(`{"l":[null]},"after_sensitive":{"l":[true]}`)},
		{name: "a mark at another level", from: updates(`{"l":[1]},"after_sensitive":{"l":true}`),
			to: updates(`{"l":[1]},"after_sensitive":{"l":[true]}`)},
		{name: "a mark on an empty list", from: updates(`{"l":[]}`),
			to: updates(`{"l":[]},"after_sensitive":{"l":true}`), want: "a.b: update, differs in the sensitivity of l"},
		{name: "unknown or null", from: updates(`{"l":[null]}`),
			to: updates(`{"l":[null]},"after_unknown":{"l":[true]}`), want: "a.b: update, differs in l[0]"},
		{name: "an unknown output", from: outputs(`null`), to: outputs(`null,"after_unknown":true`),
			want: "output.o: create, differs in value"},
		{name: "an action", from: `"action_invocations":[{"address":"action.a.b"},{"address":"action.a.b"}]`,
			to: resources(), want: "action.a.b: invoke → nothing"},
		{name: "a deferral", from: `"deferred_changes":[{"resource_change":` + live + `}]`, to: resources(),
			want: "a.b: defer → nothing"},
	}...)
}

func TestResultsOfChecks(t *testing.T) {
	// checks has one block, and an instance for each pair of address and status.
	checks := func(kind, block, status string, pairs ...string) string {
		var instances []string
		for pair := range slices.Chunk(pairs, 2) {
			instances = append(instances, fmt.Sprintf(`{"address":{"to_display":%q},"status":%q}`, pair[0], pair[1]))
		}
		return fmt.Sprintf(`"checks":[{"address":{"kind":%q,"to_display":%q},"status":%q,"instances":[%s]}]`, kind,
			block, status, strings.Join(instances, ","))
	}
	result := func(status string) string { return checks("check", "check.c", status, "check.c", status) }
	const block, first, second = "module.m.check.c", "module.m[0].check.c", "module.m[1].check.c"
	expect(t, []example{
		{name: "a new failure", from: result("pass"), to: result("fail"), want: "check.c: pass → fail"},
		{name: "a lost failure", from: result("error"), to: result("pass"), want: "check.c: fail → pass"},
		{name: "an error and a failure", from: result("error"), to: result("fail")},
		{name: "not known before", from: result("unknown"), to: result("fail")},
		{name: "not known after", from: result("fail"), to: result("unknown")},
		{name: "a passing check that only one has", from: result("pass"), to: resources()},
		{name: "a failing one", from: resources(), to: result("fail"), want: "check.c: nothing → fail"},
		{name: "a kind that only one lists", from: checks("var", "var.v", "fail", "var.v", "fail"), to: resources()},
		{name: "a block that one did not expand", from: checks("check", block, "fail", first, "fail"),
			to: checks("check", block, "unknown")},
		{
			name: "another instance", from: checks("check", block, "fail", first, "fail", second, "pass"),
			to:   checks("check", block, "fail", second, "fail", first, "fail"),
			want: second + ": pass → fail",
		},
		{
			name: "a resource's condition", from: updates("{}") + "," + checks("resource", "a.b", "pass", "a.b", "pass"),
			to: updates("{}") + "," + checks("resource", "a.b", "fail", "a.b", "fail"), want: "a.b: pass → fail",
		},
		{name: "an outage", from: result("pass"), to: result("fail"), again: result("fail"), noise: 1},
	}...)
}

func TestOnlyWhatAltersSomethingIsCounted(t *testing.T) {
	p := planWith(t,
		resources(changeOf("a.same", "no-op", "{}"), changeOf("data.a.b", "read", "{}"), changeOf("a.new", "create", "{}"))+
			`,"checks":[{"address":{"kind":"check","to_display":"check.c"},"status":"fail"}]`)
	if c, err := Plans(p, p, nil); err != nil || c.Changes != 1 {
		t.Errorf("got %d changes, and %v", c.Changes, err)
	}
}

func TestTheSummaryIsOfTheStateBeforeTheRefresh(t *testing.T) {
	drift := func(mode, action string) string {
		return `{"mode":"` + mode + `",` + changeOf("a.b", action, "null")[1:]
	}
	p := planWith(t,
		`"resource_drift":[`+drift("managed", "delete")+","+drift("managed", "update")+","+drift("data", "delete")+`],
		"output_changes":{"new":{"actions":["create"],"after":1},"gone":{"actions":["delete"],"before":1}},
		"prior_state":{"values":{"outputs":{"new":{},"untargeted":{}},"root_module":{
			"resources":[{"mode":"managed"},{"mode":"data"}],"child_modules":[{"child_modules":[{"resources":[{"mode":"managed"}]}]}]}}}`)
	if p.Resources != 3 || p.Outputs != 2 {
		t.Errorf("got %v", p.Summary)
	}
}

func TestAnyPlansSensitivityHidesKeys(t *testing.T) {
	for _, mark := range []string{`,"after_sensitive":{"other":true}`, `,"before_sensitive":{"l":[true]}`} {
		for marked := range 3 {
			marks := [3]string{}
			marks[marked] = mark
			old, proposed := `{"m":{"SECRET":1}}`, `{"m":{"SECRET":2}}`
			expect(t, example{
				fmt.Sprint(marks), updates(old + marks[0]), updates(proposed + marks[1]), updates(old + marks[2]),
				"a.b: update, differs in m", 0,
			})
		}
	}
}

func TestLongListsAreCutAndCounted(t *testing.T) {
	var many []string
	for i := range maxDifferences + 7 {
		many = append(many, changeOf(fmt.Sprintf("a.b[%d]", i), "create", "{}"))
	}
	c, err := Plans(planOf(t), planOf(t, many...), nil)
	testtools.Must(t, err)
	lines := c.Lines()
	if len(c.Differences) != maxDifferences || c.Unlisted != 7 || !strings.HasPrefix(lines[shownPerRoot], "and 987 more") {
		t.Errorf("got %d and %d: %q", len(c.Differences), c.Unlisted, lines)
	}
	list := func(element string) string {
		return updates(`{"l":[` + strings.Repeat(element+",", maxAttributes) + element + `]}`)
	}
	c, err = Plans(planWith(t, list("1")), planWith(t, list("2")), nil)
	if err != nil || len(c.Differences[0].Attributes) != maxAttributes {
		t.Errorf("got %v, and %v", c, err)
	}
}

// A change to any one leaf of any value is found at exactly its path, in whatever order the plans list their resources.
func TestEveryChangedLeafIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var grow func(path string, depth int) (before, after any, leaf string)
	grow = func(path string, depth int) (before, after any, leaf string) {
		if depth == 0 {
			text := strings.Repeat("\"\\é", random.IntN(longString))
			leaves := []any{text + "a", text + "b", 1, "1", true, false, []any{}, map[string]any{}}
			i := random.IntN(len(leaves))
			return leaves[i], leaves[(i+1+random.IntN(len(leaves)-1))%len(leaves)], path
		}
		other, _, _ := grow("", depth-1)
		if random.IntN(2) == 0 {
			before, after, leaf = grow(path+"[1]", depth-1)
			return []any{other, before}, []any{other, after}, leaf
		}
		before, after, leaf = grow(path+".k", depth-1)
		return map[string]any{"k": before, "other": other}, map[string]any{"k": after, "other": other}, leaf
	}
	var from, to []string
	want := map[string]string{}
	for i := range 100 {
		address := fmt.Sprintf("a.b[%d]", i)
		before, after, leaf := grow("x", random.IntN(4))
		spell := func(x any) string {
			text, err := json.Marshal(map[string]any{"x": x})
			testtools.Must(t, err)
			return changeOf(address, "create", string(text))
		}
		want[address] = leaf
		if i%2 == 0 {
			after = before
			delete(want, address)
		}
		from = append(from, spell(before))
		to = append(to, spell(after))
	}
	slices.Reverse(to)
	comparison, err := Plans(planOf(t, from...), planOf(t, to...), nil)
	testtools.Must(t, err)
	for _, d := range comparison.Differences {
		if !slices.Equal(d.Attributes, []string{want[d.Address]}) {
			t.Errorf("%s: got %q, want %q", d.Address, d.Attributes, want[d.Address])
		}
	}
	if len(comparison.Differences) != len(want) {
		t.Errorf("got %d differences, want %d", len(comparison.Differences), len(want))
	}
}

func TestADamagedPlanIsNeverTakenForAnEmptyOne(t *testing.T) {
	whole := `{"format_version":"1.2","resource_changes":[` + changeOf("a.b", "create", `{"x":"SECRET"}`) + `]}`
	for n := range len(whole) {
		if _, err := Read(strings.NewReader(whole[:n]), t.TempDir()); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", whole[:n], err)
		}
	}
}

func TestPlansThatCannotBeComparedAreRefused(t *testing.T) {
	short := `"` + strings.Repeat("x", longString/2) + `"`
	for members, want := range map[string]string{
		`"errored":true`: "incomplete",
		updates(`{"l":[` + strings.Repeat(short+",", maxItem/len(short)) + `1]}`): "the plan of a.b is larger than 16 MB",
		updates(`{"s":"` + strings.Repeat("x", maxItem) + `","x":1}`):             "<nil>",
	} {
		p, err := Read(strings.NewReader(`{"format_version":"1.2",`+members+`}`), t.TempDir())
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		if err == nil {
			p.Close()
		}
	}
}
