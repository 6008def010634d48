package terragrunt

import (
	"bytes"
	"strings"
)

const constraintName = "terraform_version_constraint"

// Constraint returns the terraform_version_constraint of the file at path, or of a file that it includes.
func (r *Reader) Constraint(path string) Setting { return r.open(path).constraint() }

func (c *config) constraint() Setting { return c.seldomSet(constraintName) }

// seldomSet is merged for an argument that most units lack. It spares parsing those.
func (c *config) seldomSet(name string) Setting {
	if c.file.err == nil && c.plainlyLacks(name) {
		return Setting{}
	}
	return c.merged(name)
}

func (f *file) mentions(word string) bool { return bytes.Contains(f.text, []byte(word)) }

// plainlyLacks reports whether neither the file nor what it includes has the word, as far as that shows without parsing them.
// Most units have no constraint, and this runs before every command in them.
func (c *config) plainlyLacks(word string) bool {
	_, isAddedTo := c.autoinclude(unitAutoinclude)
	if isAddedTo || c.file.mentions(word) || c.file.isJSON() && c.file.mentions("include") {
		return false
	}
	paths, plain := includePaths(string(c.file.text))
	for _, expression := range paths {
		// Only that line is parsed, as a file of its own. A path that needs the rest of the file then counts as unknown.
		line := &config{
			Reader: c.Reader, path: c.path, dir: c.dir, original: c.original,
			listed: true, file: &file{path: c.file.path, text: []byte(expression)},
		}
		path := line.asLayer().setting("path")
		if path.Text == "" || strings.Contains(expression, "local") {
			return false
		}
		if included := c.read(within(c.dir, path.Text)); included.err != nil || included.mentions(word) {
			return false
		}
	}
	return plain
}

// includePaths returns the line that sets the path of each include block, if the blocks are laid out in the usual way.
func includePaths(text string) (lines []string, plain bool) {
	awaited := false
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimSpace(line)
		switch {
		case strings.Contains(line, "*/") && strings.Contains(line, "include"), awaited && strings.Contains(line, "/*"):
			return nil, false
		case startsWithName(line, "include") && !strings.HasPrefix(strings.TrimSpace(line[len("include"):]), "="):
			if awaited || !strings.HasSuffix(line, "{") {
				return nil, false
			}
			awaited = true
		case awaited && startsWithName(line, "path"):
			lines, awaited = append(lines, line+"\n"), false
		}
	}
	return lines, !awaited
}

func startsWithName(line, name string) bool {
	rest, found := strings.CutPrefix(line, name)
	return found && rest != "" && strings.IndexByte(" \t\"{=/", rest[0]) >= 0
}
