package preflight

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

// TestFixesChangeOnlyWhatTheyMust builds files from pieces whose fixed form is known, in random order and line ends.
func TestFixesChangeOnlyWhatTheyMust(t *testing.T) {
	pieces := [][2]string{
		{"# convert(a, string) é\n\n", "# convert(a, string) é\n\n"},
		{"locals {\n\ta = \"${convert(convert(1 , number),string)}\"   # x\n}\n",
			"locals {\n\ta = \"${tostring(tonumber(1))}\"   # x\n}\n"},
		{"locals { a = core::convert((true), bool) }\n", "locals { a = tobool((true)) }\n"},
		{"locals {\n  a = convert(\n    1, # why\n    string\n  )\n}\n", "locals {\n  a = tostring(\n    1, # why\n  )\n}\n"},
		{"locals {\n  a = convert(\n    1,\n    string,\n  )\n}\n", "locals {\n  a = tostring(\n    1,\n  )\n}\n"},
		{"locals {\n  a = convert([], list(string))\n}\n", "locals {\n  a = convert([], list(string))\n}\n"},
		{"variable \"a\" {\n  deprecated = core::upper(\"x\") # why\n}\n", "variable \"a\" {\n  # why\n}\n"},
		{"variable \"a\" {\n  deprecated = <<E\nx\nE\n  default=1\n}\n", "variable \"a\" {\n  default=1\n}\n"},
		{"moved {\n  from = module.m[0].resource.a_b.c\n  to = resource.a_b.d\n}\n",
			"moved {\n  from = module.m[0].a_b.c\n  to = a_b.d\n}\n"},
		{"output \"a\" {\n  type = string\n}\n", "output \"a\" {\n  type = string\n}\n"},
	}
	random := rand.New(rand.NewPCG(3, 3))
	for range 200 {
		start, lineEnd := []string{"", "\ufeff"}[random.IntN(2)], []string{"\n", "\r\n"}[random.IntN(2)]
		before, want := start, start
		for range 1 + random.IntN(6) {
			piece := pieces[random.IntN(len(pieces))]
			before += strings.ReplaceAll(piece[0], "\n", lineEnd)
			want += strings.ReplaceAll(piece[1], "\n", lineEnd)
		}
		for _, source := range []string{before, want} { // The second time, nothing changes.
			repairs, err := Repairs(analyseFiles(t, "main.tf", source).Check(on("1.6.3")), false)
			testtools.Must(t, err)
			got := source
			for _, repair := range repairs {
				got = string(repair.After)
			}
			if got != want {
				t.Fatalf("%q became\n%q, want\n%q", source, got, want)
			}
		}
	}
}

// TestFixesKeepAFormattedFileFormatted lets a real fmt format random files before they are fixed,
// and check them afterwards.
func TestFixesKeepAFormattedFileFormatted(t *testing.T) {
	tofu := testtools.Need(t, "tofu-1.9.1")
	lines := []string{
		"a = 1", "längerer_name = \"é${1}\"", "\n", "# note", "b = [\n1,\n]",
		"c = {\nkey = convert(1, string) # x\nlonger_key = 2 # y\n}",
		"d = convert(\"1\", number)", "e = core::upper(\"x\")", "f = convert(\n1, # why\nbool\n)",
		"g = <<E\n  x = ${core::abs(1)}\nE",
		"deprecated = \"Old.\"", "type = object({\na = string\n})", "h /* x */ = 1", "validation {\n}",
	}
	blocks := []string{
		"variable \"v\" { deprecated = \"Old.\" }\n", "terraform {\ncloud {\norganization = \"a\" # x\n}\n}\n",
		"terraform {\ncloud {\ntoken = \"a\"\n}\n}\n",
		"terraform {\ncloud { organization = \"a\" }\n}\n", "terraform {\ncloud {}\n}\n",
		"moved {\nfrom = resource.a_b.c # x\nto = a_b.d # y\n}\n",
		"module \"m\" {\nsource = \"./m\"\nversion = null\nx = 1\n}\n",
		"removed {\nfrom = a_b.c\nlifecycle {\ndestroy = false\n}\n}\n",
	}
	dir, random := t.TempDir(), rand.New(rand.NewPCG(4, 4))
	const files = 200
	for i := range files {
		source := []string{blocks[i%len(blocks)], "output \"o\" {\n"}
		for _, n := range random.Perm(len(lines))[:1+random.IntN(len(lines))] {
			source = append(source, lines[n], []string{"\n", "\n", " # end\n"}[random.IntN(3-strings.Count(lines[n], "<<"))])
		}
		testtools.Write(t, dir, fmt.Sprintf("%d/main.tf", i),
			strings.ReplaceAll(strings.Join(source, "")+"}\n", "\n", []string{"\n", "\n", "\r\n"}[i%3]))
	}
	format := func(flags ...string) {
		t.Helper()
		command := exec.Command(tofu, append([]string{"fmt", "-recursive", "-no-color"}, flags...)...)
		command.Dir, command.Env = dir, []string{"HOME=" + dir}
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("fmt %s: %v\n%.3000s", flags, err, output)
		}
	}
	format()
	for i := range files {
		path := filepath.Join(dir, strconv.Itoa(i), "main.tf")
		repairs, err := Repairs(analyseFiles(t, "main.tf", testtools.Read(t, path)).Check(on("1.6.3")), true)
		testtools.Must(t, err)
		if len(repairs) != 1 {
			t.Fatalf("%s has nothing to fix", testtools.Read(t, path))
		}
		testtools.Must(t, os.WriteFile(path, repairs[0].After, 0o644))
	}
	format("-check", "-diff")
}

