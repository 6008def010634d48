package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"tofuw/exec"
	"tofuw/internal/cmdline"
)

// command is one of tofuw's own.
type command struct {
	name, operands, summary string
	about, example          string
	// failure is the exit status when it cannot do its job.
	failure int
	// define declares the flags, and returns the action that uses them.
	define func(flags *flag.FlagSet) action
}

// action runs a command. dir is "." or the value of -chdir.
type action func(a *app, dir string, operands []string) error

const bringsStateCheck = "A release before 1.12 also brings a 1.12 for the state check,\n" +
	"unless TOFUW_DISABLE names skip-destroy."

func commands() []command {
	return []command{
		{
			name: "resolve", operands: "[-json] [DIR]", define: defineResolve, failure: 1,
			summary: "Print the release that init would run, and why",
			about:   "The version goes to stdout and the reasons to stderr. Nothing is installed.",
			example: "tofuw resolve -json envs/prod",
		},
		{
			name: "preflight", operands: "[FLAGS] [DIR...]", define: definePreflight, failure: 2,
			summary: "Check configurations without running them",
			about: "It uses the network only with -fetch.\n" +
				"Exits 0 if clean, 1 on errors (with -strict, on warnings too),\n" +
				"and 2 if something could not be checked.",
			example: "tofuw preflight -recursive -opentofu-version 1.11 .",
		},
		{
			name: "status", operands: "[FLAGS] [DIR...]", define: defineStatus, failure: 2,
			summary: "Show each root's release, and what blocks an upgrade",
			about: "It covers every root module and Terragrunt unit below DIR, and shows which minor\n" +
				"versions have no known incompatibility. Roots are grouped if there are many.\n" +
				"It uses the network only with -fetch.\n" +
				"Exits 0, or 2 if DIR or a report in -rehearsals could not be read.",
			example: "tofuw status -fetch -format markdown live",
		},
		{
			name: "migrate", operands: "[FLAGS] [DIR...]", define: defineMigrate, failure: 2,
			summary: "Prepare every root for the move from Terraform",
			about: "It writes pins, copies the locked provider versions and applies the safe fixes.\n" +
				"It touches no state. It first downloads remote modules and looks up providers,\n" +
				"unless TOFUW_OFFLINE is set.\n" +
				"Exits 1 while a root is blocked or cannot run the release of -to,\n" +
				"and 2 if a file could not be read or written.",
			example: "tofuw migrate -diff envs/staging",
		},
		{
			name: "pin", operands: "[FLAGS] [VERSION]", define: definePin, failure: 1,
			summary: "Pin an exact release, so that every machine uses the same one",
			about: "It pins the release that resolve picks, within VERSION if you give one.\n" +
				"It edits this directory's pin file, or else writes .opentofu-version.\n" +
				"With -recursive, it first downloads remote modules and looks up providers,\n" +
				"unless TOFUW_OFFLINE is set.",
			example: "tofuw pin -recursive 1.12",
		},
		{
			name: "rehearse", operands: "[FLAGS] [DIR] [-- PLAN-ARGS]", define: defineRehearse, failure: 2,
			summary: "Plan with the old program and the new one, and compare the plans",
			about: "It never applies, locks or writes state.\n" +
				"With -run, your own command runs in your real checkout, instead of DIR and\n" +
				"PLAN-ARGS, and each plan that it makes is rehearsed.\n" +
				"With -base, only the roots whose release changes are rehearsed.\n" +
				"Exits 0 if every plan is the same, 1 if any differs or fails, and otherwise 2.",
			example: "tofuw rehearse -run 'make plan ENV=staging' -run 'make plan ENV=prod'",
		},
		{
			name: "list", operands: "[-json]", define: defineList, failure: 1,
			summary: "List the available releases, with their support and known problems",
			about:   "It fetches the release index, unless TOFUW_OFFLINE is set.",
			example: "tofuw list -json",
		},
		{
			name: "install", operands: "[-json] [VERSION...]", define: defineInstall, failure: 1,
			summary: "Install releases ahead of time",
			about: "A VERSION is anything that a pin can be, such as 1.12.6, 1.12 or latest.\n" +
				"With none, it installs what resolve picks.\n" + bringsStateCheck,
			example: "tofuw install 1.11 1.12.6",
		},
		{
			name: "cache", operands: "list|prune [FLAGS] [VERSION...]", define: defineCache, failure: 1,
			summary: "Show or free the disk space that tofuw uses",
			about: "list shows the installed releases and the module cache.\n" +
				"prune removes what has not been used for a while. With a VERSION, such as 1.9.1,\n" +
				"1.9 or '< 1.11', it removes only those releases. It is safe during other runs.",
			example: "tofuw cache prune 1.9.1",
		},
		{
			name: "mirror", operands: "[-platform P]... DIR VERSION...", define: defineMirror, failure: 1,
			summary: "Fill a verified static mirror for your machines or an air gap",
			about: "Serve DIR with any file server, or name it directly in TOFUW_MIRROR.\n" +
				"Running the command again adds to the mirror.\n" + bringsStateCheck,
			example: "tofuw mirror -platform linux_amd64 -platform darwin_arm64 /srv/tofu 1.11 1.12",
		},
		{
			name: "shim", operands: "[-terraform] [DIR]", define: defineShim, failure: 1,
			summary: "Put tofu on PATH as a link to tofuw, and terraform too if asked",
			about: "DIR defaults to tofuw's own directory. Nothing is overwritten.\n" +
				"The terraform link runs OpenTofu in a root that has a pin file.\n" +
				"Anywhere else, it runs the next Terraform on PATH.",
			example: "tofuw shim -terraform ~/.local/bin",
		},
		{
			name: "doctor", operands: "[-json]", define: defineDoctor, failure: 1,
			summary: "Check tofuw's settings, its cache, and what PATH finds",
			about: "It shows tofuw's version, and which tofu and terraform come first on PATH.\n" +
				"It asks the mirror for its release index, unless TOFUW_OFFLINE is set.\n" +
				"Exits 1 if a setting is wrong, or if tofuw would fail the next init or plan.",
			example: "tofuw doctor",
		},
	}
}

