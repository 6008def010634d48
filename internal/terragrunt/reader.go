// Package terragrunt reads Terragrunt's configuration, as far as it bears on the release and on which files run.
// It runs nothing.
package terragrunt

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

var (
	// UnitFiles are the names that make a directory a unit. Terragrunt takes the first that is there.
	UnitFiles = []string{"terragrunt.hcl.json", "terragrunt.hcl"}
	// RootFiles are the usual names of the file that all units include.
	RootFiles = []string{"root.hcl", "root.hcl.json"}
)

const maxFileSize = 1 << 20

// Reader reads each file once, however many units include it. It is not safe for concurrent use.
type Reader struct {
	Getenv func(string) string
	// RemoteTemplate returns the directory of a stack's remote template, or else why there is none. It may be nil.
	RemoteTemplate func(source string) (dir, unseen string)

	cwd   string
	files map[string]*file
	found map[string]bool
	// repositories has the top of each directory's git checkout.
	repositories map[string]string
	// planned has the directories that stacks generate. Their files are read from the templates, whatever is on the disk.
	planned map[string]*plan
	budget
	// latest is the last obstacle met. It is named where a function such as try has dropped the cause of an unknown value.
	latest *Obstacle
	// consulted is the files that the present question has read as configuration, beside the unit's own.
	consulted []string
}

// Obstacle is why a setting cannot be worked out. It never quotes a computed value, which may be a secret.
type Obstacle struct {
	Place finding.Place
	Why   string
	// NeedsVariable is set if an environment variable that is not set is the cause.
	NeedsVariable bool
}

func (o *Obstacle) String() string { return o.Why + " (" + o.Place.String() + ")" }

// file is a file's bytes, and its syntax once that has been asked for.
type file struct {
	// path is where it lies on the disk, which for a stack's unit is in the template.
	path   string
	text   []byte
	err    error
	syntax *syntax.File
	// isIncluded is set once another file has included it.
	isIncluded bool
	// isTemplate is set for a file that templatefile reads.
	isTemplate bool
	// asTemplate is the same bytes for templatefile.
	asTemplate *file
}

// Abs makes a path absolute. Unlike filepath.Abs it does not ask $PWD, since ".." leads to the physical parent.
func (r *Reader) Abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	if r.cwd == "" {
		r.cwd, _ = syscall.Getwd()
	}
	return filepath.Join(r.cwd, path)
}

// spell writes an absolute path as the caller wrote another: relative to the working directory, or not.
func (r *Reader) spell(path, like string) string {
	if filepath.IsAbs(like) {
		return path
	}
	if relative, err := filepath.Rel(r.Abs("."), path); err == nil {
		return relative
	}
	return path
}

func within(dir, path string) string { return filepath.Clean(cmdline.Within(dir, path)) }

// setting reads one of Terragrunt's variables, under today's name or the old one.
func (r *Reader) setting(name, old string) string { return cmp.Or(r.Getenv(name), r.Getenv(old)) }

// Configured returns the file that TG_CONFIG names for dir, if it is set and the file is there.
func (r *Reader) Configured(dir string) (string, bool) {
	name := r.setting("TG_CONFIG", "TERRAGRUNT_CONFIG")
	if name == "" {
		return "", false
	}
	path := within(dir, name)
	return path, r.exists(path)
}

// UnitFile returns the file that makes dir a unit.
func (r *Reader) UnitFile(dir string) (string, bool) {
	if path, found := r.Configured(dir); found {
		return path, true
	}
	return r.firstIn(dir, UnitFiles...)
}

func (r *Reader) firstIn(dir string, names ...string) (string, bool) {
	for _, name := range names {
		if path := filepath.Join(dir, name); r.exists(path) {
			return path, true
		}
	}
	return "", false
}

// nearest looks in dir and then in its parents.
func (r *Reader) nearest(dir string, names ...string) (string, bool) {
	for {
		path, found := r.firstIn(dir, names...)
		parent := filepath.Dir(dir)
		if found || parent == dir {
			return path, found
		}
		dir = parent
	}
}

