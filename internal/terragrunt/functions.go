package terragrunt

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"tofuw/internal/safefile"
)

const (
	readConfig   = "read_terragrunt_config"
	templateFile = "templatefile"
)

var (
	// errFails is a call that fails for Terragrunt too, so try may fall back.
	errFails = errors.New("the call fails")
	// errUnknown is a call that tofuw cannot evaluate, though Terragrunt may.
	errUnknown = errors.New("the answer is not known")
)

// unsetError is a call of get_env that has no default. It fails here, but a real run has the variable.
type unsetError struct{ variable string }

func (e unsetError) Error() string { return "the variable " + e.variable + " is not set" }

// function returns what a call runs. Each is built on first use, so that a run without Terragrunt pays nothing.
func (c *config) function(call *hclsyntax.FunctionCallExpr) function.Function {
	if call.Name == readConfig {
		return c.readConfig(nil)
	}
	if pure, found := c.pureFunction(call.Name); found {
		return pure
	}
	if answer := c.surroundings(call.Name); answer != nil {
		return onStrings(0, func(args []string) (cty.Value, error) {
			text, err := answer(args)
			if errors.Is(err, errUnknown) {
				return unknown(c.obstacle(call.NameRange, "tofuw cannot evaluate this call of "+call.Name)), nil
			}
			return cty.StringVal(text), err
		})
	}
	switch call.Name {
	case "fileexists":
		return onStrings(1, func(args []string) (cty.Value, error) { return cty.BoolVal(c.exists(c.beside(args[0]))), nil })
	case templateFile:
		return onValues(2, func(args []cty.Value) (cty.Value, error) {
			template, blocked := c.template(args[0], args[1], call.NameRange)
			if blocked != nil {
				return unknown(blocked), nil
			}
			return template.evaluate(c.parse(template.file).Template, nil), nil
		})
	}
	return onValues(0, func([]cty.Value) (cty.Value, error) {
		return unknown(c.obstacle(call.NameRange, "tofuw does not run "+call.Name)), nil
	})
}

// surroundings returns the function of that name among those that ask about paths, files and the environment, or nil.
func (c *config) surroundings(name string) func(args []string) (string, error) {
	switch name {
	case "get_terragrunt_dir":
		return func([]string) (string, error) { return filepath.ToSlash(c.dir), nil }
	case "get_original_terragrunt_dir":
		return func([]string) (string, error) { return filepath.ToSlash(filepath.Dir(c.Abs(c.original))), nil }
	case "get_parent_terragrunt_dir":
		return c.includeDir
	case "path_relative_to_include":
		return c.relative(c.includeDir, false)
	case "path_relative_from_include":
		return c.relative(c.includeDir, true)
	case "get_repo_root":
		return c.repoRoot
	case "get_path_from_repo_root":
		return c.relative(c.repoRoot, false)
	case "get_path_to_repo_root":
		return c.relative(c.repoRoot, true)
	case "find_in_parent_folders":
		return c.findInParentFolders
	case "get_platform":
		return func([]string) (string, error) { return runtime.GOOS, nil }
	case "get_env":
		return c.getEnv
	case "file":
		return c.fileText
	case "read_tfvars_file":
		return c.tfvarsAsJSON
	case "abspath":
		return func(args []string) (string, error) {
			if len(args) != 1 || !filepath.IsAbs(args[0]) {
				return "", errUnknown // It depends on where Terragrunt was started.
			}
			return filepath.ToSlash(filepath.Clean(args[0])), nil
		}
	}
	return nil
}

// relative gives the way from the directory that other names to the unit, or back.
func (c *config) relative(other func([]string) (string, error), back bool) func([]string) (string, error) {
	return func(args []string) (string, error) {
		from, err := other(args)
		if err != nil {
			return "", err
		}
		to := c.dir
		if back {
			from, to = to, from
		}
		path, err := filepath.Rel(from, to)
		return filepath.ToSlash(path), err
	}
}

// includeDir is the directory of the included file. Where there are several, the argument names one.
func (c *config) includeDir(args []string) (string, error) {
	includes, i := c.included(), 0
	if len(includes) == 0 {
		return filepath.ToSlash(filepath.Dir(c.path)), nil
	}
	if len(includes) > 1 {
		i = slices.Index(includeNames(includes), cmp.Or(args...))
		if i < 0 {
			return "", errFails
		}
	}
	if includes[i].config == nil {
		return "", errUnknown
	}
	return includes[i].config.includeDir(nil)
}

func (c *config) repoRoot([]string) (string, error) {
	top, found := c.repositoryOf(c.dir)
	if !found {
		return "", errFails
	}
	return filepath.ToSlash(top), nil
}

func (c *config) findInParentFolders(args []string) (string, error) {
	names := UnitFiles
	if len(args) > 0 && args[0] != "" {
		names = args[:1]
	}
	switch path, found := c.nearest(filepath.Dir(c.dir), names...); {
	case found:
		return filepath.ToSlash(path), nil
	case len(args) == 2:
		return args[1], nil
	}
	return "", errFails
}

