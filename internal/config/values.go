package config

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/cmdline"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// values is what one file sets these names to, as patterns: local.x, var.x, local.x.key, and module.x.source and .version.
// Any of them may be a secret, so they are read when they are needed, and never remembered.
type values map[string]Pattern

// note adds a value and, for an object, the values of its keys.
// A value that is computed from a variable is followed by the variable's name, for messages.
func (v values) note(name string, expr hclsyntax.Expression) {
	const most, longestName = 100_000, 256
	if v == nil || expr == nil {
		return
	}
	v[name] = PatternOf(expr)
	if v[name] != computed {
		return
	}
	items := syntax.Items(expr)
	for _, item := range items {
		if key, ok := syntax.Text(item.KeyExpr); ok && len(v) < most && len(name)+len(key) < longestName {
			v.note(name+"."+key, item.ValueExpr)
		}
	}
	if len(items) == 0 {
		for _, reference := range syntax.References(expr) {
			if reference.Prefix(1) == "var" {
				v[name] = computed + Pattern(reference.Prefix(2))
			}
		}
	}
}

// declarationOf cuts a symbol down to what declares it: local.x for local.x.key.
func declarationOf(symbol string) string {
	kind, rest, _ := strings.Cut(symbol, ".")
	name, _, _ := strings.Cut(rest, ".")
	return kind + "." + name
}

// valuesIn parses a file a second time. One that has changed since has none.
func (l *Loader) valuesIn(file *File) values {
	found, parsed := l.values[file]
	if !parsed {
		e := &extractor{kind: file.Kind, scan: l.scan, values: values{}}
		if l.reread(file, e) == nil {
			found = e.values
		}
		l.values[file] = found
	}
	return found
}

// declaring lists the files that declare a local value, a variable or a module call, in the order in which they apply.
func (f *Folder) declaring(declaration string) []*File {
	if f.declarers == nil {
		f.declarers = map[string][]*File{}
		for _, file := range f.Files {
			for name := range file.declarations() {
				if kind, _, _ := strings.Cut(name.Text, "."); kind == "local" || kind == "var" || kind == "module" {
					f.declarers[name.Text] = append(f.declarers[name.Text], file)
				}
			}
		}
	}
	return f.declarers[declaration]
}

// valueIn returns what a folder's files give to a name. An override comes later, and replaces the whole value.
func (l *Loader) valueIn(folder *Folder, name string) Pattern {
	declaration, whole := declarationOf(name), name
	if !strings.HasPrefix(name, "module.") {
		whole = declaration
	}
	for _, file := range slices.Backward(folder.declaring(declaration)) {
		if found := l.valuesIn(file); found[whole] != "" || file.Kind != OverrideFile {
			return found[name]
		}
	}
	return ""
}

// spelled works out a call's source or version. If it cannot, obstacle says what stands in the way.
func (w *walk) spelled(parent *Module, call Call, argument string) (text, obstacle string) {
	name := "module." + call.Name + "." + argument
	pattern := w.valueIn(parent.Folder, name)
	if call.file.Kind == TestFile {
		pattern = w.valuesIn(call.file)[name]
	}
	var culprit string
	blamed := func(value Pattern) Pattern {
		if variable, isComputed := strings.CutPrefix(string(value), string(computed)); isComputed {
			culprit = variable
		}
		return value
	}
	pattern = blamed(pattern).filled(func(symbol string) Pattern {
		value, isVariable := Pattern(""), strings.HasPrefix(symbol, "var.")
		if !isVariable {
			value = w.valueIn(parent.Folder, symbol)
		} else if parent.Role == Root {
			value = w.variable(symbol)
		}
		if value == "" || isVariable && value == computed {
			value = computed + Pattern(declarationOf(symbol))
		}
		return blamed(value)
	})
	switch {
	case culprit != "":
		return "", "whose " + argument + " depends on " + culprit
	case strings.Contains(string(pattern), symbolEdge):
		return "", "whose " + argument + " is an expression that tofuw does not evaluate"
	}
	return string(pattern), ""
}

// workOut returns a call as the local values and the root's variables make it.
func (w *walk) workOut(parent *Module, call Call) (_ Call, obstacle string) {
	if call.Source == computed || call.Source == needsLocals {
		var source string
		source, obstacle = w.spelled(parent, call, "source")
		if obstacle != "" {
			return call, obstacle
		}
		call.Source = sourceID(source)
	}
	if call.Version == string(computed) {
		var version string
		version, obstacle = w.spelled(parent, call, "version")
		call.setVersion(version)
	}
	return call, obstacle
}

// sourceOf returns a function that reads a call's source from its file.
func (w *walk) sourceOf(parent *Module, call Call) func() Source {
	return func() Source {
		if text, _ := w.spelled(parent, call, "source"); sourceID(text) == call.Source {
			return ParseSource(text)
		}
		return Source{}
	}
}

// variable returns the value that an init of the root would give to a variable, or to one of its keys.
func (w *walk) variable(symbol string) Pattern {
	preview, declaration := w.request.Preview, declarationOf(symbol)
	if preview.Getenv == nil {
		return computed
	}
	name := strings.TrimPrefix(declaration, "var.")
	literal := func(text string) Pattern {
		if symbol != declaration {
			return computed
		}
		return Pattern(text)
	}
	// The last to be given wins: the flags come after terraform.tfvars and *.auto.tfvars, and those after the environment.
	given := slices.Concat(w.automaticVariableFiles(), preview.Flags)
	for _, flag := range slices.Backward(given) {
		if text, sets := strings.CutPrefix(flag.Value, name+"="); sets && flag.Name == "var" {
			return literal(text)
		}
		if flag.Name == "var-file" {
			if found := w.variablesIn(cmdline.Within(w.request.Dir, flag.Value)); found == nil || found[declaration] != "" {
				return found[symbol]
			}
		}
	}
	if text := preview.Getenv("TF_VAR_" + name); text != "" {
		return literal(text)
	}
	return w.valueIn(w.Root().Folder, symbol)
}

func (w *walk) automaticVariableFiles() (flags []cmdline.Flag) {
	for _, name := range cmdline.AutomaticAmong(w.list(w.request.Dir).names) {
		flags = append(flags, cmdline.Flag{Name: "var-file", Value: name})
	}
	return flags
}

// variablesIn reads a file of variables. It returns nil if it cannot.
func (w *walk) variablesIn(path string) values {
	found, parsed := w.variableFiles[path]
	if parsed {
		return found
	}
	if source, err := safefile.Read(path, syntax.MaxSize); err == nil {
		if file := syntax.Parse(source, syntax.FormOf(path)); file.Fault.Text == "" && len(file.Body.Blocks) == 0 {
			found = values{}
			for _, attribute := range syntax.Attributes(file.Body) {
				found.note("var."+attribute.Name, attribute.Expr)
			}
		}
	}
	if w.variableFiles == nil {
		w.variableFiles = map[string]values{}
	}
	w.variableFiles[path] = found
	return found
}
