package rehearse

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
	"tofuw/internal/finding"
	"tofuw/internal/privatedir"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/rehearse/standin"
	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
	"tofuw/lockfile"
)

// answerTerragrunt is the stand-in of a unit's rehearsal.
// It notes what it is asked, and runs a real program only for a dependency's outputs.
// A refusal is noted too, since Terragrunt may go on in spite of it.
func (r *Run) answerTerragrunt(ctx context.Context, told *unitOrders, p standin.Process, args []string) (err error) {
	if p.Name == sandbox.Tripwire {
		err = told.trip(args)
	} else {
		err = r.answerCall(ctx, told, p, cmdline.Parse(args, environ.Variables{}.Get))
	}
	if err != nil {
		return errors.Join(err, p.Set.Notes.Refuse(finding.Sentences(err)))
	}
	return nil
}

// trip is the tripwire of sandbox.Disarm. Its error stops Terragrunt.
func (told *unitOrders) trip(args []string) error {
	if len(args) < 2 {
		return errors.New("this command is only for tofuw rehearse to call")
	}
	place, _ := hex.DecodeString(args[1])
	alarm := sandbox.Alarm(args[0])
	if alarm == sandbox.Runs {
		return fmt.Errorf("%s runs a command, and tofuw cannot know what that writes; %s", place, useRun)
	}
	var paths []string
	dir, err := os.Getwd()
	if err := errors.Join(err, json.Unmarshal([]byte(args[len(args)-1]), &paths)); err != nil {
		return err
	}
	for _, path := range paths {
		named := filepath.Clean(cmdline.Within(dir, path))
		// A relative path to write starts in a working copy, two or more levels below the downloads.
		written := filepath.Clean(cmdline.Within(filepath.Join(told.Downloads, "_", "_"), path))
		switch isPrivate := safefile.IsWithin(told.Private, named); {
		case alarm == sandbox.Opens && !isPrivate && !sandbox.IsInert(named):
			return fmt.Errorf("%s refers to files outside the repository that may run a command or choose the state; %s",
				place, useRun)
		case alarm == sandbox.Nests && (!isPrivate || !safefile.IsDir(named)):
			return fmt.Errorf("%s comes from outside the repository, and may run a command; %s", place, useRun)
		case alarm == sandbox.Writes && !safefile.IsWithin(told.Private, safefile.Physical(written)):
			return fmt.Errorf("%s writes a file outside the unit's copy; %s", place, useRun)
		}
	}
	return nil
}

func (r *Run) answerCall(ctx context.Context, told *unitOrders, p standin.Process, call cmdline.Call) error {
	if call.Command == cmdline.Version {
		_, err := fmt.Printf("%s v%s\n", told.Programs[told.Side].Product, told.Programs[told.Side].Version)
		return err
	}
	dir := safefile.Physical(".")
	initNote := r.folder.Shared("init", dir)
	noted, _, err := sandbox.Load[terragruntCall](initNote)
	if err != nil {
		return err
	}
	if lock, _ := readLock(dir); lock != nil {
		noted.Lock = lock
	}
	noted.Dir, noted.Env = dir, p.Env
	switch call.Command {
	case cmdline.Init:
		// Terragrunt would copy the lock file back to the unit, while the other side is reading it there.
		noted.Init = call.Args[1:]
		return errors.Join(sandbox.Store(initNote, noted), os.RemoveAll(lockfile.Name))
	case cmdline.Plan:
		noted.Args = call.Args[1:]
		return sandbox.Store(p.Set.Notes.Next(planNotes), noted)
	case cmdline.Output:
		if err := r.printOutputs(ctx, told, noted); err != nil {
			return fmt.Errorf("the outputs of a dependency cannot be read: %w", err)
		}
		return nil
	}
	return fmt.Errorf("terragrunt ran %s, which a rehearsal does not allow", call.Spelled)
}

// printOutputs reads a dependency's outputs with the old program, once for the whole run,
// so that every plan gets the same inputs.
func (r *Run) printOutputs(ctx context.Context, told *unitOrders, call terragruntCall) error {
	unit, home := told.unitOf(call), ""
	if unit != "" {
		home = openUnit(unit,
			environ.Variables(told.Own).With(call.Env.Without("TG_DOWNLOAD_DIR=", "TG_WORKING_DIR=", "PWD=")...)).WorkingCopy
	}
	s, err := r.unitWorkdir(told, oldSide, call, initArguments(call.Init, call.Env), home,
		slices.Contains(told.StateExists, unit))
	if err != nil {
		return err
	}
	own := s.root.configs[oldSide]
	if home == "" &&
		(own.backend == "" || own.backend == "local" &&
			!filepath.IsAbs(own.block.with(s.root.args.init, s.root.module).text("path"))) {
		return errors.New("tofuw cannot tell where its local state is; " + useRun)
	}
	s.scratch, err = r.folder.MakeDir()
	if err != nil {
		return err
	}
	// Variables can name a backend too.
	settings := slices.Sorted(slices.Values(s.root.env.Without("TG_", "TF_VAR_", "PATH=", "PWD=")))
	outputs := r.folder.Shared(append(settings,
		fmt.Sprint(s.program, unit, s.root.workspace, own.backend, own.block, s.root.args.init))...)
	err = privatedir.Once(ctx, outputs, func(path string) error {
		return s.prepared(ctx, &report.Coverage{}, func() error {
			printed, err := s.output(ctx, cmdline.Output, "-json")
			if err != nil {
				return err
			}
			return errors.Join(printed.Close(), os.Rename(printed.Name(), path))
		})
	})
	if err != nil {
		return err
	}
	printed, err := os.Open(outputs)
	if err != nil {
		return err
	}
	defer printed.Close()
	_, err = io.Copy(os.Stdout, printed)
	return err
}

// unitOf returns the real directory of the unit whose working copy a call is made in.
// It is empty for a bare backend, which has none.
func (told *unitOrders) unitOf(call terragruntCall) string {
	below, err := filepath.Rel(told.Downloads, call.Dir)
	if err != nil || filepath.Dir(below) == "." {
		return ""
	}
	// terragrunt.Reader recognises working copies by their usual place.
	working, _ := (&terragrunt.Reader{Getenv: call.Env.Get}).CopyAt(filepath.Join(filepath.Dir(told.Downloads),
		terragrunt.CacheDir, below))
	if unit, private := strings.CutPrefix(working.Unit, told.Private); private {
		return unit
	}
	return ""
}
