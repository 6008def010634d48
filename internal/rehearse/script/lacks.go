package script

import (
	"bytes"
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
	isLate := func(flag cmdline.Flag) bool { return flag.Late }
	return usage{Dir: dir, Command: call.Spelled, Flags: slices.DeleteFunc(slices.Clone(call.Flags), isLate)}
}

// question is a usage for one program. Those that differ only in their values are one.
type question struct{ program, words string }

func (u usage) to(program rehearse.Program) question {
	words := string(u.Command)
	for _, flag := range u.Flags {
		words += " -" + flag.Name
	}
	return question{program.Path, words}
}

// failLacking fails each plan whose new program lacks a command or a flag that is used in its root.
// A call in a directory where nothing is planned, as fmt -recursive often is, counts for every plan.
func failLacking(ctx context.Context, folder *privatedir.Folder, plans []planNote, usages []usage) error {
	planned := map[string]bool{}
	plans = slices.DeleteFunc(slices.Clone(plans), func(plan planNote) bool { return plan.Row == nil })
	for _, plan := range plans {
		planned[plan.Row.Dir] = true
	}

	var asking errgroup.Group
	asking.SetLimit(runtime.GOMAXPROCS(0))
	answers := map[question]*[]string{}
	asked := make([][]question, len(plans))
	for i, plan := range plans {
		for _, u := range usages {
			if plan.Proposed.Path == "" || planned[u.Dir] && u.Dir != plan.Row.Dir {
				continue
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

// lacking asks a program itself what it lacks of a usage. It names the first flag that it does not know, and does no work.
func lacking(ctx context.Context, folder *privatedir.Folder, program rehearse.Program, u usage) (missing []string, err error) {
	if len(u.Flags) == 0 && (u.Command == cmdline.Init || u.Command == cmdline.Plan) {
		return nil, nil // The rehearsal has run both.
	}
	for {
		complaint, err := complaintAbout(ctx, folder, program, u)
		if err != nil {
			return nil, err
		}
		if regexp.MustCompile(`has no command named|<subcommand>`).Match(complaint) {
			return []string{"command " + string(u.Command)}, nil
		}
		named := regexp.MustCompile(`not\s+defined:\s+-(\S+)`).FindSubmatch(complaint)
		isNamed := func(flag cmdline.Flag) bool { return named != nil && flag.Name == string(named[1]) }
		if !slices.ContainsFunc(u.Flags, isNamed) {
			return missing, nil
		}
		missing = append(missing, fmt.Sprintf("flag -%s for %s", named[1], u.Command))
		u.Flags = slices.DeleteFunc(slices.Clone(u.Flags), isNamed)
	}
}

// complaintAbout runs a usage in an empty directory, with the unknown flag last.
func complaintAbout(ctx context.Context, folder *privatedir.Folder, program rehearse.Program, u usage) ([]byte, error) {
	var words []string
	for _, flag := range u.Flags {
		words = append(words, flag.Word)
		if !strings.Contains(flag.Word, "=") && flag.Value != "true" {
			words = append(words, flag.Value)
		}
	}
	dir, err := folder.MakeDir()
	if err != nil {
		return nil, err
	}
	// The flags go in a variable, since any user can read a command line.
	env := environ.Variables(os.Environ()).Without("TF_", "COMP_")
	env = env.With("TF_CLI_CONFIG_FILE="+os.DevNull, cmdline.GeneralVariable+"="+cmdline.Quote(words...))
	// The first may be taken for the value of a flag before it.
	args := append(strings.Fields(string(u.Command)), "-"+unknownFlag, "-"+unknownFlag, "-no-color")
	var complaint bytes.Buffer
	command := folder.Command(ctx, dir, env, program.Path, args...)
	command.Stdout, command.Stderr = &complaint, &complaint
	err = folder.Run(command)
	if exit, ran := errors.AsType[*osexec.ExitError](err); err != nil && (!ran || !exit.Exited()) {
		return nil, fmt.Errorf("cannot ask %s which flags it has: %w", program, err)
	}
	return complaint.Bytes(), nil
}
