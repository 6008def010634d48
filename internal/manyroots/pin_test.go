package manyroots

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"tofuw/internal/catalog"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/discover"
	"tofuw/internal/project"
	"tofuw/internal/settings"
	"tofuw/resolve"
)

const (
	ephemeral   = "variable \"t\" {\n  ephemeral = true\n}\n"
	convertible = "output \"o\" {\n  value = convert(1, string)\n}\n"
)

func requires(version string) string {
	return "terraform {\n  required_version = \"" + version + "\"\n}\n"
}

func constraint(version string) string { return "terraform_version_constraint = \"" + version + "\"\n" }

func mise(version string) string { return "[tools]\nopentofu = \"" + version + "\"\n" }

// enter makes a repository of the files, and changes to it.
func enter(t *testing.T, files ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("PATH", "")
	testtools.Write(t, ".", files...)
}

func link(t *testing.T, target, name string) {
	t.Helper()
	relative, err := filepath.Rel(filepath.Dir(name), target)
	testtools.Must(t, err)
	if os.Symlink(relative, name) != nil {
		testtools.Skip(t, "the tests of linked pin files")
	}
}

// newTree is offline, so it knows the built-in releases.
func newTree() *project.Tree {
	return project.NewTree(catalog.New(settings.Settings{Offline: true}, catalog.Unobserved{}), ".", project.Environment{})
}

// command is a call of migrate, of pin -recursive, or of "plain pin".
type command struct {
	name, version, dir string
	exclude            []string
	// preferred is the user's default version.
	preferred                string
	unsafe, isBrief, hasLink bool
}

// plan works out the edits. report is to be called once they are made.
func (c command) plan(t *testing.T) (edits Edits, report func(made []Edit) string) {
	t.Helper()
	edits, report, err := c.try(t)
	testtools.Must(t, err)
	return edits, report
}

// try is plan for a command that may be refused.
func (c command) try(t *testing.T) (edits Edits, report func(made []Edit) string, err error) {
	t.Helper()
	tree := newTree()
	var version resolve.Pin
	for pin, text := range map[*resolve.Pin]string{&version: c.version, &tree.Catalog.Settings.Default: c.preferred} {
		if text != "" {
			var err error
			*pin, err = resolve.ParsePin(text, "the test")
			testtools.Must(t, err)
		}
	}
	selection := discover.Selection{Dirs: []string{cmp.Or(c.dir, ".")}, Recursive: true, Exclude: c.exclude}
	roots, err := discover.Roots(tree, selection)
	testtools.Must(t, err)
	var m Migration
	switch c.name {
	case "migrate":
		m, err = Migrate(tree, roots, selection.Dirs, version, c.unsafe)
	case "pin":
		m.Repinning, err = PinRecursive(tree, selection.Dirs[0], roots, version)
	default:
		m.Repinning, err = Pin(tree, selection.Dirs[0], roots, version)
	}
	return m.Edits, func(made []Edit) string {
		var text strings.Builder
		text.WriteString(strings.Join(append(m.Warnings, ""), "\n"))
		if c.name != "migrate" {
			m.Repinning.Write(&text, made, Screen{Width: 120}, !c.isBrief)
			return text.String()
		}
		tree = tree.Afresh()
		roots, err := discover.Roots(tree, selection)
		testtools.Must(t, err)
		m.Write(&text, made, Survey(tree, roots.Selected, project.Question{}), Screen{Width: 120}, !c.isBrief, c.hasLink)
		return text.String()
	}, err
}

func TestADirectoryThatCannotBeListedKeepsItsPin(t *testing.T) {
	t.Chdir(t.TempDir())
	testtools.Write(t, ".", ".opentofu-version", "1.9.1", "open/main.tf", "", "shut/main.tf", "")
	testtools.Must(t, os.Chmod("shut", 0))
	defer os.Chmod("shut", 0o755) //nolint:errcheck // Only the clean-up needs it.
	if _, err := os.ReadDir("shut"); err == nil {
		t.Skip("this user can list any directory")
	}
	edits, _ := (command{name: "pin", version: "1.12"}).plan(t)
	if len(edits.Changes) != 1 || filepath.Dir(edits.Changes[0].Path) != "open" {
		t.Errorf("pin would make %+v", edits.Changes)
	}
}

func TestAFileThatChangedMeanwhileLosesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	testtools.Write(t, ".", ".opentofu-version", "1.12.6", "a.tf", convertible, "b.tf", convertible)
	migration, _ := command{name: "migrate"}.plan(t)
	testtools.Must(t, os.WriteFile("a.tf", []byte(convertible+"# new\n"), 0o644))
	made, err := migration.Apply()
	if len(made) != 1 || err == nil || !strings.Contains(err.Error(), "a.tf") ||
		testtools.Read(t, "a.tf") != convertible+"# new\n" {
		t.Errorf("made %d edits: %v", len(made), err)
	}
}

func TestWhatChangesFitsTheTerminal(t *testing.T) {
	enter(t, ".opentofu-version", "1.9.1", "main.tf", "terraform {\n  backend \"pg\" {}\n}\n")
	edits, report := command{name: "pin", version: "1.11.5"}.plan(t)
	made, err := edits.Apply()
	testtools.Must(t, err)
	_, changes, found := strings.Cut(report(made), "What changes between these releases:")
	if !found {
		t.Fatal("the report has no changes")
	}
	for line := range strings.Lines(changes) {
		if strings.HasPrefix(line, "│") && utf8.RuneCountInString(line) > 121 {
			t.Errorf("too wide: %s", line)
		}
	}
}
