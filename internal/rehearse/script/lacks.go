package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	osexec "os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
	"tofuw/internal/privatedir"
	"tofuw/internal/rehearse"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/standin"
)

// usage is a call that a stand-in has let through. After the switch, the new program will get it.
type usage struct {
	// Dir is the root's, as rows name it.
	Dir     string
	Command cmdline.Command
	Flags   []cmdline.Flag
}

const usageNotes standin.Kind = "usage"

func usageOf(dir string, call *cmdline.Call) usage {
	// A late flag is really an operand, and asking about -from-module would download something.
	isLeftOut := func(flag cmdline.Flag) bool { return flag.Late || flag.Name == "from-module" }
	return usage{Dir: dir, Command: call.Spelled, Flags: slices.DeleteFunc(slices.Clone(call.Flags), isLeftOut)}
}

// isEveryday reports whether every release has the command and its flags, so that no program need be asked.
func (u usage) isEveryday() bool {
	everyday := map[cmdline.Command][]string{
		cmdline.Init: {"input", "no-color", "backend-config", "reconfigure", "upgrade"},
		cmdline.Plan: {"input", "no-color", "lock", "lock-timeout", "out", "var", "var-file", "target", "detailed-exitcode"},
	}[u.Command]
	isOther := func(flag cmdline.Flag) bool { return !slices.Contains(everyday, flag.Name) }
	return everyday != nil && !slices.ContainsFunc(u.Flags, isOther)
}

// question is a usage for one program. Those that differ only in their values are one.
type question struct{ program, words string }

func (u usage) to(program rehearse.Program) question {
	words := []string{string(u.Command)}
	for _, flag := range u.Flags {
		words = append(words, "-"+flag.Name)
	}
	return question{program.Path, strings.Join(words, " ")}
}

// failLacking fails each plan whose new program lacks a command or a flag that is used in its root.
// A call in a directory where nothing is planned, as fmt -recursive often is, counts for every plan.
func failLacking(ctx context.Context, folder *privatedir.Folder, plans []planNote, usages []usage) error {
	planned := map[string]bool{}
	for _, plan := range plans {
		switch {
		case plan.Row != nil:
			planned[plan.Row.Dir] = true
		case plan.SameProgram != "":
			planned[plan.SameProgram] = true
		}
	}
	plans = slices.DeleteFunc(slices.Clone(plans), func(plan planNote) bool { return plan.Row == nil })

	var asking errgroup.Group
	asking.SetLimit(runtime.GOMAXPROCS(0))
	answers := map[question]*[]string{}
	asked := make([][]question, len(plans))
	for i, plan := range plans {
		for _, u := range usages {
			if plan.Proposed.Path == "" || planned[u.Dir] && u.Dir != plan.Row.Dir {
				continue
			}
			if plan.OldFailed && u.Command == cmdline.Plan {
				continue // The old program may lack the flag too.
			}
			q := u.to(plan.Proposed)
			asked[i] = append(asked[i], q)
			if answers[q] == nil {
				answer := new([]string)
				answers[q] = answer
				asking.Go(func() (err error) {
					*answer, err = lacking(ctx, folder, plan.Proposed, u)
					return err
				})
			}
		}
	}
	if err := asking.Wait(); err != nil {
		return cmp.Or(ctx.Err(), err)
	}

	for i, plan := range plans {
		var missing []string
		for _, q := range asked[i] {
			missing = append(missing, *answers[q]...)
		}
		if len(missing) == 0 {
			continue
		}
		slices.Sort(missing)
		reason := fmt.Sprintf("%s has no %s", plan.Proposed, strings.Join(slices.Compact(missing), " and no "))
		if plan.Row.Verdict == report.Fails {
			reason = plan.Row.Reason + "; " + reason
		}
		plan.Row.Verdict, plan.Row.Reason = report.Fails, reason
	}
	return nil
}

// unknownFlag is one that no program has.
const unknownFlag = "tofuw-probe"

// lacking asks a program itself what it lacks of a usage.
func lacking(ctx context.Context, folder *privatedir.Folder, program rehearse.Program, u usage) (missing []string, err error) {
	if u.isEveryday() {
		return nil, nil
	}
	complaint, err := complaintAbout(ctx, folder, program, u)
	if err != nil {
		return nil, err
	}
	if strings.Contains(complaint, "has no command named") || strings.Contains(complaint, "<subcommand>") {
		return []string{"command " + string(u.Command)}, nil
	}
	if !isAboutAFlag(complaint, u.Command) {
		return nil, nil
	}
	for _, flag := range u.Flags {
		complaint, err := complaintAbout(ctx, folder, program, usage{Command: u.Command, Flags: []cmdline.Flag{flag}})
		if err != nil {
			return nil, err
		}
		if isAboutAFlag(complaint, u.Command) {
			missing = append(missing, fmt.Sprintf("flag -%s for %s", flag.Name, u.Command))
		}
	}
	return missing, nil
}

func isAboutAFlag(complaint string, command cmdline.Command) bool {
	if named := regexp.MustCompile(`not\s+defined:\s+-([\w-]+)`).FindStringSubmatch(complaint); named != nil {
		return named[1] != unknownFlag
	}
	return command == cmdline.Init && strings.Contains(complaint, "Usage:")
}

// complaintAbout runs a usage in an empty directory, so that it does no work.
func complaintAbout(ctx context.Context, folder *privatedir.Folder, program rehearse.Program, u usage) (string, error) {
	var words []string
	for _, flag := range u.Flags {
		words = append(words, flag.Word)
		if !strings.Contains(flag.Word, "=") && flag.Value != "true" {
			words = append(words, flag.Value)
		}
	}
	dir, err := folder.MakeDir()
	if err != nil {
		return "", err
	}
	// The flags go in a variable, since any user can read a command line.
	env := environ.Variables(os.Environ()).Without("TF_", "COMP_")
	env = env.With("TF_CLI_CONFIG_FILE="+os.DevNull, cmdline.GeneralVariable+"="+cmdline.Quote(words...))
	args := append(strings.Fields(string(u.Command)), "-no-color")
	// A program stops at the first flag that it does not know, and names it. Before 1.12 init does not say which,
	// but it has nothing to do here in any case. The flag is given twice, since one may be taken for another's value.
	if u.Command != cmdline.Init {
		args = append(args, "-"+unknownFlag, "-"+unknownFlag)
	}
	var complaint strings.Builder
	command := folder.Command(ctx, dir, env, program.Path, args...)
	command.Stdout, command.Stderr = &complaint, &complaint
	err = folder.Run(command)
	if exit, ran := errors.AsType[*osexec.ExitError](err); err != nil && (!ran || !exit.Exited()) {
		return "", fmt.Errorf("cannot ask %s which flags it has: %w", program, err)
	}
	return complaint.String(), nil
}
