package preflight

import (
	"testing"
	"time"

	"tofuw/internal/release"
)

// inYear is the first day of a year, with more releases in the index.
func inYear(year int, version string, index ...string) Target {
	target := on(version)
	target.Today = time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
	target.Index = func() (listed []release.Version) {
		for _, text := range index {
			listed = append(listed, on(text).Release)
		}
		return listed
	}
	return target
}

func TestSupportNote(t *testing.T) {
	const (
		remoteState = "terraform {\n  backend \"inmem\" {}\n}\n"
		unknown     = " are unknown to this tofuw"
	)
	arm := on("1.13.13")
	arm.Platform = release.Platform{OS: "linux", Arch: "arm"}
	// The note is about the release, so the advisories that a configuration is exposed to make no difference.
	for _, source := range []string{"", "module \"a\" {\n  source = \"git::https://127.0.0.1:1/a.git\"\n}\n"} {
		analysis := analyseFiles(t, "main.tf", remoteState+source)
		for _, c := range []struct {
			target     Target
			title, fix string
		}{
			{on("1.12.15"), "", ""},
			{on("1.13.13"), "", ""},
			{inYear(2027, "1.13.99", "1.13.99"), "", ""},
			{arm, "OpenTofu 1.13.13 belongs to the last minor version that is built for linux_arm", ""},
			{on("1.9.1"), "OpenTofu 1.9.1 is out of support and lacks 24 security updates", "Move to 1.12.15."},
			{on("1.12.6"), "OpenTofu 1.12.6 lacks 3 security updates. Some of the fixes up to 1.12.15" + unknown,
				"Move to 1.12.15."},
			{on("1.13.10"), "OpenTofu 1.13.10 lacks 1 security update. Some of the fixes up to 1.13.13" + unknown,
				"Move to 1.13.13."},
			{
				inYear(2027, "1.13.13", "1.13.99"),
				"OpenTofu 1.13.13 is not the newest patch. Some of the fixes up to 1.13.99" + unknown, "Move to 1.13.99.",
			},
			{inYear(2028, "1.13.13"), "OpenTofu 1.13.13 is out of support", "Move to the newest release."},
			{inYear(2028, "1.13.13", "1.14.7", "1.15.2"), "OpenTofu 1.13.13 is out of support", "Move to 1.14.7."},
			{
				inYear(2029, "1.15.2", "1.15.2", "1.16.0"),
				"OpenTofu 1.15.2 belongs to a minor version whose support is unknown to this tofuw", "Move to 1.16.0.",
			},
		} {
			var title, fix string
			for _, f := range analysis.Check(c.target) {
				if f.Rule == supportRule.ID {
					title, fix = f.Title, f.Fix
				}
			}
			if title != c.title || fix != c.fix {
				t.Errorf("got %q and %q, want %q and %q", title, fix, c.title, c.fix)
			}
		}
	}
}
