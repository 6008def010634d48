package pins

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

func finder(environment ...string) *Finder {
	return &Finder{Program: "tofuw", Getenv: func(name string) string {
		for _, variable := range environment {
			if value, found := strings.CutPrefix(variable, name+"="); found {
				return value
			}
		}
		return ""
	}}
}

func mise(version string) string { return "[tools]\nopentofu = " + version + "\n" }

func TestPinFilesAsPeopleSaveThem(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{VersionFile, "v1.9.1", "1.9.1"},
		{VersionFile, "\ufeff# generated\r\n\r\n  1.9.1\t# why\r\n\r\n", "1.9.1"},
		{VersionFile, "\xff\xfe1\x00.\x009\x00.\x001\x00\r\x00\n\x00", "1.9.1"},
		{VersionFile, "1.9", "1.9.4"},
		{VersionFile, "= 1.9", "1.9.0"},
		{VersionFile, "~> 1.8, < 1.10", "1.9.4"},
		{VersionFile, `min:^1\.1`, "1.10.0"},
		{VersionFile, "1.9.1+sha256.abc", VersionFile + ":1: \"1.9.1+sha256.abc\" has a +suffix"},
		{toolVersions, "terraform 1.5.7\r\nopentofu\t1.9.1 1.8.0\r\n", "1.9.1"},
		{toolVersions, "nodejs 22.1.0\ropentofu: 1.9.1\r", "1.9.1"},
		{toolVersions, "aqua:opentofu/opentofu prefix:1.9", "1.9.4"},
		{toolVersions, "opentofu latest:1.8", "1.8.11"},
		{toolVersions, "opentofu sub-0.1:1.10.2", "1.9.4"},
		{toolVersions, "\r\nopentofu ref:main", toolVersions + `:2: tofuw cannot follow "ref:main"`},
		{toolVersions, "opentofu {{ env.V }}", `cannot follow "{{ env.V }}"`},
		{"mise.toml", mise(`"v1.9.1"`), "1.9.1"},
		{"mise.toml", "[tools]\n'ubi:opentofu/opentofu[exe=tofu]' = '1.9.1'", "1.9.1"},
		{"mise.toml", "[tools]\n'asdf:https://example.com/asdf-opentofu.git' = '1.9.1'", "1.9.1"},
		{"mise.toml", "[env]\nopentofu = '1.9.1'\n[tasks.a]\nrun = '''\n[tools]\n" +
			"opentofu = \"1.9.1\"\n'''\ntools.opentofu = '1.9.1'", "no pin"},
		{"mise.toml", mise(`"{{ exec(command='touch ran') }}"`), "mise.toml:2: tofuw cannot follow"},
		{"mise.toml", mise(`{ path = "/opt/tofu" }`), `mise.toml:2: tofuw cannot follow "path:/opt/tofu"`},
		{"mise.toml", mise(`"sub-1:latest"`), "mise.toml:2: tofuw cannot follow"},
		{"mise.toml", mise("1.10"), "mise.toml:2: the version of opentofu is not a string"},
		{"mise.toml", "\n\n[tools\nopentofu = '1.9.1'\n", "mise.toml:3: this is not valid TOML"},
		{"mise.toml", "[tasks\nrun = 'tofu plan'\n", "no pin"},
		{"mise.toml", mise(strings.Repeat("[", 100_000)), "mise.toml:2: this is not valid TOML"},
	} {
		dir := t.TempDir()
		testtools.Write(t, dir, test.name, test.text)
		found, err := finder().Find(dir)
		got := "no pin"
		if err != nil {
			got = err.Error()
		} else if !found.Pin.IsZero() {
			v, _ := found.Pin.Among(release.BuiltIn())
			got = v.String()
		}
		if got != test.want && (err == nil || !strings.Contains(got, test.want)) {
			t.Errorf("%s %.80q: got %s", test.name, test.text, got)
		}
	}
}

func describe(found Found) string {
	var parts []string
	add := func(role, value string) {
		if value != "" {
			parts = append(parts, role+" "+filepath.ToSlash(value))
		}
	}
	add("pin", found.Pin.Place)
	add("narrowing", found.Narrowing.Place)
	add("unit", found.Unit)
	for _, loser := range found.Losers {
		add("loser", loser.Place)
	}
	for _, remark := range found.Unfollowed {
		add("unfollowed", remark.Place.String())
	}
	return strings.Join(parts, ", ")
}

