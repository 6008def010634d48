package sandbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// Only Terragrunt knows which files a unit reads, and which of their hooks a plan runs. So in the copy that it is given,
// whatever would run a command or name a path to write calls a stand-in, which can then stop it and say why.

// Tripwire is the name of that stand-in.
// Its arguments are an Alarm, the place in hex, and for some alarms a JSON list of paths.
const Tripwire = "tofuw-tripwire"

// Alarm is what Terragrunt was about to do.
type Alarm string

// The alarms.
const (
	Runs   Alarm = "runs"
	Writes Alarm = "writes"
	// Opens is for another configuration, and Nests for a nested stack. Their files must be among those that were disarmed.
	Opens Alarm = "opens"
	Nests Alarm = "nests"
)

var hookTypes = []string{"before_hook", "after_hook", "error_hook"}

const runCommand, noShortCut = "run_cmd", "disable_dependency_optimization"

// Disarm returns what Terragrunt is to read in place of a file, or nil if the file is harmless. name is for messages.
// Terragrunt can be pointed at a file of any name,
// so what counts is whether a word would be code in a configuration or a template.
func Disarm(path, name string) []byte {
	extension := filepath.Ext(path)
	if extension == ".tf" || extension == ".tofu" {
		return nil
	}
	text, _ := safefile.Read(path, syntax.MaxSize)
	mentions := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	isConfiguration := extension == ".hcl" || strings.HasSuffix(path, ".hcl.json")
	if !isConfiguration && !mentions(runCommand) && !slices.ContainsFunc(hookTypes, mentions) || mentions(Tripwire) {
		return nil
	}
	d := disarming{text: text, name: name}
	if extension == ".json" {
		return d.json(isConfiguration)
	}
	file, faults := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
	tokens, _ := hclsyntax.LexTemplate(text, "", hcl.InitialPos)
	if !faults.HasErrors() {
		d.body(file.Body.(*hclsyntax.Body))
		asConfiguration, _ := hclsyntax.LexConfig(text, "", hcl.InitialPos)
		tokens = append(tokens, asConfiguration...)
	}
	d.calls(tokens)
	return d.result()
}

type disarming struct {
	text       []byte
	name       string
	insertions []insertion
}

type insertion struct {
	offset int
	text   string
}

func (d *disarming) insert(at hcl.Pos, text string) {
	d.insertions = append(d.insertions, insertion{at.Byte, text})
}

func (d *disarming) result() (text []byte) {
	if len(d.insertions) == 0 {
		return nil
	}
	slices.SortStableFunc(d.insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	done := 0
	for _, in := range slices.Compact(d.insertions) { // A call in a string is found by both lexers.
		text = append(append(text, d.text[done:in.offset]...), in.text...)
		done = in.offset
	}
	return append(text, d.text[done:]...)
}

// trip spells the words of a call to the tripwire. In hex, the place needs no quoting.
func (d *disarming) trip(alarm Alarm, what string, line int) string {
	return fmt.Sprintf(`"%s", "%s", "%x"`, Tripwire, alarm, fmt.Sprintf("%s (%s:%d)", what, d.name, line))
}

func (d *disarming) calls(tokens hclsyntax.Tokens) {
	for i, token := range tokens {
		if token.Type != hclsyntax.TokenIdent || string(token.Bytes) != runCommand {
			continue
		}
		next := i + 1
		for tokens[next].Type == hclsyntax.TokenNewline || tokens[next].Type == hclsyntax.TokenComment {
			next++
		}
		if tokens[next].Type == hclsyntax.TokenOParen {
			d.insert(tokens[next].Range.End, d.trip(Runs, runCommand, token.Range.Start.Line)+", ")
		}
	}
}

func (d *disarming) body(body *hclsyntax.Body) {
	_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
		call, isCall := node.(*hclsyntax.FunctionCallExpr)
		if isCall && call.Name == "read_terragrunt_config" && len(call.Args) > 0 {
			d.watch(Opens, call.Name, &hclsyntax.Attribute{Expr: call.Args[0], NameRange: call.NameRange})
		}
		return nil
	})
	for _, name := range []string{"generate", "remote_state"} {
		d.watch(Writes, "generate", body.Attributes[name])
	}
	for _, block := range body.Blocks {
		switch attributes := block.Body.Attributes; block.Type {
		case "generate":
			d.watch(Writes, "generate", attributes["path"])
		case "stack":
			d.watch(Nests, "stack", attributes["source"])
		case "include":
			d.watch(Opens, "include", attributes["path"])
		case "dependency":
			d.watch(Opens, "dependency", attributes["config_path"])
		case "dependencies":
			d.watch(Opens, "dependencies", attributes["paths"])
		case "remote_state":
			d.watch(Writes, "generate", attributes["generate"])
			// Terragrunt's short cut to a dependency's outputs does not show which unit they belong to.
			// These backends need that to be known.
			kind, _ := syntax.Text(syntax.Argument(block, "backend"))
			if (kind == "local" || CreatesState(kind)) && attributes[noShortCut] == nil {
				d.insert(block.OpenBraceRange.End, "\n"+noShortCut+" = true\n")
				d.insert(block.CloseBraceRange.Start, "\n")
			}
		case "terraform":
			for _, hook := range block.Body.Blocks {
				if execute := hook.Body.Attributes["execute"]; execute != nil {
					d.insert(execute.Expr.Range().Start, "concat(["+d.trip(Runs, hook.Type, hook.TypeRange.Start.Line)+"], ")
					d.insert(execute.Expr.Range().End, ")")
				}
			}
		}
	}
}