func (c *config) getEnv(args []string) (string, error) {
	switch {
	case len(args) > 0 && c.Getenv(args[0]) != "":
		return c.Getenv(args[0]), nil
	case len(args) == 2:
		return args[1], nil
	case len(args) == 1:
		return "", unsetError{args[0]}
	}
	return "", errFails
}

// beside resolves a path as file does: from the file that holds the call, even an included one.
func (c *config) beside(path string) string { return within(filepath.Dir(c.path), path) }

func (c *config) fileText(args []string) (string, error) {
	if len(args) != 1 {
		return "", errFails
	}
	f := c.read(c.beside(args[0]))
	if f.err != nil && !errors.Is(f.err, fs.ErrNotExist) {
		return "", errUnknown
	}
	return string(f.text), f.err
}

// template opens a file as templatefile does, with its variables bound.
func (c *config) template(path, variables cty.Value, at hcl.Range) (*config, *Obstacle) {
	name, blocked := c.asText(path, "the template's path", at)
	if blocked != nil {
		return nil, blocked
	}
	f := c.read(c.beside(name))
	if f.asTemplate == nil {
		f.asTemplate = &file{path: f.path, text: f.text, err: f.err, isTemplate: true}
	}
	template := &config{
		Reader: c.Reader, file: f.asTemplate, path: c.path, dir: c.dir,
		original: c.original, includes: c.included(), listed: true,
	}
	template.bound, blocked = c.attributes(variables, at)
	if blocked != nil {
		return nil, blocked
	}
	return template, template.fault()
}

// attributes takes an object or a map apart. Null has none.
func (c *config) attributes(value cty.Value, at hcl.Range) (map[string]cty.Value, *Obstacle) {
	plain, marks := value.Unmark()
	switch {
	case !plain.IsKnown():
		return nil, c.cause(value, at)
	case plain.IsNull():
		return nil, nil
	case !plain.Type().IsObjectType() && !plain.Type().IsMapType():
		return nil, c.obstacle(at, "an object is expected")
	}
	attributes := plain.AsValueMap()
	for name, attribute := range attributes {
		if !attribute.IsWhollyKnown() {
			attributes[name] = attribute.WithMarks(marks)
		}
	}
	return attributes, nil
}

func (c *config) tfvarsAsJSON(args []string) (string, error) {
	if len(args) != 1 || !c.exists(within(c.dir, args[0])) {
		return "", errFails
	}
	tfvars := c.other(within(c.dir, args[0]), c.dir)
	if tfvars.fault() != nil {
		return "", errUnknown
	}
	if tfvars.file.isJSON() {
		return string(tfvars.file.text), nil
	}
	encoded, err := stdlib.JSONEncode(tfvars.objectOf(tfvars.body().Attributes).value(nil))
	if err != nil || !encoded.IsKnown() || encoded.IsMarked() {
		return "", errUnknown
	}
	return encoded.AsString(), nil
}

func (c *config) readConfig(wanted route) function.Function {
	return onValues(1, func(args []cty.Value) (cty.Value, error) {
		name, marks := args[0].Unmark()
		if !name.IsKnown() {
			return cty.DynamicVal.WithMarks(marks), nil
		}
		if name.IsNull() || name.Type() != cty.String {
			return cty.NilVal, errFails
		}
		path := within(c.dir, name.AsString())
		if safefile.IsDir(c.origin(path)) {
			path, _ = c.firstIn(path, UnitFiles...)
		}
		switch {
		case c.exists(path):
			return c.other(path, filepath.Dir(path)).asObject().value(wanted), nil
		case len(args) == 2:
			return args[1], nil
		}
		return cty.NilVal, errFails
	})
}

// onValues makes a function of at least so many arguments, which it takes as they come.
func onValues(least int, run func(args []cty.Value) (cty.Value, error)) function.Function {
	return variadic(least, function.Parameter{
		Type: cty.DynamicPseudoType, AllowNull: true, AllowUnknown: true, AllowDynamicType: true, AllowMarked: true,
	}, run)
}

// onStrings makes a function of at least so many strings. It is not run if one of them is unknown.
func onStrings(least int, run func(args []string) (cty.Value, error)) function.Function {
	return variadic(least, function.Parameter{Type: cty.String}, func(args []cty.Value) (cty.Value, error) {
		texts := make([]string, len(args))
		for i, arg := range args {
			texts[i] = arg.AsString()
		}
		return run(texts)
	})
}

func variadic(least int, each function.Parameter, run func(args []cty.Value) (cty.Value, error)) function.Function {
	return function.New(&function.Spec{
		Params: slices.Repeat([]function.Parameter{each}, least), VarParam: &each,
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return run(args) },
	})
}
