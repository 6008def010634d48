package config_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"tofuw/internal/config"
	"tofuw/internal/dev/conformance"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/syntax"
	"tofuw/preflight"
)

// agree checks that a file has the same facts in pieces as it has whole, and returns the number of pieces.
func agree(t *testing.T, source string, form syntax.Form) (pieces int) {
	t.Helper()
	for _, kind := range []config.Kind{config.ModuleFile, config.OverrideFile} {
		whole := config.Extract(syntax.Parse([]byte(source), form), kind, preflight.Scan)
		cut := config.Read([]byte(source), form, kind, preflight.Scan)
		if whole.Fault.Text != "" || !reflect.DeepEqual(whole, cut) {
			t.Fatalf("%s\n whole: %+v\npieces: %+v", source, whole, cut)
		}
	}
	for range syntax.Pieces([]byte(source), form) {
		pieces++
	}
	return pieces
}

// TestPiecesGiveTheFactsOfTheWhole strings the conformance cases together at random, with comments and long
// locals blocks between them.
func TestPiecesGiveTheFactsOfTheWhole(t *testing.T) {
	cases, err := conformance.Cases()
	testtools.Must(t, err)
	files := map[syntax.Form][]string{}
	for _, c := range cases {
		for _, file := range c.Files {
			for suffix, form := range map[string]syntax.Form{".tf": syntax.Native, ".tofu": syntax.Native, ".tf.json": syntax.JSON} {
				if strings.HasSuffix(file.Name, suffix) && syntax.Parse(file.Data, form).Fault.Text == "" {
					agree(t, string(file.Data), form)
					files[form] = append(files[form], string(file.Data))
				}
			}
		}
	}

	random := rand.New(rand.NewPCG(15, 15))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	const rounds, parts = 100, 12
	pieces := 0
	for range rounds {
		native, objects := pick("", "\ufeff"), []string{}
		for range parts {
			locals, values := "locals { # {\n", map[string]any{}
			for i := range random.IntN(80) {
				value := pick("true", "[]", "convert(1, string)",
					`templatefile("${path.module}/t", {})`, "<<E\n}\n${core::upper(\"é\")}\nE", "[\n1,\n]")
				locals += fmt.Sprintf("%s  v%d = %s\n", pick("", "", "\n", "  # tofuw:ignore inner\n"), i, value)
				values[fmt.Sprint("v", i)] = pick("${"+value+"\n}", "text")
			}
			native += pick("", "\n", "# tofuw:ignore a, b\n\n// more\n", "/* \n} */\n") +
				pick(pick(files[syntax.Native]...), locals+"}"+pick("\n", " # tofuw:ignore c\n"))
			object, err := json.MarshalIndent(map[string]any{"locals": values}, "", " ")
			testtools.Must(t, err)
			if text := pick(string(object), pick(files[syntax.JSON]...)); text[0] == '{' {
				objects = append(objects, text)
			}
		}
		lineEnd := pick("\n", "\r\n")
		pieces += agree(t, strings.ReplaceAll(native, "\n", lineEnd), syntax.Native)
		pieces += agree(t, strings.ReplaceAll("["+strings.Join(objects, ",\n")+"]", "\n", lineEnd), syntax.JSON)
	}
	if pieces < 5*rounds {
		t.Errorf("the files came in only %d pieces, which shows little", pieces)
	}
}

func TestDirectivesCoverWhatFollowsThem(t *testing.T) {
	long := strings.Repeat("1,", 500)
	for source, want := range map[string]string{
		"# tofuw:ignore a\nlocals {\n  x = [" + long + "]\n  # tofuw:ignore a b\n  y = [\n  ]\n  z = 1\n}\nc {}\n": "a:1-8 b:4-6",
		`{"locals": {"x": [` + long + "1],\n" + `"//": "tofuw:ignore a",` + "\n" + `"y": [` + "\n]}}":              "a:2-4",
		`{"//": "tofuw:ignore a", "locals": {"b": "c", "//": "tofuw:ignore b"}}`:                                   "a:1-1 b:1-1",
	} {
		form := map[bool]syntax.Form{true: syntax.JSON, false: syntax.Native}[source[0] == '{']
		file := config.File{Facts: config.Read([]byte(source), form, config.ModuleFile, preflight.Scan)}
		var got []string
		for _, rule := range []string{"a", "b", "c"} {
			var lines []int
			for line := range 12 {
				if file.Ignored(rule, line) {
					lines = append(lines, line)
				}
			}
			if len(lines) > 0 {
				got = append(got, fmt.Sprintf("%s:%d-%d", rule, lines[0], lines[0]+len(lines)-1))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%.40q: got %v, want %s", source, got, want)
		}
	}
}
