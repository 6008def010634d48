package main

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

// Users search the page for the words that they saw, so a reworded message has to be reworded there too.
func TestTroubleshootingQuotesMessagesThatExist(t *testing.T) {
	t.Parallel()
	page := testtools.Read(t, testtools.Top(), "docs", "troubleshooting.md")
	_, section, _ := strings.Cut(page, "\n## Messages from tofuw\n")
	section, _, _ = strings.Cut(section, "\n## ")
	quotes := regexp.MustCompile(`"([^"]+)"`).FindAllStringSubmatch(section, -1)
	if len(quotes) == 0 {
		t.Fatal("the page quotes none of tofuw's messages")
	}
	shipped := shippedStrings(t)
	for _, quote := range quotes {
		if !strings.Contains(shipped, quote[1]) {
			t.Errorf("no message says %s", quote[0])
		}
	}
}

// shippedStrings is every string literal that goes into tofuw, one to a line.
func shippedStrings(t *testing.T) string {
	t.Helper()
	var all strings.Builder
	err := filepath.WalkDir(testtools.Top(), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != testtools.Top() && (entry.Name() == "dev" || strings.HasPrefix(entry.Name(), ".")):
			return filepath.SkipDir
		case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
			all.WriteString(stringLiterals(testtools.Read(t, path)))
		}
		return nil
	})
	testtools.Must(t, err)
	return all.String()
}

func stringLiterals(source string) string {
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile("", -1, len(source)), []byte(source), nil, 0)
	var literals strings.Builder
	for {
		switch _, kind, literal := tokens.Scan(); kind {
		case token.EOF:
			return literals.String()
		case token.STRING:
			text, _ := strconv.Unquote(literal)
			literals.WriteString(text + "\n")
		}
	}
}
