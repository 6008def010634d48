// Package cmdline reads OpenTofu's command line, TF_CLI_ARGS included, without changing it.
package cmdline

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-shellwords"
)

// Command is one of OpenTofu's commands, with its subcommand: "plan", "state list".
type Command string

// The commands that tofuw treats specially.
const (
	Apply                Command = "apply"
	Destroy              Command = "destroy"
	Fmt                  Command = "fmt"
	ForceUnlock          Command = "force-unlock"
	Get                  Command = "get"
	Help                 Command = "help"
	Import               Command = "import"
	Init                 Command = "init"
	Logout               Command = "logout"
	Output               Command = "output"
	Plan                 Command = "plan"
	ProvidersLock        Command = "providers lock"
	Refresh              Command = "refresh"
	Show                 Command = "show"
	StateMove            Command = "state mv"
	StatePush            Command = "state push"
	StateRemove          Command = "state rm"
	StateReplaceProvider Command = "state replace-provider"
	Taint                Command = "taint"
	Untaint              Command = "untaint"
	WorkspaceNew         Command = "workspace new"
	StatePull            Command = "state pull"
	Test                 Command = "test"
	Version              Command = "version"
)

// Typed is the origin of what the user typed. Other origins are the names of variables.
const Typed = "the command line"

// GeneralVariable adds arguments to every command.
const GeneralVariable = "TF_CLI_ARGS"

// Flag is one flag of the command.
type Flag struct {
	// Name has no dashes. Word is the argument as it was given.
	Name, Word string
	// Value is "true" for a boolean flag that has none.
	Value  string
	Origin string
	// Late is set after an operand, where releases before 1.13 no longer look for flags.
	Late bool
}

// Call is one run of OpenTofu.
type Call struct {
	// Args is what was typed.
	Args []string
	// Dir is where OpenTofu will work: "." or the value of -chdir.
	Dir string
	// Command has aliases resolved; Spelled has not. Both are empty if there is no command.
	Command, Spelled Command
	Flags            []Flag
	Operands         []string
	// Garbled is set when OpenTofu will reject the command line before it looks at any file.
	Garbled bool
	// Rest is the typed arguments after the global options.
	Rest []string

	commandEnd      int
	variableOperand bool
}

type word struct{ text, origin string }

// Parse reads args as OpenTofu will.
func Parse(args []string, getenv func(string) string) Call {
	call := Call{Args: args, Dir: "."}
	call.Rest = call.globalOptions(args)
	// An unset variable in a script gives an empty word, which OpenTofu skips on its way to the command.
	for len(call.Rest) > 0 && call.Rest[0] == "" {
		call.Rest = call.Rest[1:]
	}
	words := wordsFrom(call.Rest, Typed)
	general := call.split(GeneralVariable, getenv)
	call.commandEnd = len(args) - len(call.Rest)

	if !slices.ContainsFunc(words, word.isOperand) {
		// With no command typed, the variable may supply one.
		words = call.command(slices.Concat(general, words))
	} else {
		rest := call.command(words)
		call.commandEnd += len(words) - len(rest)
		words = slices.Concat(call.split(call.Spelled.Variable(), getenv), general, rest)
		if hasSubcommands(string(call.Spelled)) { // None was typed, so a variable may supply it.
			words = call.command(append(wordsFrom([]string{string(call.Spelled)}, Typed), words...))
		}
	}
	call.arguments(words)
	return call
}

// Variable names the variable that adds arguments to this command alone.
func (c Command) Variable() string { return GeneralVariable + "_" + strings.Map(underscore, string(c)) }

func underscore(r rune) rune {
	if r == ' ' || r == '-' {
		return '_'
	}
	return r
}

func (w word) isOperand() bool { return !strings.HasPrefix(w.text, "-") || w.text == "-" }

func wordsFrom(texts []string, origin string) []word {
	words := make([]word, len(texts))
	for i, text := range texts {
		words[i] = word{text, origin}
	}
	return words
}

func (c *Call) split(variable string, getenv func(string) string) []word {
	value := getenv(variable)
	if value == "" {
		return nil
	}
	texts, err := shellwords.Parse(value)
	c.Garbled = c.Garbled || err != nil
	return wordsFrom(texts, variable)
}

