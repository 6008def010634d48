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

const bringsStateCheck = "A release before 1.12 brings a 1.12 along for the state check, unless TOFUW_DISABLE names skip-destroy."

func commands() []command {
	return []command{
		{"resolve", "[-json] [DIR]", "Print the release that init would run, and why",
			"The version goes to stdout and the reasons to stderr. Nothing is installed.", "tofuw resolve -json envs/prod", 1, defineResolve},
		{"preflight", "[FLAGS] [DIR...]", "Check configurations without running them",
			"It makes no request without -fetch.\n" +
				"Exits 0 if clean, 1 on errors (with -strict, on warnings too), and 2 if something could not be checked.",
			"tofuw preflight -recursive -opentofu-version 1.11 .", 2, definePreflight},
		{"status", "[FLAGS] [DIR...]", "Show each root's release, the minor versions that can run it, and what stands in its way",
			"It covers every root module and Terragrunt unit below DIR, and makes no request without -fetch.\n" +
				"More than a screen of roots is grouped. Exits 0, or 2 if it could not look or a file of -rehearsals is no report.",
			"tofuw status -fetch -format markdown live", 2, defineStatus},
		{"migrate", "[FLAGS] [DIR...]", "Prepare every root for the move from Terraform",
			"It writes pins, copies the locked provider versions and applies the safe fixes. It touches no state.\n" +
				"It first fetches remote modules and looks the providers up, unless TOFUW_OFFLINE is set.\n" +
				"Exits 1 while a root is blocked or cannot run the release of -to, and 2 if a file could not be read or written.",
			"tofuw migrate -diff envs/staging", 2, defineMigrate},
		{"pin", "[FLAGS] [VERSION]", "Pin an exact release, so that every machine agrees",
			"The release is the one that resolve picks, within VERSION if that is given. A pin file in this directory is edited\n" +
				"where it stands; otherwise .opentofu-version is written.\n" +
				"With -recursive it fetches as migrate does, unless TOFUW_OFFLINE is set.", "tofuw pin -recursive 1.12", 1, definePin},
		{"rehearse", "[FLAGS] [DIR] [-- PLAN-ARGS]", "Plan with the old program and the new one, and compare the plans",
			"It never applies, locks or writes state. With -run, your own command runs in the real tree, in place of DIR and\n" +
				"PLAN-ARGS, and each plan that it makes is rehearsed. With -base, only the roots whose release changes are.\n" +
				"Exits 0 if every plan is the same, 1 if any differs or fails, and otherwise 2.",
			"tofuw rehearse -run 'make plan ENV=staging' -run 'make plan ENV=prod'", 2, defineRehearse},
		{"list", "[-json]", "List the releases that are available, with their support and advisories",
			"It fetches the index, unless TOFUW_OFFLINE is set.", "tofuw list -json", 1, defineList},
		{"install", "[-json] [VERSION...]", "Install releases ahead of time",
			"A VERSION is anything that a pin can be. With none, it installs what resolve picks.\n" + bringsStateCheck,
			"tofuw install 1.11 1.12.6", 1, defineInstall},
		{"cache", "list|prune [FLAGS] [VERSION...]", "Show or free the disk that tofuw uses",
			"list shows the installed releases and the module cache. prune removes what has not been used for a while.\n" +
				"With a VERSION, such as 1.9.1, 1.9 or '< 1.11', it removes only those releases. It is safe while other runs are under way.",
			"tofuw cache prune 1.9.1", 1, defineCache},
		{"mirror", "[-platform P]... DIR VERSION...", "Fill a verified static mirror for your machines or an air gap",
			"Serve DIR with any file server, or name it directly in TOFUW_MIRROR. Running it again adds to it.\n" + bringsStateCheck,
			"tofuw mirror -platform linux_amd64 -platform darwin_arm64 /srv/tofu 1.11 1.12", 1, defineMirror},
		{"shim", "[-terraform] [DIR]", "Put tofu on PATH as a link to tofuw, and terraform too if asked",
			"DIR defaults to tofuw's own directory. Nothing is overwritten.\n" +
				"Under the name terraform, a root with a pin file runs OpenTofu, and every other the next Terraform on PATH.",
			"tofuw shim -terraform ~/.local/bin", 1, defineShim},
		{"doctor", "[-json]", "Show tofuw's version, settings and cache, and which tofu and terraform PATH finds",
			"It asks the mirror for its index, unless TOFUW_OFFLINE is set. Exits 1 if a setting or the pin is at fault.", "tofuw doctor", 1, defineDoctor},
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

// asksForOverview reports whether tofuw was started alone, or with only -help. Plain help is OpenTofu's, except under the name tofuw.
func asksForOverview(call *cmdline.Call) bool {
	return len(call.Args) == 0 && call.Command == "" || len(call.Args) == 1 && call.Command == cmdline.Help && (call.Args[0] != "help" || startedAsTofuw())
}

func (a *app) overview() {
	fmt.Print("tofuw " + version + "\n\ntofuw picks the OpenTofu release that can run this directory, installs it verified,\n" +
		"tells you what it would refuse, and runs it. Every command is OpenTofu's, except:\n\n")
	for _, c := range commands() {
		fmt.Printf("  %-10s %s\n", c.name, c.summary)
	}
	fmt.Print("\nRun tofuw help COMMAND for one of these.\n")
	if binary, found := a.installedBinary(); found {
		fmt.Println()
		_, _ = exec.Supervise(exec.Command{Path: binary, Args: []string{"-help"}, Env: os.Environ()}) // The overview stands by itself.
	}
}

// installedBinary returns the best binary for this directory that needs no download.
func (a *app) installedBinary() (string, bool) {
	tree := a.tree(".")
	defer tree.Save()
	return tree.Open(cmdline.Call{Dir: ".", Command: cmdline.Help}).BinaryAtHand()
}
