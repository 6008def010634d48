package lockfile

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/config"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/memo"
	"tofuw/preflight"
)

const widget = "provider \"registry.terraform.io/acme/widget\" {\n  version = \"1.2.0\"\n  hashes = [\n    \"h1:a\",\n  ]\n}\n"

var copiedEntry = strings.Replace(widget, "terraform.io", "opentofu.org", 1)

func addCopies(t *testing.T, dir string) Copies {
	t.Helper()
	copies, err := CopyRequest{Dir: dir}.Copy()
	testtools.Must(t, err)
	return copies
}

func finish(t *testing.T, copies Copies, failed bool) bool {
	t.Helper()
	restored, err := copies.Finish(failed)
	testtools.Must(t, err)
	return restored
}

func TestCopyingKeepsAFileAsItWasSaved(t *testing.T) {
	const clean = "# header\n" + widget
	for name, saved := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean,
		"comment at the end": clean + "# end", "repeated": clean + clean,
	} {
		dir := t.TempDir()
		testtools.Write(t, dir, Name, saved)
		copies := addCopies(t, dir)
		added, kept := strings.CutPrefix(testtools.Read(t, dir, Name), saved)
		want := copiedEntry
		if name == "CRLF" {
			want = strings.ReplaceAll(want, "\n", "\r\n")
		}
		if !kept || strings.TrimSpace(added) != strings.TrimSpace(want) {
			t.Errorf("%s: kept %t, added %q", name, kept, added)
		}
		if !finish(t, copies, true) || testtools.Read(t, dir, Name) != saved {
			t.Errorf("%s: the file is not as it was", name)
		}
	}
}

func TestACopiedEntryCountsWhereverItStands(t *testing.T) {
	rival := strings.Replace(copiedEntry, "1.2.0", "2.0.0", 1)
	for text, mismatches := range map[string]int{
		copiedEntry + widget: 0, widget + copiedEntry: 0, rival + widget: 1, widget + rival: 1,
	} {
		dir := t.TempDir()
		testtools.Write(t, dir, Name, text)
		_, added, err := MissingCopies(dir, Usage{})
		if file := Read(memo.Open(""), dir); added != 0 || err != nil || len(file.Mismatches) != mismatches {
			t.Errorf("%s: %d added, %v, %+v", text, added, err, file.Mismatches)
		}
	}
}

func TestCopiedEntriesStayWhileAnotherCommandReliesOnThem(t *testing.T) {
	dir := t.TempDir()
	testtools.Write(t, dir, Name, widget)
	first, second := addCopies(t, dir), addCopies(t, dir)
	if finish(t, first, true) || !strings.Contains(testtools.Read(t, dir, Name), copiedEntry) {
		t.Error("the first command took the copied entry from the second")
	}
	finish(t, second, false)
}

func TestNoCopiedEntryIsLeftInTheTargetOfALink(t *testing.T) {
	for _, failed := range []bool{false, true} {
		top := t.TempDir()
		testtools.Write(t, top, "shared/lock.hcl", widget, "root/main.tf", "")
		link := filepath.Join(top, "root", Name)
		testtools.Must(t, os.Symlink("../shared/lock.hcl", link))
		copies := addCopies(t, filepath.Dir(link))
		if !failed { // OpenTofu puts a file of its own in the link's place.
			testtools.Must(t, os.Remove(link))
			testtools.Write(t, filepath.Dir(link), Name, copiedEntry)
		}
		finish(t, copies, failed)
		want := map[bool]string{true: widget, false: copiedEntry}[failed]
		if testtools.Read(t, top, "shared/lock.hcl") != widget || testtools.Read(t, link) != want {
			t.Errorf("failed %t: the target is\n%s", failed, testtools.Read(t, top, "shared/lock.hcl"))
		}
	}
}

func TestUsageFollowsEverySpelling(t *testing.T) {
	dir := t.TempDir()
	testtools.Write(t, dir, "main.tf", `terraform {
		  required_providers {
		    both   = { source = "registry.terraform.io/acme/both" }
		    null   = { source = "Registry.Terraform.io/HashiCorp/Null" }
		    ours   = { source = "registry.opentofu.org/acme/ours" }
		    legacy = "~> 1.0"
		    other  = { source = "example.test/acme/other" }
		  }
		}
		resource "null_resource" "a" {}
		resource "terraform_data" "a" {}
		resource "google_x" "a" { provider = google-beta.eu }
		data "aws_region" "a" {}
		provider "tls" { alias = "b" }
		module "child" { source = "./child" }`,
		"child/main.tf", "terraform {\n  required_providers {\n    b = { source = \"acme/both\" }\n  }\n}\n")
	usage := UsageOf(config.NewLoader(preflight.Scan, memo.Open("")).Load(config.Request{Dir: dir, DataDir: dir, TestDir: dir})[0])
	short := strings.Join(slices.Sorted(maps.Keys(usage.Short)), " ")
	spelled := strings.Join(slices.Sorted(maps.Keys(usage.Spelled)), " ")
	if short != "acme/both acme/ours hashicorp/aws hashicorp/google-beta hashicorp/legacy hashicorp/tls" ||
		spelled != "acme/both hashicorp/null" {
		t.Errorf("short: %s; spelled out: %s", short, spelled)
	}
}
