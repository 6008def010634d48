package manyroots

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/catalog"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/pins"
	"tofuw/internal/project"
	"tofuw/internal/safefile"
)

// randomRepository lays out roots that ask for different things, under pins of different kinds.
// The commands are run on top.
// It returns the directories that hold configuration.
func randomRepository(t *testing.T, random *rand.Rand) (dirs []string) {
	t.Helper()
	enter(t, "shared/pin", "1.9.1\n", "top/main/main.tf", "")
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	dirs = []string{"top/main"}
	var linkable []string
	if random.IntN(4) == 0 {
		testtools.Write(t, ".", pins.VersionFile, "1.11.5")
	}
	for _, dir := range []string{
		"top", "top/a", "top/a/x", "top/a/x/left-out", "top/a/.hidden", "top/b", "top/b/x", "top/.hidden/x",
		"top/left-out", "outside", "outside/x",
	} {
		testtools.Must(t, os.MkdirAll(dir, 0o755))
		if random.IntN(5) < 3 {
			dirs = append(dirs, dir)
			testtools.Write(t, dir,
				"main.tf", pick("", "", ephemeral, convertible, requires("~> 1.9.0"), `module "m" { source = "./missing" }`))
			switch random.IntN(10) {
			case 0, 1:
				testtools.Write(t, dir, "versions.tofu", requires(pick("< 1.12", "~> 1.11.0", ">= 1.13")))
			case 2:
				testtools.Write(t, dir, "terragrunt.hcl", constraint(pick(">= 1.6", "~> 1.11.0", "= 1.9.1", "= 1.15.5")))
			case 3:
				testtools.Write(t, dir, ".terraform/tofuw-release", pick("1.9.1", "1.11.5"))
			case 4:
				testtools.Write(t, dir, ".terraform-version", "1.9.8")
			}
		}
		switch own, version := filepath.Join(dir, pins.VersionFile), pick("1.9.1", "1.11.5", "1.11", "1.13.1"); random.IntN(12) {
		case 0, 1:
			testtools.Write(t, "", own, version)
			linkable = append(linkable, own)
		case 2:
			testtools.Write(t, dir, ".config/mise.toml", mise(version))
		case 3, 4:
			link(t, pick(append(linkable, "shared/pin")...), own)
		}
	}
	return dirs
}

// outcome is what a directory resolves to, by the files on disk.
type outcome struct {
	release             string
	isPinned, isBlocked bool
}

func outcomes(t *testing.T, dirs []string, withVerdicts bool) map[string]outcome {
	t.Helper()
	tree, found := newTree(), map[string]outcome{}
	for _, dir := range dirs {
		root, err := tree.OpenDir(filepath.FromSlash(dir))
		testtools.Must(t, err)
		choice, _ := root.WithoutImpossibleConstraint().Choose(catalog.ToName)
		isBlocked := false
		if withVerdicts {
			d := root.Check(project.Question{})
			isBlocked = rowOf(d, whyUnread(d)).Verdict == Blocked
		}
		found[dir] = outcome{choice.Version.String(), root.Pins.Pin.File != "", isBlocked}
	}
	return found
}

// TestEveryDirectoryEndsWhereTheReportSays also looks after each single edit, since a run can be cut short there.
func TestEveryDirectoryEndsWhereTheReportSays(t *testing.T) {
	movedLine := regexp.MustCompile(`(?m)^Moved .* to (?:OpenTofu )?(\S+): (.*)$`)
	leftLine := regexp.MustCompile(`(?m)^Left .* on Terraform.*: (.*)$`)
	for seed := range testtools.Pick[uint64](40, 120) {
		args := [][]string{{"pin", "1.12"}, {"migrate", ""}, {"pin", "1.11"}, {"migrate", "1.11"}}[seed%4]
		t.Run(fmt.Sprint(args, seed), func(t *testing.T) {
			dirs := randomRepository(t, rand.New(rand.NewPCG(seed, 19)))
			c := command{name: args[0], version: args[1], dir: "top", exclude: []string{"left-out"}}
			before := outcomes(t, dirs, true)
			edits, report := c.plan(t)
			var meanwhile []map[string]outcome
			for _, edit := range edits.Changes {
				testtools.Must(t, edit.Apply())
				meanwhile = append(meanwhile, outcomes(t, dirs, false))
			}
			after, text := outcomes(t, dirs, true), report(edits.Changes)
			defer func() {
				if t.Failed() {
					t.Log(text, listing(t))
				}
			}()

			said := map[string]string{}
			for _, line := range movedLine.FindAllStringSubmatch(text, -1) {
				for dir := range strings.SplitSeq(line[2], ", ") {
					said[dir] = line[1]
				}
			}
			var staying, onTerraform []string
			if line := leftLine.FindStringSubmatch(text); line != nil {
				onTerraform = strings.Split(line[1], ", ")
			}
			for _, dir := range dirs {
				was, is := before[dir], after[dir]
				isSelected := strings.HasPrefix(dir, "top") && !strings.Contains(dir, "/.") && !strings.Contains(dir, "left-out")
				isNamed := strings.Contains(text, "  "+dir+" stays on "+is.release+":") ||
					strings.Contains(text, "  "+dir+" gets no pin") ||
					slices.Contains(onTerraform, dir) && !is.isPinned
				if isNamed && (was.isPinned || safefile.IsDir(dir+"/.terraform")) {
					staying = append(staying, was.release+"\n")
				}
				switch want, isSaid := said[dir]; {
				case isSaid && (is.release != want || !isSelected && c.name == "pin"), !isSaid && is.release != was.release:
					t.Errorf("%s went from %s to %s", dir, was.release, is.release)
				case is.isBlocked && !was.isBlocked:
					t.Errorf("%s is broken", dir)
				case isSelected && !isNamed &&
					(!is.isPinned || (c.name == "pin" || !was.isPinned) && !strings.HasPrefix(is.release, c.version)):
					t.Errorf("%s is left on %s without a word", dir, is.release)
				case !isSelected && is.isPinned && !was.isPinned &&
					(!strings.Contains(text, dir) || safefile.IsFile(dir+"/.terraform-version")):
					t.Errorf("%s got a pin without a word, or though Terraform runs it", dir)
				}
				for i, then := range meanwhile {
					if v := then[dir].release; v != was.release && v != is.release {
						t.Errorf("%s is on %s once %s is written", dir, v, edits.Changes[i].Path)
					}
				}
			}
			for _, edit := range edits.Changes {
				if v := string(edit.After); edit.Before == nil && !strings.HasPrefix(v, c.version) &&
					!slices.Contains(staying, v) {
					t.Errorf("%s pins %s, which nobody asked for", edit.Path, v)
				}
			}
			if again, _ := c.plan(t); len(again.Changes) > 0 {
				t.Errorf("another run would change %s", again.Changes[0].Path)
			}
		})
	}
}

func listing(t *testing.T) (text string) {
	t.Helper()
	testtools.Must(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if target, _ := os.Readlink(path); err == nil && !entry.IsDir() {
			text += fmt.Sprintf("\n%s %s %q", path, target, testtools.Read(t, path))
		}
		return err
	}))
	return text
}