func TestWhatSurroundsADirectory(t *testing.T) {
	const constraint = `terraform_version_constraint = ">= 1.6"`
	crowd := []string{"mise.toml", mise(`"1.9"`)}
	for i := range maxListed {
		crowd = append(crowd, fmt.Sprint(i), "")
	}
	for _, test := range []struct {
		files, environment []string
		want               string
	}{
		{
			files: []string{VersionFile, "1.9.1", "mise.toml", mise(`"1.9"`), toolVersions, "opentofu 1.10.1"},
			want:  "pin .opentofu-version:1, loser .tool-versions:1",
		},
		{files: []string{"mise.local.toml", mise(`"1.8"`), "mise.toml", mise(`"1.9"`)}, want: "pin mise.local.toml:2"},
		{files: []string{VersionFile, "1.9.1", "mise.toml", mise(`"ref:main"`)}, want: "pin .opentofu-version:1"},
		{
			files: []string{VersionFile, "1.9.1", "a/mise.toml", "[tools]\ntofu = '1.8'"},
			want:  "pin .opentofu-version:1, unfollowed a/mise.toml:2",
		},
		{files: crowd, want: "pin mise.toml:2"},
		{files: []string{".config/mise/config.toml", mise(`"1.9"`)}, environment: []string{"HOME=."}},
		{
			files:       []string{"mise/conf.d/a.toml", mise(`"1.9"`), "mise/config.toml", mise(`"1.9"`)},
			environment: []string{"XDG_CONFIG_HOME=."},
		},
		{
			files: []string{"a/b/terragrunt.hcl", constraint, VersionFile, "1.9.1"},
			want:  "pin .opentofu-version:1, narrowing a/b/terragrunt.hcl:1, unit a/b",
		},
		{
			files: []string{"root.hcl", constraint, "a/b/" + VersionFile, "1.9"},
			want:  "pin a/b/.opentofu-version:1, narrowing root.hcl:1",
		},
		{files: []string{"a/b/root.hcl", constraint, "terragrunt.hcl", ""}},
		{
			files:       []string{"a/b/terragrunt.hcl", "", "a/b/x.hcl", constraint},
			environment: []string{"TG_CONFIG=x.hcl"}, want: "narrowing a/b/x.hcl:1, unit a/b",
		},
		{
			files: []string{"a/b/terragrunt.hcl", constraint}, environment: []string{"TOFUW_VERSION=1.9"},
			want: "pin TOFUW_VERSION, narrowing a/b/terragrunt.hcl:1, unit a/b",
		},
		{
			files: []string{"a/b/terragrunt.hcl", `terraform_version_constraint = "1.5.7"`},
			want:  "unit a/b, unfollowed a/b/terragrunt.hcl:1",
		},
	} {
		t.Chdir(t.TempDir())
		testtools.Write(t, ".", append(test.files, "a/b/main.tf", "")...)
		if found, err := finder(test.environment...).Find(filepath.Join("a", "b")); err != nil || describe(found) != test.want {
			t.Errorf("%.20q: got %q, %v", test.files[:2], describe(found), err)
		}
	}
}

func TestTheProgramsNameIsAPin(t *testing.T) {
	for _, name := range []string{"tofu1.10.7", "bin/tofu-v1.10.7.exe", "TOFU1.10.7.EXE", "tofu_1.10.7.Exe"} {
		f := finder("MISE_OPENTOFU_VERSION=1.9")
		f.Program = name
		if found, err := f.Find(t.TempDir()); err != nil || found.Pin.Exact.String() != "1.10.7" {
			t.Errorf("%s: got %+v, %v", name, found.Pin, err)
		}
	}
}

func edit(t *testing.T, dir string, v release.Version) {
	t.Helper()
	found, _ := finder().Find(dir)
	changes, err := finder().Edit(found, v)
	testtools.Must(t, err)
	for _, change := range changes {
		testtools.Must(t, change.Apply())
	}
	found, err = finder().Find(dir)
	if again, editErr := finder().Edit(found, v); err != nil || editErr != nil || found.Pin.Exact != v || len(again) > 0 {
		t.Errorf("after the edit: %+v, %v, %v, %d more changes", found.Pin, err, editErr, len(again))
	}
}