// watch rewrites an argument so that it passes its paths to the tripwire whenever it is evaluated.
// The argument may be a path, a list of paths, or generate blocks in any shape.
func (d *disarming) watch(alarm Alarm, what string, argument *hclsyntax.Attribute) {
	if argument == nil || staysInside(alarm, argument.Expr) {
		return
	}
	const paths = `jsonencode(try([v.path], [v.generate.path], [for g in v : g.path], ` +
		`[tostring(v)], [for p in concat(v) : tostring(p)], []))`
	d.insert(argument.Expr.Range().Start, "[for v in [")
	d.insert(argument.Expr.Range().End,
		"\n] : v if run_cmd(\"--terragrunt-quiet\", "+d.trip(alarm, what, argument.NameRange.Start.Line)+", "+paths+`) == ""][0]`)
}

// staysInside reports whether a path surely stays in the copy, so that it needs no tripwire, which costs a process.
func staysInside(alarm Alarm, path hclsyntax.Expression) bool {
	text, plain := syntax.Text(path)
	call, isCall := path.(*hclsyntax.FunctionCallExpr)
	if alarm == Opens {
		return plain && !filepath.IsAbs(text) || isCall && call.Name == "find_in_parent_folders"
	}
	return alarm == Writes && plain && filepath.IsLocal(text)
}

// IsInert reports whether Terragrunt may safely read a file outside the copy.
// It may if the file runs no command, and does not depend on its own location.
func IsInert(path string) bool {
	text, _ := safefile.Read(path, syntax.MaxSize)
	return !safefile.IsDir(path) && Disarm(path, path) == nil && !bytes.Contains(text, []byte("path_relative_"))
}

// json replaces the whole file, since a call cannot be put into JSON's strings as it stands.
func (d *disarming) json(isConfiguration bool) []byte {
	var file struct {
		Generate    map[string]struct{ Path string }
		RemoteState struct{ Generate struct{ Path string } } `json:"remote_state"`
	}
	leaves := func(path string) bool { return path != "" && (!filepath.IsLocal(path) || strings.Contains(path, "{")) }
	escapes := json.Unmarshal(d.text, &file) != nil || leaves(file.RemoteState.Generate.Path)
	for _, generated := range file.Generate {
		escapes = escapes || leaves(generated.Path)
	}
	for _, word := range append([]string{runCommand, "generate"}, hookTypes...) {
		before, _, found := bytes.Cut(d.text, []byte(word))
		mayWriteOutside := word == "generate" && isConfiguration && escapes
		mayRun := word == runCommand || word != "generate" && found && bytes.Contains(d.text, []byte(`"execute"`))
		if found && (mayRun || mayWriteOutside) {
			return fmt.Appendf(nil, `{"locals": {"refused": %q}}`,
				"${run_cmd("+d.trip(Runs, word, 1+bytes.Count(before, []byte("\n")))+")}")
		}
	}
	return nil
}

// CreatesState reports whether a backend writes an empty state when it opens a workspace that has none.
// These list the default workspace whether it has state or not, so no command can ask about that one without creating it.
func CreatesState(backend string) bool {
	return backend == "gcs" || backend == "azurerm" || backend == "kubernetes"
}