// repositoryOf returns the top of the git checkout that holds dir.
func (r *Reader) repositoryOf(dir string) (string, bool) {
	top, known := r.repositories[dir]
	if !known {
		if r.repositories == nil {
			r.repositories = map[string]string{}
		}
		top = safefile.RepositoryTop(dir)
		r.repositories[dir] = top
	}
	return top, top != ""
}

// exists, like read, sees the files as they will be once the stacks are generated.
func (r *Reader) exists(path string) bool { return r.isOnDisk(r.origin(path)) }

func (r *Reader) isOnDisk(path string) bool {
	found, known := r.found[path]
	if !known {
		r.spend(costOfAFile)
		_, err := os.Stat(path)
		found = err == nil
		if r.found == nil {
			r.found = map[string]bool{}
		}
		r.found[path] = found
	}
	return found
}

func (r *Reader) read(path string) *file {
	path = r.origin(path)
	f := r.files[path]
	if f == nil {
		f = &file{path: path}
		f.text, f.err = safefile.Read(path, maxFileSize)
		if r.files == nil {
			r.files = map[string]*file{}
		}
		r.spend(costOfAFile + len(f.text))
		r.files[path] = f
	}
	return f
}

func (f *file) isJSON() bool { return !f.isTemplate && strings.HasSuffix(f.path, ".json") }

// parse returns the file's syntax, with every expression charged to the budget.
func (r *Reader) parse(f *file) *syntax.File {
	if f.syntax != nil {
		return f.syntax
	}
	form := syntax.Native
	if f.isJSON() {
		form = syntax.JSON
	} else if f.isTemplate {
		form = syntax.Template
	}
	f.syntax = syntax.Parse(bytes.TrimPrefix(f.text, []byte("\ufeff")), form)
	if f.isJSON() {
		reshapeJSON(f.syntax.Body)
	}
	switch {
	case f.syntax.Fault.Text != "":
	case form == syntax.Template:
		r.meter(f.syntax.Template)
	default:
		r.meter(f.syntax.Body)
	}
	return f.syntax
}

// reshapeJSON corrects what the parser, which knows OpenTofu's blocks, makes of Terragrunt's:
// include is a block, and the source is a template.
func reshapeJSON(body *hclsyntax.Body) {
	if attribute := body.Attributes["include"]; attribute != nil {
		delete(body.Attributes, "include")
		body.Blocks = append(body.Blocks, includeBlocks(attribute.Expr, nil, attribute.NameRange)...)
	}
	for _, block := range syntax.Blocks(body, "terraform") {
		if text, isText := syntax.Text(syntax.Argument(block, "source")); isText {
			if parsed := syntax.Parse([]byte(text), syntax.Template); parsed.Fault.Text == "" {
				block.Body.Attributes["source"].Expr = parsed.Template
			}
		}
	}
}

func includeBlocks(expr hclsyntax.Expression, labels []string, at hcl.Range) (blocks []*hclsyntax.Block) {
	if list, isList := expr.(*hclsyntax.TupleConsExpr); isList {
		for _, item := range list.Exprs {
			blocks = append(blocks, includeBlocks(item, labels, at)...)
		}
		return blocks
	}
	arguments := hclsyntax.Attributes{}
	for _, item := range syntax.Items(expr) {
		name, _ := syntax.Text(item.KeyExpr)
		arguments[name] = &hclsyntax.Attribute{Name: name, Expr: item.ValueExpr, NameRange: item.KeyExpr.Range()}
		if labels == nil {
			blocks = append(blocks, includeBlocks(item.ValueExpr, []string{name}, item.KeyExpr.Range())...)
		}
	}
	if arguments["path"] != nil {
		return []*hclsyntax.Block{
			{Type: "include", Labels: labels, Body: &hclsyntax.Body{Attributes: arguments}, TypeRange: at},
		}
	}
	return blocks
}

// whyUnread words a failed read without the path, which may be computed.
func whyUnread(err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "is missing"
	}
	return "cannot be read: " + errors.Unwrap(err).Error()
}
