package manyroots

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/discover"
	"tofuw/internal/finding"
	"tofuw/internal/pins"
	"tofuw/internal/project"
	"tofuw/internal/safefile"
	"tofuw/lockfile"
)

// These tests are about repositories in which Terraform runs some roots and OpenTofu others.

const (
	randomID          = "resource \"random_id\" \"a\" {}\n"
	lockedByTerraform = "provider \"registry.terraform.io/hashicorp/random\" {\n  version = \"3.6.0\"\n}\n"
	lockedByOpenTofu  = "provider \"registry.opentofu.org/hashicorp/random\" {\n  version = \"3.6.0\"\n}\n"
)

func calls(source string) string { return "module \"m\" {\n  source = \"" + source + "\"\n}\n" }

// contents has each file below the working directory, through links.
func contents(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	testtools.Must(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[filepath.ToSlash(path)] = testtools.Read(t, path)
		}
		return err
	}))
	return files
}

func wantText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if absent, isAbsent := strings.CutPrefix(part, "not "); strings.Contains(text, absent) == isAbsent {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func statusHere(t *testing.T) Status {
	t.Helper()
	tree := newTree()
	roots, err := discover.Roots(tree, discover.Selection{Dirs: []string{"."}, Recursive: true})
	testtools.Must(t, err)
	return Survey(tree, roots.Selected, project.Question{})
}

func TestOneRootOfThreeMoves(t *testing.T) {
	enter(t, ".terraform-version", "1.5.7", "strict/versions.tofu", requires("~> 1.9.0"))
	for _, dir := range []string{"moved", "waiting", "strict"} {
		testtools.Write(t, dir, "main.tf", randomID, lockfile.Name, lockedByTerraform)
	}
	report := command{name: "migrate", version: "1.11.5", exclude: []string{"wait*"}}.run(t)
	wantText(t, report, "Moved 1 root from Terraform 1.5.7 to OpenTofu 1.11.5: moved\n", "strict gets no pin",
		"2 roots: 1 ready, 1 not moved.")
	if testtools.Read(t, "strict/"+lockfile.Name) != lockedByTerraform {
		t.Error("migrate edited a root that it did not move")
	}
	wantText(t, printed(t, statusHere(t), finding.AsText, 200, false),
		"Moved to OpenTofu: 0 of 3 roots. Pinned, but last run by Terraform: 1. On Terraform: 2,")

	testtools.Write(t, "moved", lockfile.Name, lockedByOpenTofu) // As init leaves it.
	status := statusHere(t)
	for _, format := range []finding.Format{finding.AsText, finding.AsMarkdown} {
		text := printed(t, status, format, 200, false)
		wantText(t, text, "OpenTofu 1.11.5", "Terraform 1.5.7", "Moved to OpenTofu: 1 of 3 roots.", "not No pin",
			"not 1.9.1 !", "1.6", "moved/.opentofu-version")
	}
	wantText(t, strings.Join(strings.Fields(printed(t, status, finding.AsJSON, 0, false)), ""), `"moved":1`,
		`"dir":"moved","today":{"program":"opentofu","version":"1.11.5"}`,
		`"dir":"waiting","today":{"program":"terraform","version":"1.5.7"}`)

	wantText(t, command{name: "pin", version: "1.12"}.run(t), "Moved 1 root from 1.11.5 to 1.12.",
		"Left 2 roots on Terraform, which tofuw migrate moves: strict, waiting")
	_, _, err := (command{name: "plain pin", version: "1.12"}).try(t)
	if err == nil || !strings.Contains(err.Error(), "2 roots from Terraform: strict, waiting") {
		t.Errorf("a pin above Terraform's roots gave %v", err)
	}
	wantText(t, command{name: "plain pin", version: "1.12", dir: "waiting"}.run(t),
		"from Terraform 1.5.7 to OpenTofu 1.12.", "-from terraform")
}

func TestGroupsKeepTheProgramsApart(t *testing.T) {
	enter(t, "unknown/main.tf", "")
	for i := range finding.Screenful {
		testtools.Write(t, fmt.Sprint("old", i), "main.tf", "", ".terraform-version", fmt.Sprint("1.5.", i%2))
	}
	testtools.Write(t, "new", "main.tf", randomID, lockfile.Name, lockedByOpenTofu)
	status := statusHere(t)
	wantText(t, strings.Join(strings.Fields(printed(t, status, finding.AsText, 120, false)), " "),
		"24 Terraform 1.1", "1 OpenTofu 1.1", "1 unknown 1.1", "Moved to OpenTofu: 1 of 26 roots.",
		"No pin: 2 roots. Run tofuw pin -recursive")
	wantText(t, strings.Join(strings.Fields(printed(t, status, finding.AsJSON, 0, false)), ""),
		`"today":{"program":null,"version":null}`)
}

func TestMigrateEditsNoFileOfARootThatStays(t *testing.T) {
	for name, c := range map[string]command{"excluded": {exclude: []string{"legacy"}}, "outside": {dir: "app"}, "blocked": {}} {
		for _, shared := range []string{"module", "lock file"} {
			t.Run(name+" "+shared, func(t *testing.T) {
				enter(t, "app/main.tf", randomID, "legacy/main.tf", randomID, "legacy/"+lockfile.Name, lockedByTerraform)
				if name == "blocked" {
					testtools.Write(t, "legacy", "versions.tofu", requires("~> 1.9.0"))
				}
				if shared == "module" {
					testtools.Write(t, ".", "shared/main.tf", convertible, "app/m.tf", calls("../shared"),
						"legacy/m.tf", calls("../shared"))
				} else {
					link(t, "legacy/"+lockfile.Name, "app/"+lockfile.Name)
				}
				before := contents(t)
				c.name, c.version = "migrate", "1.11.5"
				wantText(t, c.run(t), "app gets no pin", "legacy is not moved")
				if !maps.Equal(before, contents(t)) {
					t.Error("files were edited:", listing(t))
				}
				wantText(t, command{name: "migrate", version: "1.9.1"}.run(t), "Moved ", "not Not moved")
			})
		}
	}
}

func TestMigrateLeavesOutTheCallsThatTheLinkServes(t *testing.T) {
	enter(t, "main.tf", "", "Makefile", "plan:\n\tterraform plan\n", "ci.yml", "- uses: hashicorp/setup-terraform@v3\n")
	wantText(t, command{name: "migrate"}.run(t), "Makefile:2", "ci.yml:1")
	wantText(t, command{name: "migrate", hasLink: true}.run(t), "not Makefile", "not tofuw shim", "ci.yml:1")
}

// mixedRoot is what a random root was given. Its files are its own and those that it shares.
type mixedRoot struct {
	dir          string
	isTerraforms bool
	files        []string
}

func randomMixedRepository(t *testing.T, random *rand.Rand) (roots []mixedRoot) {
	t.Helper()
	enter(t, ".git/HEAD", "", "modules/plain/main.tf", "", "modules/old/main.tf", convertible, "locks/lock", lockedByTerraform)
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	for _, dir := range []string{"live/a", "live/a/inner", "live/b", "live/legacy", "live/.hidden", "other/c", "other/legacy2"} {
		if dir != "live/b" && dir != "other/c" && random.IntN(3) == 0 {
			continue
		}
		module := pick("modules/plain", "modules/plain", "modules/old")
		root := mixedRoot{
			dir: dir, isTerraforms: true, files: []string{dir + "/main.tf", dir + "/" + lockfile.Name, module + "/main.tf"},
		}
		testtools.Write(t, dir, "main.tf", randomID+calls(strings.Repeat("../", strings.Count(dir, "/")+1)+module)+
			pick("", "", "", convertible, ephemeral, `action "a" "b" {}`))
		switch random.IntN(8) {
		case 0, 1:
			testtools.Write(t, dir, lockfile.Name, lockedByTerraform)
		case 2:
			link(t, "locks/lock", dir+"/"+lockfile.Name)
		case 3: // It has gone back to Terraform.
			testtools.Write(t, dir, lockfile.Name, lockedByTerraform, ".terraform/tofuw-release", "1.9.1")
		case 4:
			testtools.Write(t, dir, "terraform.tfstate", `{"version": 4, "terraform_version": "1.5.7"}`)
		case 5:
			root.isTerraforms = false
			testtools.Write(t, dir, lockfile.Name, lockedByOpenTofu, pick(".terraform/tofuw-release", pins.VersionFile), "1.11.5")
		default: // Nothing shows its program.
			root.isTerraforms = false
		}
		roots = append(roots, root)
	}
	return roots
}

// isPinned is the rule of the terraform link, worked out afresh: a pin at or above a root gives it to OpenTofu.
func isPinned(files map[string]string, dir string) bool {
	_, found := files[path.Join(dir, pins.VersionFile)]
	return found || dir != "." && isPinned(files, path.Dir(dir))
}

func TestAProgramChangesOnlyIfAReportNamesTheRoot(t *testing.T) {
	seeds := uint64(40)
	if testtools.Long() {
		seeds = 1000
	}
	naming := regexp.MustCompile(
		`(?m)^(?:Moved \d+ roots? from |OpenTofu \S+ is the first pin of |These pins also apply to ).*: (.*)$`)
	switches := 0
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 27))
			pick := func(options ...string) string { return options[random.IntN(len(options))] }
			roots := randomMixedRepository(t, random)
			for range 4 {
				c := command{
					name: pick("migrate", "migrate", "pin", "plain pin"), version: pick("", "1.9.1", "1.12"),
					dir:     pick(".", "live", "other", "live/b", "other/c"),
					exclude: strings.Fields(pick("", "legacy*", "inner", "a")),
				}
				if c.name == "plain pin" {
					c.exclude = nil
				}
				before := contents(t)
				edits, report, err := c.try(t)
				if err != nil {
					continue // A refused command writes nothing.
				}
				made, err := edits.Apply()
				testtools.Must(t, err)
				text, after := report(made), contents(t)
				var named []string
				for _, line := range naming.FindAllStringSubmatch(text, -1) {
					named = append(named, strings.Split(line[1], ", ")...)
				}
				for _, root := range roots {
					switched := isPinned(after, root.dir) != isPinned(before, root.dir)
					hasOwnLine := strings.Contains(text, "  "+root.dir+" ran on ") ||
						c.name == "pin" && strings.Contains(text, "  "+root.dir+" stays on ")
					isEdited := slices.ContainsFunc(root.files, func(file string) bool { return before[file] != after[file] })
					isLeftOut := strings.Contains(root.dir, "/.") ||
						slices.Contains(c.exclude, "legacy*") && strings.Contains(root.dir, "legacy")
					mayMove := c.name == "migrate" && !isLeftOut && safefile.IsWithin(c.dir, root.dir) ||
						c.name == "plain pin" && c.dir == root.dir
					switch {
					case switched && !slices.Contains(named, root.dir) && !hasOwnLine:
						t.Fatalf("%+v switched %s without naming it:\n%s%s", c, root.dir, text, listing(t))
					case switched && root.isTerraforms && !mayMove:
						t.Fatalf("%+v took %s from Terraform:\n%s%s", c, root.dir, text, listing(t))
					case isEdited && (!isPinned(after, root.dir) || !mayMove):
						t.Fatalf("%+v edited %s, which it did not move:\n%s%s", c, root.dir, text, listing(t))
					case switched:
						switches++
					}
				}
			}
		})
	}
	t.Logf("%d roots were switched", switches)
	if switches < int(seeds) {
		t.Error("too few for the test to mean anything")
	}
}
