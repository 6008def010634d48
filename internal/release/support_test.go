package release

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func versions(t *testing.T, texts string) (list []Version) {
	t.Helper()
	for text := range strings.FieldsSeq(texts) {
		v, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, v)
	}
	return list
}

func TestTheReleasesTableIsWellFormed(t *testing.T) {
	if all := BuiltIn(); !slices.Equal(all, Sorted(all)) {
		t.Errorf("releases.tsv is out of order, or repeats a release: %v", all)
	}
	for _, row := range minorVersions() {
		if _, err := time.Parse(time.DateOnly, row.supportEnds); err != nil && row.supportEnds != "" {
			t.Errorf("%s: %v", row.first.MinorVersion(), err)
		}
		horizon := Version{Major: row.first.Major, Minor: row.first.Minor, Patch: row.horizon}
		if row.horizon >= 0 && !Known(horizon) {
			t.Errorf("the horizon %s is not a published release", horizon)
		}
	}
}

func TestTheBuiltInListHasHoles(t *testing.T) {
	for _, v := range versions(t, "1.12.6 1.12.12 1.12.15 1.13.2 1.13.5 1.13.13") {
		if !Known(v) || !slices.Contains(BuiltIn(), v) {
			t.Errorf("%s is missing", v)
		}
	}
	for _, v := range versions(t, "1.12.7 1.12.14 1.13.3 1.13.4 1.13.0-rc1 1.14.0") {
		if Known(v) || slices.Contains(BuiltIn(), v) {
			t.Errorf("%s is invented", v)
		}
	}
}

func TestAnOldBuildGivesTrueAnswers(t *testing.T) {
	const longer = "1.16.1 1.13.40 1.14.0 1.14.9 1.15.0 1.15.6 1.17.0-beta1"
	for _, c := range []struct {
		day, index, release string
		support             Support
		fixesUnknown        bool
		advised             string
	}{
		{"2027-01-04", "", "1.9.1", Ended, false, "1.12.15"},
		{"2027-01-04", "", "1.12.6", Supported, true, "1.12.15"},
		{"2027-02-01", "", "1.12.15", Supported, false, "1.13.13"},
		{"2027-02-02", "", "1.12.15", Ended, false, "1.13.13"},
		{"2027-01-04", "", "1.13.13", Supported, false, ""},
		{"2027-01-04", "1.13.99", "1.13.13", Supported, true, "1.13.99"},
		{"2027-01-04", "1.13.99-rc1 1.13.2", "1.13.13", Supported, false, ""},
		{"2027-01-04", "1.11.15", "1.11.14", Ended, true, "1.12.15"},
		{"2028-01-04", "", "1.13.13", Ended, false, ""},
		{"2028-01-04", longer, "1.13.13", Ended, true, "1.14.9"},
		{"2028-01-04", longer, "1.14.0", Supported, true, "1.14.9"},
		{"2028-02-02", longer, "1.14.9", Ended, false, "1.16.1"},
		{"2028-02-02", longer, "1.15.6", SupportUnknown, false, "1.16.1"},
		{"2028-02-02", longer, "1.16.1", Supported, false, ""},
		{"2028-02-02", longer, "1.17.0-beta1", Supported, false, ""},
	} {
		day, err := time.Parse(time.DateOnly, c.day)
		if err != nil {
			t.Fatal(err)
		}
		got := StandingOf(versions(t, c.release)[0], day, versions(t, c.index))
		advised := slices.Equal(Sorted([]Version{got.Advised}), versions(t, c.advised))
		if got.Support != c.support || got.FixesUnknown != c.fixesUnknown || !advised {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
