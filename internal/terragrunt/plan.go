package terragrunt

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tofuw/internal/safefile"
)

// What a stack writes into each directory that it generates, beside the template's files.
const (
	valuesName       = "values"
	valuesFile       = "terragrunt.values.hcl"
	unitAutoinclude  = "terragrunt.autoinclude.hcl"
	stackAutoinclude = "terragrunt.autoinclude.stack.hcl"
)

// plan is what a stack will put in one directory.
type plan struct {
	// template is the absolute directory that is copied.
	template  string
	isFetched bool
	// values is null if the stack gives none.
	values cty.Value
	// autoinclude has no body if the stack adds nothing.
	autoinclude layer
}

// origin returns where the file that will be at path lies now: in a template, or at path itself.
// What an earlier generation has left under .terragrunt-stack does not count.
func (r *Reader) origin(path string) string {
	if len(r.planned) == 0 {
		return path
	}
	missing := path
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if p := r.planned[dir]; p != nil {
			copied := filepath.Join(p.template, path[len(dir):])
			if r.isOnDisk(copied) {
				return copied
			}
			if missing == path && isGenerated(dir) {
				missing = copied
			}
		}
	}
	return missing
}

func isGenerated(dir string) bool {
	_, found := outermostStack(dir)
	return found
}

// outermostStack returns the directory above the first .terragrunt-stack in an absolute path.
func outermostStack(path string) (string, bool) {
	const separator = string(filepath.Separator)
	above, _, found := strings.Cut(path+separator, separator+stackDir+separator)
	return filepath.Clean(above + separator), found
}

// copiedAround lists the directories whose files will lie at or above dir, short of the files that are in top already.
func (r *Reader) copiedAround(dir, top string) (dirs []string, isFetched bool) {
	for ; ; dir = filepath.Dir(dir) {
		if origin := r.origin(dir); origin != dir && safefile.IsDir(origin) {
			dirs = append(dirs, origin)
		}
		if p := r.planned[dir]; p != nil {
			isFetched = isFetched || p.isFetched
		}
		if len(dir) <= len(top) {
			return dirs, isFetched
		}
		if !isGenerated(dir) && safefile.IsDir(dir) {
			dirs = append(dirs, dir)
		}
	}
}

// values is the variable of that name. Where no stack gives any, there is no such variable.
func (c *config) values(routes []route) (cty.Value, bool) {
	if p := c.planned[c.dir]; p != nil && !p.values.IsNull() {
		return p.values, true
	}
	path := filepath.Join(c.dir, valuesFile)
	if !c.exists(path) {
		return cty.NilVal, false
	}
	given := c.other(path, c.dir)
	if fault := given.fault(); fault != nil {
		return unknown(fault), true
	}
	return given.objectOf(given.body().Attributes).value(routes...), true
}

// autoinclude is what a stack merges over the file, which it leaves beside it under that name.
func (c *config) autoinclude(name string) (layer, bool) {
	if p := c.planned[c.dir]; p != nil && p.autoinclude.body != nil {
		return p.autoinclude, true
	}
	if path := filepath.Join(c.dir, name); c.exists(path) {
		return c.other(path, c.dir).asLayer(), true
	}
	return layer{}, false
}

// needsValues reports whether the file cannot be used until a stack gives it values.
func (c *config) needsValues() bool {
	if !c.file.mentions(valuesName) || c.fault() != nil || c.exists(filepath.Join(c.dir, valuesFile)) {
		return false
	}
	var uses, tried []hcl.Range // A use inside try or can does not fail without values.
	_ = hclsyntax.VisitAll(c.body(), func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			if node.Name == "try" || node.Name == "can" {
				tried = append(tried, node.Range())
			}
		case *hclsyntax.ConditionalExpr:
			tried = append(tried, node.TrueResult.Range(), node.FalseResult.Range())
		case *hclsyntax.Attribute:
			for _, reference := range node.Expr.Variables() {
				if reference.RootName() == valuesName {
					uses = append(uses, reference.SourceRange())
				}
			}
		}
		return nil
	})
	return slices.ContainsFunc(uses, func(use hcl.Range) bool { return !slices.ContainsFunc(tried, use.Overlaps) })
}
