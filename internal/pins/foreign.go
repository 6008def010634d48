package pins

import (
	"slices"
	"strings"

	"tofuw/internal/finding"
)

// foreignFiles has, for each tool whose pins tofuw does not follow, the files in which it keeps them.
var foreignFiles = [...]struct{ tool, patterns string }{
	{"aqua", "aqua.yaml aqua.yml .aqua.yaml .aqua.yml aqua/*.y*ml .aqua/*.y*ml aqua/imports/*.y*ml .aqua/imports/*.y*ml"},
	{"Devbox", "devbox.json"},
	{"proto", ".prototools"},
	{"pkgx", "pkgx.yaml pkgx.yml .pkgx.yaml .pkgx.yml"},
	{"Flox", ".flox/env/manifest.toml"},
}

// Foreign names the nearest pin of another tool, such as aqua, unless a pin that tofuw follows is as near.
func (f *Finder) Foreign(dir string, stacked Stacked) (remarks []Remark) {
	f.declared(dir, stacked, func(d *directory, start string) Declaration {
		if here := f.pinsIn(d, start); here.err != nil || !here.pin.IsZero() {
			return Declaration{File: d.path}
		}
		remarks = f.foreignIn(d)
		if remarks != nil {
			return Declaration{File: d.path}
		}
		return Declaration{}
	})
	return remarks
}

// foreignIn names the first such pin in one directory.
func (f *Finder) foreignIn(d *directory) []Remark {
	if d.lacksForeignPin {
		return nil
	}
	for _, kind := range foreignFiles {
		for pattern := range strings.FieldsSeq(kind.patterns) {
			for _, path := range d.below().glob(pattern) {
				if place, isNamed := f.mentionOfOpenTofu(path); isNamed {
					return []Remark{{
						Place: place,
						Text:  "tofuw does not follow " + kind.tool + "'s pin of OpenTofu",
						Fix:   "Run tofuw pin with the same version",
					}}
				}
			}
		}
	}
	d.lacksForeignPin = true
	return nil
}

// mentionOfOpenTofu finds the first line of a file that has the tool's name as a word, outside a comment.
func (f *Finder) mentionOfOpenTofu(path string) (finding.Place, bool) {
	d, err := f.read(path)
	if err != nil {
		return finding.Place{}, false
	}
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\"'=:@,.[]{}^~", r) }
	for statement := range d.statements() {
		if slices.ContainsFunc(strings.FieldsFunc(d.at(statement), isSeparator), namesOpenTofu) {
			return d.place(statement.start), true
		}
	}
	return finding.Place{}, false
}