func commandNames() []string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}

// ownCommand finds the command of tofuw's that the words name, and returns its arguments. "help resolve" means "resolve -help".
func ownCommand(words []string) (own command, args []string, found bool) {
	if len(words) == 2 && words[0] == string(cmdline.Help) {
		words = []string{words[1], "-help"}
	}
	all := commands()
	if i := slices.IndexFunc(all, func(c command) bool { return len(words) > 0 && c.name == words[0] }); i >= 0 {
		return all[i], words[1:], true
	}
	return command{}, nil, false
}

// run parses the arguments and does the command. Only doctor and -help get past faulty settings.
func (c command) run(dir string, args []string) error {
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	act := c.define(flags)
	operands, err := parseInterspersed(flags, args)
	switch a := newApp(mannerOf(flags)); {
	case errors.Is(err, flag.ErrHelp):
		c.help(flags)
		return nil
	case err != nil:
		err = usageError{err.Error()}
	case a.fault != nil && c.name != "doctor":
		err = a.fault
	default:
		err = act(a, dir, operands)
	}
	if usage, ok := errors.AsType[usageError](err); ok {
		err = fmt.Errorf("%w\nUsage: tofuw %s %s; see tofuw %s -help", usage, c.name, c.operands, c.name)
	}
	if _, settled := errors.AsType[exitError](err); err != nil && !settled {
		err = exitError{c.failure, err}
	}
	return err
}

type usageError struct{ text string }

func (e usageError) Error() string { return e.text }

func atMost(n int, operands []string) error {
	if len(operands) > n {
		return usageError{fmt.Sprintf("unexpected argument %q", operands[n])}
	}
	return nil
}

func parseInterspersed(flags *flag.FlagSet, args []string) ([]string, error) {
	var operands, literal []string
	if i := slices.Index(args, "--"); i >= 0 {
		args, literal = args[:i], args[i+1:]
	}
	for {
		if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
			return append(operands, literal...), err
		}
		operands, args = append(operands, flags.Arg(0)), flags.Args()[1:]
	}
}

func (c command) help(flags *flag.FlagSet) {
	var defaults strings.Builder
	flags.SetOutput(&defaults)
	flags.PrintDefaults()
	fmt.Printf("Usage: tofuw %s %s\n\n%s.\n%s\n", c.name, c.operands, c.summary, c.about)
	if defaults.Len() > 0 {
		fmt.Print("\nFlags:\n", defaults.String())
	}
	fmt.Printf("\nExample:\n  %s\n", c.example)
}

// asksForOverview reports whether tofuw was started alone, or with only -help.
// Plain help is OpenTofu's, except under the name tofuw.
func asksForOverview(call *cmdline.Call) bool {
	return len(call.Args) == 0 && call.Command == "" ||
		len(call.Args) == 1 && call.Command == cmdline.Help && (call.Args[0] != "help" || startedAsTofuw())
}

func (a *app) overview() {
	fmt.Print("tofuw " + version + "\n\n" +
		"tofuw picks the OpenTofu release that can run this directory, installs it with\n" +
		"its signature verified, reports what that release would refuse, and runs it.\n" +
		"Every command is OpenTofu's, except:\n\n")
	for _, c := range commands() {
		fmt.Printf("  %-10s %s\n", c.name, c.summary)
	}
	fmt.Print("\nRun tofuw help COMMAND for one of these.\n")
	if binary, found := a.installedBinary(); found {
		fmt.Println()
		// If it fails, tofuw's part is enough.
		_, _ = exec.Supervise(exec.Command{Path: binary, Args: []string{"-help"}, Env: os.Environ()})
	}
}

// installedBinary returns the best binary for this directory that needs no download.
func (a *app) installedBinary() (string, bool) {
	tree := a.tree(".")
	defer tree.Save()
	return tree.Open(cmdline.Call{Dir: ".", Command: cmdline.Help}).LocalBinary()
}
