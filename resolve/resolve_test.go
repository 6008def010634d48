package resolve

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"tofuw/internal/release"
	"tofuw/internal/testtools"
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
		pin, err := ParsePin([]string{one().String(), one().Line(), constraint(), "latest", "min-required"}[random.IntN(5)], "pin")
		testtools.Must(t, err)
		return pin
	}
	onPath := sometimes()
	in := Input{
		Pin: pin(), Default: pin(), Releases: release.Sorted(all, []release.Version{{Major: 1, Minor: 14, Prerelease: "rc1"}}), Final: true,
		Installed: release.Sorted([]release.Version{sometimes(), sometimes()}), OnPath: func() release.Version { return onPath },
		Recorded: sometimes(), Init: random.IntN(2) == 0, Upgrade: random.IntN(4) == 0,
	}
	for i := range random.IntN(5) {
		allowed, err := release.ParseConstraint(constraint())
		testtools.Must(t, err)
		in.Needs = append(in.Needs, Need{Strength: Constraint + Strength(random.IntN(4)), Allowed: allowed, Place: fmt.Sprint("main.tofu:", i), What: "a need"})
	}
	return in
}

func TestChoicesMeetEveryConstraintInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for round := range 3000 {
		in := randomInput(t, random)
		meets := func(v release.Version, upTo Strength) bool {
			return v.Stable() && in.Pin.Admits(v) && !slices.ContainsFunc(in.Needs, func(n Need) bool { return n.Strength <= upTo && !n.Allowed.Contains(v) })
		}
		possible := func(upTo Strength) bool {
			return slices.ContainsFunc(in.Releases, func(v release.Version) bool { return meets(v, upTo) })
		}
		choice, err := Choose(in)
		if fits := err == nil && choice.Conflict == nil; fits != possible(Constraint) {
			t.Fatalf("round %d: %+v gives %+v, %v", round, in, choice, err)
		}
		for strength := Constraint; strength <= Preference; strength++ {
			if possible(strength) && !meets(choice.Version, strength) {
				t.Fatalf("round %d: %v fails a need of strength %d: %+v", round, choice.Version, strength, in)
			}
		}
		if !in.Upgrade && in.Pin.Wish != Oldest && !in.Recorded.IsZero() && meets(in.Recorded, Habit) && choice.Version != in.Recorded {
			t.Fatalf("round %d: moved to %v for no reason: %+v", round, choice.Version, in)
		}

		random.Shuffle(len(in.Needs), func(i, j int) { in.Needs[i], in.Needs[j] = in.Needs[j], in.Needs[i] })
		random.Shuffle(len(in.Releases), func(i, j int) { in.Releases[i], in.Releases[j] = in.Releases[j], in.Releases[i] })
		in.Releases = release.Sorted(in.Releases) // As the index is read.
		if again, _ := Choose(in); again.Version != choice.Version {
			t.Fatalf("round %d: %v in one order, %v in another", round, choice.Version, again.Version)
		}
	}
}
