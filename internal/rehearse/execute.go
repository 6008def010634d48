package rehearse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
)

// step is one run of a program. args come after the user's flags, and so win.
type step struct {
	command   cmdline.Command
	flags     []flag
	args, env []string
	stdout    io.Writer
}

func (w *workdir) execute(ctx context.Context, one step) error {
	// mise trusts its files by path, and would refuse their copies.
	// It must trust the originals, since the program has already run there to give its version.
	trusted := strings.TrimRight(w.private+string(filepath.ListSeparator)+w.root.env.Get("MISE_TRUSTED_CONFIG_PATHS"),
		string(filepath.ListSeparator))
	stepOutputs := filepath.Join(w.scratch, "step-outputs")
	if err := os.WriteFile(stepOutputs, nil, 0o600); err != nil { // A wrapper fails if it is not there.
		return err
	}
	env := quiet(w.root.env, stepOutputs).With(w.program.variables()...)
	env = env.With("MISE_TRUSTED_CONFIG_PATHS="+trusted, asVariable(one.command, one.flags)).With(one.env...)
	if w.dataDirName() != defaultDataDir {
		env = env.With("TF_DATA_DIR=" + w.dataDirName())
	}
	if one.command == cmdline.Init {
		env = w.run.cloningOnce(env)
	}
	args := slices.Concat(strings.Fields(string(one.command)), []string{"-no-color"}, one.args)
	if w.startDir != w.dir {
		args = slices.Insert(args, 0, "-chdir="+w.dir)
	}
	command := w.run.folder.Command(ctx, w.startDir, env, w.program.Path, args...)
	stderr, err := os.Create(filepath.Join(w.scratch, "stderr"))
	if err != nil {
		return err
	}
	defer stderr.Close()
	command.Stdout, command.Stderr = one.stdout, stderr
	err = w.run.folder.Run(command)
	switch exit, ran := errors.AsType[*osexec.ExitError](err); {
	case ctx.Err() != nil:
		return ctx.Err()
	case !ran:
		return err
	case !exit.Exited(): // Lack of memory, most often, which says nothing about the program.
		return fmt.Errorf("%s was killed during %s (%w)", w.program, one.command, err)
	}
	return w.failureOf(one.command, io.NewSectionReader(stderr, 0, maxErrorText))
}

// output returns what a command that only reads has printed.
// It tries first without the user's variables, which older programs refuse here, and then with them,
// which encryption may need.
func (w *workdir) output(ctx context.Context, command cmdline.Command, args ...string) (stdout *os.File, err error) {
	for _, flags := range [][]flag{nil, w.variables()} {
		stdout, err = os.CreateTemp(w.scratch, "stdout")
		if err != nil {
			return nil, err
		}
		failed := w.execute(ctx, step{command: command, flags: flags, args: args, stdout: stdout})
		if failed == nil {
			_, err = stdout.Seek(0, io.SeekStart)
			return stdout, err
		}
		_ = stdout.Close()
		refusal, refused := errors.AsType[*failure](failed)
		if !refused || len(flags) > 0 || len(w.variables()) == 0 || refusal.advisesInit && w.canAdopt() {
			return nil, failed
		}
	}
	return nil, err
}

func (w *workdir) variables() []flag { return named(w.root.args.plan, "var", "var-file") }
