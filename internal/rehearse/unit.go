package rehearse

import (
	"bufio"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	osexec "os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"tofuw/internal/cmdline"
	"tofuw/internal/safefile"
)

// standInScript is what Terragrunt is given in place of OpenTofu. It notes how it was called,
// names the note on descriptor 3, and waits for tofuw's answer.
const standInScript = `#!/bin/sh
case $1 in -version | --version | version) echo "$TOFUW_STAND_IN_VERSION"; exit ;; esac
call=$TOFUW_STAND_IN_CALLS/$$
mkdir "$call" && pwd -P >"$call/dir" && printf '%s\0' "$@" >"$call/args" && env -0 >"$call/env" && mkfifo "$call/answer" || exit
exec 4<>"$call/answer"
echo $$ >&3 || exit
read -r code <&4
[ ! -e "$call/stdout" ] || cat "$call/stdout"
exit "$code"
`

// refusal is the command with which a replaced file calls the stand-in.
const refusal cmdline.Command = "refused"

// unit is one run of terragrunt plan against the stand-in. Terragrunt fetches the source, generates files and works out inputs,
// but never runs a real program: what it would have run is then rehearsed as any root is, with the same guards.
type unit struct {
	*run
	user    *Rehearsal
	root    Root
	scratch string
	// inits has the arguments of init, by directory.
	inits map[string][]string
	plan  *call
	// err is the first call that was refused.
	err error
}

// call is how Terragrunt ran the stand-in.
type call struct {
	dir       string
	args, env []string
}

func (r *run) newUnitPlanner(ctx context.Context, user *Rehearsal, root Root, scratch string) (*planner, error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("on Windows, Terragrunt units cannot be rehearsed")
	}
	u := &unit{run: r, user: user, root: root, scratch: scratch, inits: map[string][]string{}}
	if err := u.runTerragrunt(ctx); err != nil {
		return nil, err
	}
	if u.plan == nil {
		return nil, errors.New("terragrunt leaves the unit out of a plan")
	}
	return u.plannerFor(ctx, *u.plan, user.options)
}

// plannerFor takes Terragrunt's arguments as it does those in TF_CLI_ARGS, so that an -out among them is dropped.
func (u *unit) plannerFor(ctx context.Context, c call, options Options) (*planner, error) {
	getenv := lookup(options.Env)
	options.Env = slices.Concat(options.Env, c.env, []string{"PATH=" + getenv("PATH"), "TF_DATA_DIR="})
	for command, args := range map[cmdline.Command][]string{cmdline.Init: u.inits[c.dir], cmdline.Plan: c.args} {
		options.Env = append(options.Env, variableOf(command)+"="+lookup(options.Env)(variableOf(command))+quoted(args))
	}
	rehearsal, err := New(options)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(u.scratch, "")
	if err != nil {
		return nil, err
	}
	p, err := u.newPlanner(ctx, rehearsal, Root{Dir: c.dir, From: u.root.From, To: u.root.To}, scratch)
	if err == nil && p.view(u.root.From).Backend.Type == "" && getenv("TG_DOWNLOAD_DIR") != "" {
		return nil, errors.New("with no backend, the state is somewhere in TG_DOWNLOAD_DIR, where a rehearsal does not look")
	}
	return p, err
}

func (u *unit) runTerragrunt(ctx context.Context) error {
	getenv := lookup(u.user.options.Env)
	dir, err := physical(u.root.Dir)
	if err != nil {
		return err
	}
	checkout, err := u.checkoutOf(ctx, dir, getenv)
	if err != nil {
		return err
	}
	terragrunt, env, err := u.findTerragrunt(ctx, checkout.at(dir))
	if err != nil {
		return err
	}
	calls, caller, err := os.Pipe()
	if err != nil {
		return err
	}
	command := u.folder.command(ctx, checkout.at(dir), env, terragrunt, "run", "--non-interactive", "--no-color", "--no-auto-retry",
		"--no-auto-provider-cache-dir", "--download-dir", filepath.Join(u.scratch, "downloads"), "--", string(cmdline.Plan))
	command.ExtraFiles = append([]*os.File{caller}, command.ExtraFiles...)
	var serving sync.WaitGroup
	serving.Go(func() { u.serve(ctx, calls) })
	err = u.folder.janitor.run(command)
	_, _ = caller.Close(), calls.Close()
	serving.Wait()

	if u.err != nil {
		return u.err
	}
	if err != nil { // Its messages hold values, in no regular form.
		return errors.New("terragrunt fails before it plans; run terragrunt plan to see why, and check that no path leaves the repository")
	}
	return nil
}