func TestEditsKeepEveryOtherByte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	layouts := [][2]string{
		{VersionFile, "# 1.9 was agreed\n\n  @ # why\n"}, {VersionFile, "@"},
		{toolVersions, "# opentofu 1.9\nterraform 1.9.1\nopentofu\t@  1.9.1 # é\n"},
		{"mise.toml", "[tools] # é\nterraform = \"1.9\"\nopentofu = \"@\" # 1.9\n"},
		{"mise.toml", "tools.opentofu = [\n  # first\n  '@',\n  '1.9.1',\n]\n"},
		{".mise.toml", "[tools]\n\"aqua:opentofu/opentofu\" = { os = [\"unix\", \"windows\"], version = \"\"\"@\"\"\" }\n"},
		{".config/mise/conf.d/a.toml", "[tools.opentofu]\npostinstall = 'x'\nversion='@'"},
	}
	for range 200 {
		layout := layouts[random.IntN(len(layouts))]
		lineEnd, encoding := pick("\n", "\r\n"), pick("", "", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff")
		save := func(version string) string {
			text := strings.NewReplacer("@", version, "\n", lineEnd).Replace(layout[1])
			if len(encoding) != 2 {
				return encoding + text
			}
			saved := []byte(encoding)
			for _, r := range text {
				saved = append(saved, map[string][]byte{"\xff\xfe": {byte(r), 0}, "\xfe\xff": {0, byte(r)}}[encoding]...)
			}
			return string(saved)
		}
		dir := t.TempDir()
		testtools.Write(t, dir, layout[0], save(pick("1.9.1", "1.9", "latest", "nonsense")))
		edit(t, dir, release.Version{Major: 1, Minor: 12, Patch: 6})
		if got := testtools.Read(t, dir, layout[0]); got != save("1.12.6") {
			t.Fatalf("got %q, want %q", got, save("1.12.6"))
		}
	}
}

func TestAnEditMovesTheLockAndDropsItsChecksums(t *testing.T) {
	const other = "[[tools.opentofu]]\nversion = \"1.8.1\"\n\n[tools.opentofu.\"platforms.linux-x64\"]\nurl = \"stays\"\n"
	const node = "\n# why\n[[tools.node]]\nversion = \"1.10.9\"\n\"platforms.linux-x64\" = { checksum = \"stays\" }\n"
	const entry = "[[tools.opentofu]]\nversion = \"@\"\nbackend = \"aqua:opentofu/opentofu\"\n"
	const tables = "\n[tools.opentofu.\"platforms.linux-x64\"]\nchecksum = \"old\"\n" +
		"url = \"old\"\n\n[tools.opentofu.platforms.macos-arm64]\nsize = 1\n"
	for _, layout := range [][3]string{
		{other + "\n" + entry, tables, node}, {entry, tables, "\n" + other}, {entry, tables, ""},
		{entry, "\"platforms.linux-x64\" = { checksum = \"old\", url = \"old\" }\n", node},
		{"[tools.opentofu]\nversion = \"@\"\n", "\n[tools.opentofu.checksums]\n\"a.tar.gz\" = \"old\"\n", node},
		{"[tools]\nnode = \"22.1.0\"\nopentofu = \"@\"\n", "", "zig = \"1.0.0\"\n"},
	} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			dir := t.TempDir()
			testtools.Write(t, dir, "mise.toml", mise(`"1.10"`),
				"mise.lock", strings.NewReplacer("@", "1.10.9", "\n", lineEnd).Replace(layout[0]+layout[1]+layout[2]))
			edit(t, dir, release.Version{Major: 1, Minor: 12, Patch: 6})
			got := testtools.Read(t, dir, "mise.lock")
			if got != strings.NewReplacer("@", "1.12.6", "\n", lineEnd).Replace(layout[0]+layout[2]) {
				t.Errorf("got\n%s", got)
			}
		}
	}
}

