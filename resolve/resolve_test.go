package resolve

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

func randomInput(t *testing.T, random *rand.Rand) Input {
	t.Helper()
	all := release.BuiltIn()
	one := func() release.Version { return all[random.IntN(len(all))] }
	sometimes := func() release.Version { return []release.Version{one(), {}}[random.IntN(2)] }
	constraint := func() string { return []string{">=", "<", "~>", "!="}[random.IntN(4)] + one().String() }
	pin := func() Pin {
		if random.IntN(2) == 0 {
			return Pin{}
		}
		pin, err := ParsePin([]string{
			one().String(), one().MinorVersion(), constraint(), "latest", "min-required",
		}[random.IntN(5)], "pin")
		testtools.Must(t, err)
		return pin
	}
	limit := func(place string) Pin {
		if random.IntN(3) > 0 {
			return Pin{}
		}
		pin, err := ParseConstraintPin([]string{one().String(), constraint(), constraint()}[random.IntN(3)], place)
		testtools.Must(t, err)
		return pin
	}
	onPath, fallback := sometimes(), pin()
	in := Input{
		Pin: pin(), Default: func() Pin { return fallback },
		Releases: release.Sorted(all, []release.Version{{Major: 1, Minor: 14, Prerelease: "rc1"}}), Final: true,
		Installed: release.Sorted([]release.Version{sometimes(), sometimes()}), OnPath: func() release.Version { return onPath },
		Narrowing: limit("terragrunt.hcl:1"), Require: limit("TOFUW_REQUIRE"),
		LastInit: sometimes(), Init: random.IntN(2) == 0, Upgrade: random.IntN(4) == 0,
	}
	for i := range random.IntN(5) {
		allowed, err := release.ParseConstraint(constraint())
		testtools.Must(t, err)
		in.Needs = append(in.Needs, Need{
			Strength: Constraint + Strength(random.IntN(4)), Allowed: allowed, Place: fmt.Sprint("main.tofu:", i), What: "a need",
		})
	}
	return in
}

// pinned says what the pin and Narrowing leave, without the code under test.
func pinned(in Input) func(release.Version) bool {
	both := func(v release.Version) bool { return v.Stable() && in.Pin.Admits(v) && in.Narrowing.Admits(v) }
	if in.Pin.IsZero() || slices.ContainsFunc(in.Releases, both) {
		return both
	}
	return func(v release.Version) bool { return v.Stable() && in.Pin.Admits(v) }
}

func TestChoicesMeetEveryConstraintInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for round := range 6000 {
		in := randomInput(t, random)
		pinned := pinned(in)
		meets := func(v release.Version, upTo Strength) bool {
			return pinned(v) && in.Require.Admits(v) && !slices.ContainsFunc(in.Needs, func(n Need) bool {
				return n.Strength <= upTo && !n.Allowed.Contains(v)
			})
		}
		possible := func(upTo Strength) bool {
			return slices.ContainsFunc(in.Releases, func(v release.Version) bool { return meets(v, upTo) })
		}
		choice, err := Choose(in)
		if fits := err == nil && choice.Conflict == nil; fits != possible(Constraint) {
			t.Fatalf("round %d: %+v gives %+v, %v", round, in, choice, err)
		}
		refused := (!in.Pin.IsZero() || !in.Narrowing.IsZero()) &&
			slices.ContainsFunc(in.Releases, pinned) && !possible(ReadsEveryFile)
		if errors.Is(err, ErrNotAllowed) != refused {
			t.Fatalf("round %d: %+v gives %v", round, in, err)
		}
		for strength := ReadsEveryFile; strength <= Preference; strength++ {
			if possible(strength) && !meets(choice.Version, strength) {
				t.Fatalf("round %d: %v fails a need of strength %d: %+v", round, choice.Version, strength, in)
			}
		}
		if !in.Upgrade && in.Pin.Wish != Oldest && !in.LastInit.IsZero() &&
			meets(in.LastInit, Continuity) && choice.Version != in.LastInit {
			t.Fatalf("round %d: moved to %v for no reason: %+v", round, choice.Version, in)
		}
		if exact := in.Exact(); err == nil && !exact.IsZero() && choice.Version != exact {
			t.Fatalf("round %d: Exact says %v, and %v is chosen: %+v", round, exact, choice.Version, in)
		}

		offline, found := ChooseLocal(in, release.Sorted(in.Installed, []release.Version{in.OnPath()}), true)
		if found && !meets(offline.Version, ReadsEveryFile) {
			t.Fatalf("round %d: offline, %v breaks a limit: %+v", round, offline.Version, in)
		}
		if in.Upgrade && in.Pin.Wish != Oldest && in.Default().IsZero() && !in.LastInit.IsZero() && meets(in.LastInit, Continuity) {
			if release.Compare(choice.Version, in.LastInit) < 0 || found && release.Compare(offline.Version, in.LastInit) < 0 {
				t.Fatalf("round %d: an upgrade goes down to %v, or offline to %v: %+v", round, choice.Version, offline.Version, in)
			}
		}

		random.Shuffle(len(in.Needs), func(i, j int) { in.Needs[i], in.Needs[j] = in.Needs[j], in.Needs[i] })
		if again, _ := Choose(in); again.Version != choice.Version {
			t.Fatalf("round %d: %v in one order, %v in another", round, choice.Version, again.Version)
		}
	}
}

