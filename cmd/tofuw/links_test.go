package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

// prose is a Markdown file without its examples.
func prose(t *testing.T, path string) string {
	t.Helper()
	return regexp.MustCompile("(?s)```.*?```").ReplaceAllString(testtools.Read(t, path), "")
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	docs, _ := filepath.Glob(filepath.Join(testtools.Top(), "docs", "*.md"))
	readme := filepath.Join(testtools.Top(), "README.md")
	contents := filepath.Join(testtools.Top(), "docs", "README.md")
	for _, page := range docs {
		if page != contents && !strings.Contains(prose(t, contents), "]("+filepath.Base(page)+")") {
			t.Errorf("docs/README.md does not list %s", filepath.Base(page))
		}
	}
	relativeLink := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`)
	for _, page := range append(docs, readme, filepath.Join(testtools.Top(), "CHANGELOG.md")) {
		for _, link := range relativeLink.FindAllStringSubmatch(prose(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(prose(t, target)), anchor) {
				t.Errorf("%s has a dead link: %s", filepath.Base(page), link[0][1:])
			}
		}
	}
}