func TestWhatSafeFixesLeaveAlone(t *testing.T) {
	for name, source := range map[string]string{
		"cloud.tf":         "terraform {\n  cloud {\n    organization = \"a\"\n  }\n}\n",
		"keyword.tf":       "moved {\n  from = resource.data.a\n  to   = resource.data.b\n}\n",
		"main_override.tf": "module \"m\" {\n  source  = \"./m\"\n  version = null\n}\n",
		"main.tftest.hcl":  "test {\n  parallel = true\n}\nrun \"a\" {\n  parallel = false\n}\n",
	} {
		findings := analyseFiles(t, name, source).Check(on("1.9.1"))
		if repairs, err := Repairs(findings, false); describe(findings) == "" || len(repairs) > 0 || err != nil {
			t.Errorf("%s: findings %q, %d repairs, error %v", name, describe(findings), len(repairs), err)
		}
	}
}

func TestAnUnformattedFileIsNotRealigned(t *testing.T) {
	const source = "variable \"a\" {\n  deprecated = \"Old.\"\n  default    = 1\n}\nlocals {\n  a=1\n}\n"
	repairs, err := Repairs(analyseFiles(t, "main.tf", source).Check(on("1.9.1")), false)
	testtools.Must(t, err)
	if got, want := string(repairs[0].After), strings.Replace(source, "  deprecated = \"Old.\"\n", "", 1); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOneBadFileHidesNoOtherRepair(t *testing.T) {
	const source = "locals {\n  a = convert(1, string)\n}\n"
	findings := analyseFiles(t, "changed.tf", source, "gone.tf", source, "sound.tf", source).Check(on("1.9.1"))
	testtools.Must(t, os.WriteFile(findings[0].Place.File, []byte("# other text\n"), 0o644))
	testtools.Must(t, os.Remove(findings[1].Place.File))
	repairs, err := Repairs(findings, false)
	if len(repairs) != 1 || filepath.Base(repairs[0].Path) != "sound.tf" {
		t.Errorf("got %+v, want a repair of sound.tf", repairs)
	}
	if text := fmt.Sprint(err); !strings.Contains(text, "changed.tf: it changed") || !strings.Contains(text, "gone.tf") {
		t.Errorf("the error does not name both files: %s", text)
	}
}

func TestALinkedFileIsRepairedOnce(t *testing.T) {
	findings := analyseFiles(t, "main.tf", "locals {\n  a = convert(1, string)\n  b = convert(1, number)\n}\n").Check(on("1.9.1"))
	link := filepath.Join(t.TempDir(), "link.tf")
	if os.Symlink(findings[1].Place.File, link) != nil {
		testtools.Skip(t, "the tests that need symbolic links")
	}
	findings[1].Place.File = link
	repairs, err := Repairs(findings, false)
	testtools.Must(t, err)
	if len(repairs) != 1 || strings.Contains(string(repairs[0].After), "convert") {
		t.Errorf("got %+v, want one repair that makes both fixes", repairs)
	}
}
