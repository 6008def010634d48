package project_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/catalog"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/discover"
	"tofuw/internal/project"
	"tofuw/internal/settings"
)

// changesSince lists the changes of the roots below start, as "dir from" or "dir: why not".
func changesSince(t *testing.T, base, start string, variables ...string) (lines []string) {
	t.Helper()
	tree := project.NewTree(catalog.New(settings.Settings{Offline: true}, catalog.Unobserved{}),
		start, project.Environment{Variables: variables})
	b, err := tree.OpenBase(base, ".", start)
	testtools.Must(t, err)
	roots, err := discover.Roots(tree, discover.Selection{Dirs: []string{start}, Recursive: true})
	testtools.Must(t, err)
	for _, change := range b.Changes(roots.Selected, catalog.NoNetwork) {
		switch {
		case change.Unknown != nil:
			lines = append(lines, fmt.Sprint(change.Root.Name(), ": ", change.Unknown))
		case change.From.IsZero():
			lines = append(lines, change.Root.Name()+" terraform")
		default:
			lines = append(lines, change.Root.Name()+" "+change.From.String())
		}
	}
	return lines
}

func wantChanges(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// checkout writes roots, each of which is a directory and its pin.
func checkout(t *testing.T, top string, pins map[string]string) {
	t.Helper()
	for dir, pin := range pins {
		testtools.Write(t, filepath.Join(top, dir), "main.tf", "locals {}")
		if pin != "" {
			testtools.Write(t, filepath.Join(top, dir), ".opentofu-version", pin)
		}
	}
}

func TestEachRootGoesFromItsOwnReleaseInTheBase(t *testing.T) {
	t.Chdir(t.TempDir())
	checkout(t, "old", map[string]string{
		"raised": "1.9.1", "kept": "1.9.1", "minor": "1.11", "repaired": "nonsense",
		"broken": "1.9.1", "switched": "", "waiting": "", "gone": "1.9.1",
	})
	checkout(t, "new", map[string]string{
		"raised": "1.12.6", "kept": "1.9.1", "minor": "1.11", "repaired": "1.9.1",
		"broken": "nonsense", "switched": "latest", "waiting": "", "added": "",
	})
	for _, dir := range []string{"old/switched", "new/switched", "old/waiting", "new/waiting"} {
		testtools.Write(t, dir, ".terraform-version", "1.5.7")
	}
	testtools.Write(t, ".", "new/minor/.terraform/tofuw-release", "1.11.1\n", "old/added/README.md", "")
	t.Chdir("new")
	wantChanges(t, changesSince(t, "../old", "."),
		"added: the base has no such root", "broken 1.9.1",
		"raised 1.9.1", "repaired: it has no release in the base", "switched terraform")
}

func TestAFirstPinIsTheSwitchUnlessOpenTofuShowsInTheBase(t *testing.T) {
	t.Chdir(t.TempDir())
	checkout(t, "old", map[string]string{"bare": "", "locked": "", "tofu": "", "waiting": ""})
	checkout(t, "new", map[string]string{"bare": "latest", "locked": "1.9.1", "tofu": "1.9.1", "waiting": ""})
	testtools.Write(t, "old",
		"locked/.terraform.lock.hcl", `provider "registry.opentofu.org/a/b" { version = "1.0.0" }`, "tofu/a.tofu", "")
	t.Chdir("new")
	wantChanges(t, changesSince(t, "../old", "."), "bare terraform", "locked 1.1", "tofu 1.1")
}

func TestAVariablePinsOnlyThisCheckout(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, top := range []string{"old", "new"} {
		checkout(t, top, map[string]string{"behind": "1.9.1", "there": "1.12.6", "unpinned": ""})
	}
	t.Chdir("new")
	wantChanges(t, changesSince(t, "../old", ".", "TOFUW_VERSION=1.12.6"), "behind 1.9.1", "unpinned: TOFUW_VERSION pins it here")
}

func TestTheBaseIsMatchedFromWhereverTofuwStarts(t *testing.T) {
	top := t.TempDir()
	checkout(t, top, map[string]string{"new/infra/a": "1.12.6", "new/infra/b": "1.9.1"})
	for _, base := range []string{"worktree", "archive", "new/inner"} {
		checkout(t, filepath.Join(top, base), map[string]string{"infra/a": "1.9.1", "infra/b": "1.9.1"})
	}
	testtools.Write(t, top, "new/.git/HEAD", "", "worktree/.git", "", "new/inner/.git", "")
	for _, c := range []struct{ cwd, base, start, want string }{
		{"new", "inner", ".", "infra/a 1.9.1"},
		{"new/infra", "../../worktree", ".", "a 1.9.1"},
		{"new/infra", "../../archive", ".", "a 1.9.1"},
		{"new/infra", "../../worktree/infra", ".", "a 1.9.1"},
		{"new/infra/a", "../../../worktree", ".", ". 1.9.1"},
		{".", "worktree", "new/infra", "new/infra/a 1.9.1"},
	} {
		t.Chdir(filepath.Join(top, c.cwd))
		wantChanges(t, changesSince(t, c.base, c.start), c.want)
	}
}

func TestABaseWithinTheCheckoutDoesNotGetItsPin(t *testing.T) {
	t.Chdir(t.TempDir())
	checkout(t, ".", map[string]string{"a": "", "base/a": ""})
	testtools.Write(t, ".", ".opentofu-version", "1.9.1")
	wantChanges(t, changesSince(t, "base", "."), "a terraform")
}

func TestAUnitOfAStackIsFoundInABaseThatNeverGeneratedIt(t *testing.T) {
	t.Chdir(t.TempDir())
	for top, pin := range map[string]string{"old": "1.9.1", "new": "1.12.6"} {
		testtools.Write(t, top, ".opentofu-version", pin, "catalog/web/terragrunt.hcl", "", "catalog/web/main.tf", "locals {}",
			"live/terragrunt.stack.hcl", "unit \"web\" {\n  source = \"../catalog/web\"\n  path   = \"web\"\n}\n")
	}
	t.Chdir("new")
	wantChanges(t, changesSince(t, "../old", "."), "live/.terragrunt-stack/web 1.9.1")
}
