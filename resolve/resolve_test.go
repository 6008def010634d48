package resolve

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/release"
	"tofuw/internal/testtools"
)

func TestPinFilesAsPeopleSaveThem(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{PinFile, "v1.9.1", "1.9.1"},
		{PinFile, "\ufeff# generated\r\n\r\n  1.9.1\t# why\r\n\r\n", "1.9.1"},
		{PinFile, "\xff\xfe1\x00.\x009\x00.\x001\x00\r\x00\n\x00", "1.9.1"},
		{PinFile, "1.9", "1.9.4"},
		{PinFile, "= 1.9", "1.9.0"},
		{PinFile, "~> 1.8, < 1.10", "1.9.4"},
		{PinFile, `min:^1\.1`, "1.10.0"},
		{PinFile, "latest-allowed", "1.13.1"},
		{".tool-versions", "terraform 1.5.7\r\nopentofu\t1.9.1 1.8.0\r\n", "1.9.1"},
		{".tool-versions", "nodejs 22.1.0\ropentofu 1.9.1\r", "1.9.1"},
		{".tool-versions", "opentofu prefix:1.9", "1.9.4"},
		{"terragrunt.hcl", "\ufeffterraform_version_constraint = \"1.9\"\r\n", "1.9.0"},
		{"terragrunt.hcl", "# terraform_version_constraint = \"1.9\"\n", "1.13.1"},
		{"terragrunt.hcl", "terraform_version_constraint = local.wanted\n", "1.13.1"},
		{"root.hcl.json", `{"terraform_version_constraint": "~> 1.9.0"}`, "1.9.4"},
	} {
		dir := t.TempDir()
		testtools.Write(t, dir, test.name, test.text)
		pin, err := pinIn(dir)
		testtools.Must(t, err)
		if got, err := pin.Among(release.BuiltIn()); err != nil || got.String() != test.want {
			t.Errorf("%s %q: got %v, %v", test.name, test.text, got, err)
		}
	}
}

func FuzzPinFiles(f *testing.F) {
	for _, seed := range []string{"1.9.1 # a", "opentofu latest:^1", "terraform_version_constraint = \">= 1, != 1.9.1\"", "../../bin", "~> 99999999999.1"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, file := range pinFiles {
			pin, err := file.read(text, file.name)
			if err != nil {
				if !strings.HasPrefix(err.Error(), file.name+":") {
					t.Fatalf("the error names no place: %v", err)
				}
			} else if v, err := pin.Among(release.BuiltIn()); err == nil && (!pin.Admits(v) || strings.ContainsAny(v.String(), `/\`)) {
				t.Fatalf("%q gives %v", text, v)
			}
		}
	})
}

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

// TestTheStoredRecordStillOpens spells out what users have on disk. It may change only together with a migration.
func TestTheStoredRecordStillOpens(t *testing.T) {
	dir := t.TempDir()
	testtools.Write(t, dir, "tofuw-release", "1.11.5\n")
	if got := Recorded(dir).String(); got != "1.11.5" {
		t.Errorf("got %s", got)
	}
}