// globalOptions takes every spelling of -chdir that any release does.
func (c *Call) globalOptions(args []string) []string {
	for len(args) > 0 {
		name, value, joined := strings.Cut(args[0], "=")
		switch {
		case args[0] == "--":
		case name != "-chdir" && name != "--chdir":
			return args
		case joined:
			c.Dir = cmp.Or(value, ".")
		case len(args) > 1:
			args = args[1:]
			c.Dir = cmp.Or(args[0], ".")
		}
		args = args[1:]
	}
	return args
}

func hasSubcommands(name string) bool {
	return slices.Contains([]string{"state", "workspace", "env", "providers", "metadata"}, name)
}

// command takes the command off the front of words.
func (c *Call) command(words []word) []word {
	for len(words) > 0 && words[0].text == "" {
		words = words[1:]
	}
	if len(words) == 0 {
		return nil
	}
	if !words[0].isOperand() {
		c.Garbled = true
		return words
	}
	name, rest := words[0].text, words[1:]
	if hasSubcommands(name) && len(rest) > 0 && rest[0].isOperand() && rest[0].text != "" {
		name, rest = name+" "+rest[0].text, rest[1:]
	}
	c.Spelled = Command(name)
	switch subcommand, isEnv := strings.CutPrefix(name, "env "); {
	case isEnv:
		name = "workspace " + subcommand
	case name == "state ls":
		name = "state list"
	case name == "state move":
		name = "state mv"
	case name == "state remove":
		name = "state rm"
	}
	c.Command = Command(name)
	return rest
}

func (c *Call) arguments(words []word) {
	flagsEnded := false
	for i := 0; i < len(words); i++ {
		w := words[i]
		if flagsEnded || w.isOperand() || w.text == "--" {
			c.variableOperand = c.variableOperand || w.origin != Typed
			if w.text == "--" && !flagsEnded {
				flagsEnded = true
			} else {
				c.Operands = append(c.Operands, w.text)
			}
			continue
		}
		name, value, joined := strings.Cut(strings.TrimPrefix(w.text[1:], "-"), "=")
		if !joined {
			value = "true"
			if c.takesValue(name) && i+1 < len(words) {
				i++
				value = words[i].text
			}
		}
		c.Flags = append(c.Flags, Flag{Name: name, Word: w.text, Value: value, Origin: w.origin, Late: len(c.Operands) > 0})
	}
	// These win wherever they stand, even as another flag's value.
	for _, w := range words {
		switch w.text {
		case "--":
			return
		case "-v", "-version", "--version":
			c.Command = Version
			return
		case "-h", "-help", "--help":
			c.Command = Help
		}
	}
}

func (c *Call) takesValue(flag string) bool {
	switch flag {
	case "state", "config":
		return c.Command != Show
	case "plan":
		return c.Command != "console"
	case "var", "var-file", "target", "target-file", "exclude", "exclude-file", "replace", "parallelism", "lock-timeout",
		"state-out", "backup", "backup-out", "deprecation", "json-into", "out", "generate-config-out", "backend-config",
		"from-module", "plugin-dir", "lockfile", "test-directory", "filter", "module", "type", "module-depth", "id",
		"platform", "fs-mirror", "net-mirror", "oci-mirror", "lint", "invoke", "junit-xml", "cloud-run", "format", "scope",
		"policies", "run-parallelism":
		return true
	}
	return false
}

// Value returns a flag's last value, which is the one that counts.
func (c *Call) Value(name string) (string, bool) {
	for _, flag := range slices.Backward(c.Flags) {
		if flag.Name == name {
			return flag.Value, true
		}
	}
	return "", false
}

// Has reports whether any of the flags is given, with any value.
func (c *Call) Has(names ...string) bool {
	return slices.ContainsFunc(c.Flags, func(flag Flag) bool { return slices.Contains(names, flag.Name) })
}

// Is reports whether a boolean flag is given and has the value want.
func (c *Call) Is(name string, want bool) bool {
	text, given := c.Value(name)
	if !given {
		return false
	}
	value, err := strconv.ParseBool(text)
	return err == nil && value == want
}