// findTerragrunt returns it with an environment in which only the stand-in can be found, and no variable sets one of its flags.
func (u *unit) findTerragrunt(ctx context.Context, staged string) (path string, env []string, err error) {
	getenv, bin := lookup(u.user.options.Env), filepath.Join(u.scratch, "bin")
	for _, dir := range filepath.SplitList(getenv("PATH")) {
		if path, _ = osexec.LookPath(filepath.Join(dir, "terragrunt")); filepath.IsAbs(path) {
			break
		}
	}
	if !filepath.IsAbs(path) {
		return "", nil, errors.New("terragrunt is not on PATH")
	}
	standIn := filepath.Join(bin, "tofu")
	if err := errors.Join(os.Mkdir(bin, 0o700), os.WriteFile(standIn, []byte(standInScript), 0o700), link(standIn, filepath.Join(bin, "terraform"))); err != nil {
		return "", nil, err
	}
	own := []string{
		"TG_TF_PATH=" + standIn, "PATH=" + bin + string(filepath.ListSeparator) + getenv("PATH"), "TF_WORKSPACE=" + getenv("TF_WORKSPACE"),
		"TOFUW_STAND_IN_CALLS=" + u.scratch, "TOFUW_STAND_IN_VERSION=" + string(u.root.From.Product) + " v" + u.root.From.Version.String(),
	}
	env = quietEnvironment(u.user.options.Env)
	var help strings.Builder
	command := u.folder.command(ctx, staged, slices.Concat(env, own), path, "run", "--help")
	command.Stdout = &help
	// Some builds do not know their version. This flag is younger than the change that made Terragrunt stop creating buckets unasked.
	if u.folder.janitor.run(command) != nil || !strings.Contains(help.String(), "--no-tips") {
		return "", nil, errors.New("a rehearsal needs Terragrunt 1.0 or later, since older ones create and change state buckets")
	}
	// Other variables that start with TG_ are the user's own, for get_env.
	return path, append(slices.DeleteFunc(env, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		onlyReads := strings.HasPrefix(name, "TG_IAM_") || name == "TG_FEATURE" || name == "TG_SOURCE_MAP"
		return strings.HasPrefix(name, "TERRAGRUNT_") || strings.Contains(help.String(), "$"+name+"]") && !onlyReads
	}), own...), nil
}

// serve answers the stand-in until Terragrunt has ended.
func (u *unit) serve(ctx context.Context, calls io.Reader) {
	for lines := bufio.NewScanner(calls); lines.Scan(); {
		note, code := filepath.Join(u.scratch, lines.Text()), 0
		if err := u.answer(ctx, note); err != nil {
			u.err, code = cmp.Or(u.err, err), 1
		}
		if answer, err := os.OpenFile(filepath.Join(note, "answer"), os.O_RDWR, 0); err == nil {
			fmt.Fprintln(answer, code)
			_ = answer.Close()
		}
	}
}

func (u *unit) answer(ctx context.Context, note string) (err error) {
	read := func(name, end string) []string {
		text, readErr := safefile.Read(filepath.Join(note, name), maxInput)
		err = errors.Join(err, readErr)
		return strings.Split(strings.TrimSuffix(string(text), end), "\x00")
	}
	args := read("args", "\x00")
	c := call{read("dir", "\n")[0], args[1:], read("env", "\x00")}
	if err != nil {
		return err
	}
	switch cmdline.Command(args[0]) {
	case cmdline.Init:
		u.inits[c.dir] = c.args
	case cmdline.Plan:
		u.plan = &c
	case cmdline.Output:
		if err := u.outputs(ctx, call{c.dir, nil, c.env}, filepath.Join(note, "stdout")); err != nil {
			return fmt.Errorf("the outputs of a dependency cannot be read: %w", err)
		}
	case refusal:
		reason, _ := hex.DecodeString(args[len(args)-1])
		return errors.New(string(reason))
	default:
		return fmt.Errorf("terragrunt ran %s", args[0])
	}
	return nil
}

// outputs reads a dependency's with the old program, so that both plans get the same inputs.
func (u *unit) outputs(ctx context.Context, c call, path string) error {
	p, err := u.plannerFor(ctx, c, Options{Env: u.user.options.Env, StateExists: u.user.options.StateExists})
	if err == nil {
		err = p.prepare(ctx, u.root.From)
	}
	if err != nil {
		return err
	}
	stdout, err := os.Create(path)
	if err != nil {
		return err
	}
	defer stdout.Close()
	return p.execute(ctx, u.root.From, step{command: cmdline.Output, args: []string{"-json"}, stdout: stdout})
}