func TestAnEditLeavesAMonoreposLockToTheOtherProjects(t *testing.T) {
	const lock = "[[tools.opentofu]]\nversion = \"1.10.3\"\n"
	dir := t.TempDir()
	testtools.Write(t, dir, "mise.toml", "monorepo_root = true\nmonorepo.lockfile = true\n"+mise(`"1.10"`), "mise.lock", lock)
	edit(t, dir, release.Version{Major: 1, Minor: 12, Patch: 6})
	if testtools.Read(t, dir, "mise.lock") != lock {
		t.Error("the shared entry has moved")
	}
}

func TestAnEditMovesOnlyThisPlatformsVersion(t *testing.T) {
	const foreign = `{ version = "1.9.1", os = ["linux/riscv64"] }`
	dir := t.TempDir()
	testtools.Write(t, dir, "mise.toml", mise("["+foreign+`, "1.10"]`))
	edit(t, dir, release.First)
	if testtools.Read(t, dir, "mise.toml") != mise("["+foreign+`, "1.6.0"]`) {
		t.Errorf("got %s", testtools.Read(t, dir, "mise.toml"))
	}
	testtools.Write(t, dir, "mise.toml", mise(foreign))
	found, _ := finder().Find(dir)
	if changes, err := finder().Edit(found, release.First); err == nil {
		t.Errorf("got %q", changes)
	}
}

func TestAFinderAfterEditsSeesWhatTheDiskWillShow(t *testing.T) {
	t.Chdir(t.TempDir())
	testtools.Write(t, ".", "mise.toml", mise(`"1.10"`),
		"mise.lock", "[tools]\nopentofu = '1.10.3'\n", "a/main.tf", "", "b/x/main.tf", "")
	before := finder()
	found, err := before.Find("a")
	testtools.Must(t, err)
	changes, err := before.Edit(found, release.Version{Major: 1, Minor: 10, Patch: 9})
	testtools.Must(t, err)
	// Only the lock file's change, and a new file.
	after := before.After(append(changes[:1], Create("b", release.First)))
	for dir, want := range map[string]string{"a": "1.10.9", filepath.Join("b", "x"): "1.6.0"} {
		was, _ := before.Find(dir)
		if is, err := after.Find(dir); err != nil || is.Pin.Text != want || was.Pin.Text != "1.10.3" {
			t.Errorf("%s goes from %s to %s: %v", dir, was.Pin.Text, is.Pin.Text, err)
		}
	}
}

func TestAnEditDoesNotWriteThroughALinkToAnotherKindOfFile(t *testing.T) {
	dir := t.TempDir()
	testtools.Write(t, dir, "token", "secret\n")
	if err := os.Symlink("token", filepath.Join(dir, VersionFile)); err != nil {
		testtools.Skip(t, "the test of linked pin files")
	}
	found, _ := finder().Find(dir)
	if changes, err := finder().Edit(found, release.First); err == nil || len(changes) > 0 {
		t.Errorf("got %v, %v", changes, err)
	}
}

func FuzzPinFiles(f *testing.F) {
	for _, seed := range []string{
		"1.9.1 # a", "opentofu latest:^1", mise(`[{version = "sub-0.1:1.9"}]`), "../../bin", "~> 99999999999.1",
	} {
		f.Add([]byte(seed), []byte("[[tools.opentofu]]\nversion = '1.8.1'\nurl = 1"))
	}
	f.Fuzz(func(t *testing.T, text, lock []byte) {
		dir := t.TempDir()
		for _, name := range []string{VersionFile, toolVersions, "mise.toml"} {
			testtools.Write(t, dir, name, string(text), "mise.lock", string(lock))
			pin, _, err := finder().readPin(filepath.Join(dir, name), dir)
			if err != nil && !strings.HasPrefix(err.Error(), filepath.ToSlash(dir)) {
				t.Fatalf("the error names no place: %v", err)
			}
			if v, err := pin.Among(release.BuiltIn()); err == nil && (!pin.Admits(v) || strings.ContainsAny(v.String(), `/\`)) {
				t.Fatalf("%q gives %v", text, v)
			}
			_, _ = finder().Edit(Found{Pin: pin, Home: dir}, release.First)
		}
	})
}

func BenchmarkFindWithoutAPin(b *testing.B) {
	b.Chdir(b.TempDir())
	testtools.Write(b, ".", "a/b/c/d/e/f/g/h/main.tf", "")
	for b.Loop() {
		_, _ = finder().Find("a/b/c/d/e/f/g/h")
	}
}
