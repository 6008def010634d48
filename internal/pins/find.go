// Package pins finds the pin that is in force in a directory, and works out edits to it.
package pins

import (
	"bytes"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
	"tofuw/resolve"
)

// VersionFile is the file that tofuw pin writes.
const VersionFile = ".opentofu-version"

const (
	maxPinFile      = 1 << 20
	terragruntCache = ".terragrunt-cache"
)

// pinFiles is what each directory is searched for, in order. A reader returns the zero pin if the file has none.
var pinFiles = []struct {
	name string
	read func(text []byte, path string) (resolve.Pin, error)
}{
	{VersionFile, readVersionFile},
	{".tool-versions", readToolVersions},
	{"terragrunt.hcl", readTerragrunt},
	{"terragrunt.hcl.json", readTerragrunt},
	{"root.hcl", readTerragrunt},
	{"root.hcl.json", readTerragrunt},
}

// Finder looks for pins. It searches a directory that has none only once, however many roots lie below it.
type Finder struct {
	// Program is the name that tofuw was started under.
	Program string
	Getenv  func(string) string
	barren  map[string]bool
}

// Found is what a directory's surroundings say about its release.
type Found struct {
	// Pin is the pin in force, or the zero pin.
	Pin resolve.Pin
	// Narrowing is Terragrunt's terraform_version_constraint.
	Narrowing resolve.Pin
	// Losers is the other pins in Pin's directory that disagree with it.
	Losers []resolve.Pin
	// Unfollowed is what might have been a pin or a constraint, and could not be worked out.
	Unfollowed []Remark
	// Unit is the Terragrunt unit that the directory is, or is a working copy of.
	Unit string
}

// Remark is a sentence about a place, and the step that mends it.
type Remark struct {
	Place     finding.Place
	Text, Fix string
}

// Find looks at the environment, the program's name, and the files at and above dir.
func (f *Finder) Find(dir string) (Found, error) {
	pin, err := f.find(dir, f.Program, f.Getenv)
	return Found{Pin: pin}, err
}

func (f *Finder) find(dir, program string, getenv func(string) string) (resolve.Pin, error) {
	for _, variable := range []string{"TOFUW_VERSION", "TOFUENV_TOFU_VERSION"} {
		if text := getenv(variable); strings.TrimSpace(text) != "" {
			return resolve.ParsePin(text, variable)
		}
	}
	name := strings.TrimSuffix(filepath.Base(program), ".exe")
	if suffix, found := strings.CutPrefix(name, "tofu"); found {
		if text := strings.TrimLeft(suffix, "-_v"); strings.HasPrefix(text, "1.") {
			return resolve.ParsePin(text, "the program name "+name)
		}
	}
	for dir := range usersDirs(dir) {
		if f.barren[dir] {
			continue
		}
		if pin, err := pinIn(dir); err != nil || !pin.IsZero() {
			return pin, err
		}
		if f.barren == nil {
			f.barren = map[string]bool{}
		}
		f.barren[dir] = true
	}
	return resolve.Pin{}, nil
}

func pinIn(dir string) (resolve.Pin, error) {
	for _, file := range pinFiles {
		path := filepath.Join(dir, file.name)
		text, err := readText(path)
		if err != nil {
			// The other files belong to other tools, and may well say nothing about OpenTofu.
			if file.name == VersionFile && exists(path) {
				return resolve.Pin{}, fmt.Errorf("cannot %w\nMake it a readable text file, or delete it", err)
			}
			continue
		}
		if pin, err := file.read(text, path); err != nil || !pin.IsZero() {
			return pin, err
		}
	}
	return resolve.Pin{}, nil
}

// Nearest returns the path of the nearest file of that name, at or above dir.
func Nearest(dir, name string) (string, bool) {
	for dir := range usersDirs(dir) {
		if path := filepath.Join(dir, name); exists(path) {
			return path, true
		}
	}
	return "", false
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// usersDirs yields dir and its parents, except those in Terragrunt's cache, which hold a module author's files.
func usersDirs(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		absolute := dir
		if !filepath.IsAbs(dir) {
			// Not os.Getwd, which may answer with $PWD: ".." leads to the physical parent.
			cwd, _ := syscall.Getwd()
			absolute = filepath.Join(cwd, dir)
		}
		for {
			if !strings.Contains(filepath.ToSlash(absolute)+"/", "/"+terragruntCache+"/") && !yield(dir) {
				return
			}
			parent := filepath.Dir(absolute)
			if parent == absolute {
				return
			}
			absolute, dir = parent, filepath.Join(dir, "..")
		}
	}
}