func version(text string) release.Version {
	v, _ := release.Parse(text)
	return v
}

func TestLimits(t *testing.T) {
	parse := func(parse func(text, place string) (Pin, error), text, place string) Pin {
		if text == "" {
			return Pin{}
		}
		pin, err := parse(text, place)
		testtools.Must(t, err)
		return pin
	}
	for _, test := range []struct{ pin, narrowing, require, plan, want string }{
		{pin: "1.9", narrowing: "< 1.9.2", want: "1.9.1"},
		{pin: "1.9", narrowing: ">= 1.10", want: "1.9.4"},
		{narrowing: "1.9", want: "1.9.0"},
		{require: "< 1.10", want: "1.9.4"},
		{pin: "1.9", require: "!= 1.9.4", want: "1.9.3"},
		{pin: "1.9.1", require: ">= 1.10", want: `pin:1: OpenTofu 1.9.1 is not allowed by TOFUW_REQUIRE, which is ">= 1.10"`},
		{pin: "1.9", narrowing: "< 1.9.2", require: ">= 1.9.3", want: "narrowed to < 1.9.2 at unit:1, is not allowed"},
		{pin: "1.12.0-rc1", require: ">= 1.12", want: "is not allowed"},
		{pin: "1.12.0-rc1", require: ">= 1.11", want: "1.12.0-rc1"},
		{
			plan: "1.9.1", require: ">= 1.10",
			want: "saved.plan: OpenTofu 1.9.1, which this plan needs, is not allowed by TOFUW_REQUIRE",
		},
		{require: ">= 9", want: "TOFUW_REQUIRE: no OpenTofu release matches >= 9"},
	} {
		choice, err := Choose(Input{
			Pin: parse(ParsePin, test.pin, "pin:1"), Narrowing: parse(ParseConstraintPin, test.narrowing, "unit:1"),
			Require: parse(ParseConstraintPin, test.require, "TOFUW_REQUIRE"), Plan: version(test.plan), PlanFile: "saved.plan",
			Releases: release.BuiltIn(), Final: true, OnPath: func() release.Version { return release.Version{} },
		})
		if got := fmt.Sprint(choice.Version, err); !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestAPinBehindTheNewestMinorVersionKeepsTheLastInitUntilAnUpgrade(t *testing.T) {
	in := Input{Pin: MinorVersionsBehind(1, "sub-0.1:latest", "mise.toml:2"), Final: true, Init: true, LastInit: version("1.11.0")}
	in.Releases = []release.Version{version("1.9.1"), version("1.10.0"), version("1.10.1"), version("1.11.0"), version("1.12.0-rc1")}
	kept, _ := Choose(in)
	in.Upgrade = true
	if moved, _ := Choose(in); kept.Version != in.LastInit || moved.Version != version("1.10.1") {
		t.Errorf("got %v, and %v after an upgrade", kept.Version, moved.Version)
	}
}

func TestASuffixIsRefused(t *testing.T) {
	for _, text := range []string{"1.9.1+sha256.abc", "v1.9.1+x", "1.9+", ">= 1.9.1+x", "= 1.9.1-rc1+x"} {
		if _, err := ParsePin(text, "-flag"); err == nil || !strings.Contains(err.Error(), "+suffix") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
