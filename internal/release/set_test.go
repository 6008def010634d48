package release

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	goversion "github.com/hashicorp/go-version"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{"1.9.1": "1.9.1", "v1.14.0-beta1": "1.14.0-beta1", "01.09.1": "1.9.1"} {
		if v, err := Parse(text); err != nil || v.String() != want {
			t.Errorf("Parse(%q) = %v, %v", text, v, err)
		}
	}
	for _, text := range []string{"", "1.9", "1.9.1.0", "1.9.1-", "1.9.1-../x", "1.9.-1", "1.9.+1", "1.9.1 ", "1.9.99999999999"} {
		if v, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v", text, v)
		}
	}
}

func TestSorted(t *testing.T) {
	want := []Version{{1, 9, 4, ""}, {1, 10, 0, "alpha1"}, {1, 10, 0, "rc1"}, {1, 10, 0, ""}, {1, 10, 10, ""}}
	if got := Sorted([]Version{want[4], want[2], {}, want[3]}, []Version{want[1], want[3], want[0]}); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestConstraints(t *testing.T) {
	for text, want := range map[string]string{
		"~> 1.9": "1.9 to 1.x", "~> 1.9.0": "1.9", "~> 1": "every release", "~> 0": "every release", "> 1.9": "1.9.1 and later",
		"<= 1.9": "1.6 to 1.9.0", "1.8": "1.8.0", ">=v1.7+meta,!=1.9.1": "1.7 to 1.9.0, 1.9.2 and later", "< 1.6": "no release",
	} {
		if set, err := ParseConstraint(text); err != nil || set.String() != want {
			t.Errorf("%q is %q, %v; want %q", text, set, err, want)
		}
	}
	for _, text := range []string{"", "== 1.9", "^1.9", "1.x", ">= 1.6 || < 2", ">= 1.6,", ">= 1.6 < 2", ">= 1.5.0-beta1"} {
		if _, err := ParseConstraint(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func randomConstraint(random *rand.Rand) string {
	var clauses []string
	for range 1 + random.IntN(3) {
		numbers := []string{
			fmt.Sprint(random.IntN(3)), fmt.Sprint(random.IntN(5)), fmt.Sprint(random.IntN(4)), fmt.Sprint(random.IntN(2)),
		}
		clauses = append(clauses,
			[]string{"", "=", "!=", ">", ">=", "<", "<=", "~>"}[random.IntN(8)]+" "+strings.Join(numbers[:1+random.IntN(4)], "."))
	}
	return strings.Join(clauses, ",")
}

func TestSetsAgreeWithGoVersion(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		textA, textB := randomConstraint(random), randomConstraint(random)
		a, errA := ParseConstraint(textA)
		b, errB := ParseConstraint(textB)
		if errA != nil || errB != nil {
			t.Fatal(errA, errB)
		}
		oracleA, oracleB := goversion.MustConstraints(goversion.NewConstraint(textA)), goversion.MustConstraints(goversion.NewConstraint(textB))
		both, only := a.And(b), a.Without(b)
		for n := range 4 * 6 * 5 {
			v := Version{Major: n / 30, Minor: n / 5 % 6, Patch: n % 5}
			parsed := goversion.Must(goversion.NewVersion(v.String()))
			inA, inB := oracleA.Check(parsed), oracleB.Check(parsed)
			if a.Contains(v) != inA || both.Contains(v) != (inA && inB) || only.Contains(v) != (inA && !inB) {
				t.Fatalf("%q and %q disagree on %v", textA, textB, v)
			}
		}
	}
}

func TestOldMacOS(t *testing.T) {
	for product, want := range map[string]string{
		"10.15.7": "1.6 to 1.9", "10.16": "1.6 to 1.10", "11.7": "1.6 to 1.10",
		"12.7.4": "1.6 to 1.12", "26.0": "every release", "": "every release",
	} {
		if got := runsOnMacOS(product).String(); got != want {
			t.Errorf("macOS %q runs %s, want %s", product, got, want)
		}
	}
}