// HiddenByTerragrunt reports whether dir is a copy that Terragrunt made outside the unit's
// directory, where no search upward can find the user's pin file.
func HiddenByTerragrunt(dir string) bool {
	_, copied := Nearest(dir, ".terragrunt-source-version")
	return copied
}

func readText(path string) ([]byte, error) {
	data, err := safefile.Read(path, maxPinFile)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// statements yields the lines that hold more than a comment, with their places.
func statements(text []byte, path string) iter.Seq2[string, string] {
	return func(yield func(statement, place string) bool) {
		number := 0
		for line := range strings.Lines(strings.ReplaceAll(strings.ReplaceAll(string(text), "\r\n", "\n"), "\r", "\n")) {
			number++
			line, _, _ = strings.Cut(line, "#")
			if line = strings.TrimSpace(line); line != "" && !yield(line, placeOf(path, number)) {
				return
			}
		}
	}
}

func placeOf(path string, line int) string { return filepath.ToSlash(path) + ":" + strconv.Itoa(line) }

func readVersionFile(text []byte, path string) (pin resolve.Pin, err error) {
	for statement, place := range statements(text, path) {
		if !pin.IsZero() {
			return resolve.Pin{}, fmt.Errorf("%s: a second pin follows %s\nKeep one", place, pin.Text)
		}
		if pin, err = resolve.ParsePin(statement, place); err != nil {
			return resolve.Pin{}, err
		}
	}
	if pin.IsZero() {
		return resolve.Pin{}, fmt.Errorf("%s: the file holds no pin\nWrite a version in it, or delete it", placeOf(path, 1))
	}
	return pin, nil
}

// WritePin makes dir's pin file name v. Comments in an existing file stay.
func WritePin(dir string, v release.Version) (path string, err error) {
	path = filepath.Join(dir, VersionFile)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return path, safefile.Write(path, []byte(v.String()+"\n"))
	}
	old, err := readText(path)
	if err != nil {
		return path, err
	}
	var text strings.Builder
	replacement := v.String()
	for line := range strings.Lines(string(old)) {
		statement, _, _ := strings.Cut(line, "#")
		if statement = strings.TrimSpace(statement); statement != "" {
			line, replacement = strings.Replace(line, statement, replacement, 1), ""
		}
		text.WriteString(line)
	}
	if replacement != "" {
		replacement += "\n"
	}
	return path, safefile.Rewrite(path, []byte(replacement+text.String()))
}

func readToolVersions(text []byte, path string) (resolve.Pin, error) {
	for statement, place := range statements(text, path) {
		switch fields := strings.Fields(statement); {
		case fields[0] != "opentofu":
		case len(fields) == 1:
			return resolve.Pin{}, fmt.Errorf("%s: opentofu has no version\nWrite one after it", place)
		case fields[1] == "system":
			return resolve.Pin{Text: fields[1], Place: place}, nil // Anything, so the tofu on PATH has its turn.
		default:
			return resolve.ParsePin(strings.TrimPrefix(fields[1], "prefix:"), place)
		}
	}
	return resolve.Pin{}, nil
}

func readTerragrunt(text []byte, path string) (resolve.Pin, error) {
	const setting = "terraform_version_constraint"
	if !bytes.Contains(text, []byte(setting)) {
		return resolve.Pin{}, nil
	}
	form := syntax.Native
	if strings.HasSuffix(path, ".json") {
		form = syntax.JSON
	}
	file := syntax.Parse(text, form)
	attribute := file.Body.Attributes[setting]
	if attribute == nil {
		return resolve.Pin{}, nil
	}
	constraint, literal := syntax.Text(attribute.Expr)
	if !literal || constraint == "" {
		return resolve.Pin{}, nil // Terragrunt evaluates it, and checks it, itself.
	}
	return resolve.ParseConstraintPin(constraint, placeOf(path, file.Span(attribute.NameRange).Line))
}
