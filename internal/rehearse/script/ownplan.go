package script

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mattn/go-isatty"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
	"tofuw/internal/rehearse"
)

// ownPlan is the plan that the command asked for. If it is saved, it serves as the old side of the rehearsal too.
type ownPlan struct {
	command exec.Command
	// file is where it is saved. It is empty if saving it would change what the command sees.
	file string
	// printed is what the program prints only because tofuw has it save the plan, and usual what it prints otherwise.
	printed, usual string

	result exec.Result
	err    error
}

// newOwnPlan has the plan saved in dir, unless the command saves it itself.
func newOwnPlan(command exec.Command, call *cmdline.Call, old rehearse.Program, dir string) *ownPlan {
	own := &ownPlan{command: command}
	if call.Has("out") {
		own.file = call.File("out")
		return own
	}
	file, env := filepath.Join(dir, "plan"), environ.Variables(command.Env)
	if env.Get("TF_IN_AUTOMATION") == "" && !call.Is("json", true) {
		// The program's last words then depend on -out. They can be exchanged only on their way through a pipe,
		// which the program would tell from a terminal, and only if they are the ones that tofuw knows.
		if isatty.IsTerminal(os.Stdout.Fd()) || strings.HasPrefix(old.Version, "0.") || strings.ContainsAny(file, " \t") {
			return own
		}
		own.printed, own.usual = lastWords(old, file)
	}
	// In front of all other flags, it gives way to an -out that a wrapper adds.
	variable := cmdline.Plan.Variable()
	own.command.Env = env.Set(variable, cmdline.Quote("-out="+file)+" "+env.Get(variable))
	own.file = file
	return own
}

// lastWords is how a plan with changes ends, with -out and without.
func lastWords(old rehearse.Program, file string) (saved, unsaved string) {
	name := "tofu"
	if old.IsTerraform() {
		name = "terraform"
	}
	saved = fmt.Sprintf("Saved the plan to: %s\n\nTo perform exactly these actions, run the following command to apply:\n"+
		"    %s apply \"%[1]s\"\n", file, name)
	unsaved = fmt.Sprintf("Note: You didn't use the -out option to save this plan, so %s can't\n"+
		"guarantee to take exactly these actions if you run \"%s apply\" now.\n", old.Product, name)
	return saved, unsaved
}

// run returns the saved plan, or "" if there is none.
func (p *ownPlan) run(call *cmdline.Call) string {
	before, _ := os.Stat(p.file) // There is usually none.
	if p.printed == "" {
		p.result, p.err = exec.Supervise(p.command)
	} else {
		p.runThroughPipe()
	}
	after, err := os.Stat(p.file)
	if err != nil || !p.succeeded(call) || !after.Mode().IsRegular() || isUntouched(before, after) {
		return ""
	}
	return p.file
}

func (p *ownPlan) runThroughPipe() {
	stdout := &rewording{to: os.Stdout, printed: p.printed, usual: p.usual}
	var stderr io.Writer = os.Stderr
	if isOneFile(os.Stdout, os.Stderr) { // They share the pipe, and so keep their order.
		stderr = stdout
	}
	p.result, p.err = exec.SuperviseInto(p.command, stdout, stderr)
	stdout.flush()
}

func (p *ownPlan) succeeded(call *cmdline.Call) bool {
	return p.err == nil && (p.result.Code == 0 || p.result.Code == 2 && call.Is("detailed-exitcode", true))
}

// isUntouched tells the plan of an earlier run, which is still there if a wrapper has saved this one elsewhere.
func isUntouched(before, after fs.FileInfo) bool {
	return before != nil && before.ModTime().Equal(after.ModTime())
}

func isOneFile(a, b *os.File) bool {
	first, _ := a.Stat() // SameFile is false without either.
	second, _ := b.Stat()
	return os.SameFile(first, second)
}

// rewording passes a program's output on as it comes, with one text in place of another.
// The program wraps its lines, so a space in that text may be a line break.
type rewording struct {
	to             io.Writer
	printed, usual string
	// pending is the end of the output so far, if that may be the start of printed.
	pending []byte
}

// Write never fails: a reader that has gone, as head does, must not make an error of a plan that has ended well.
func (r *rewording) Write(data []byte) (int, error) {
	text := slices.Concat(r.pending, data)
	flat, printed := flatten(text), flatten([]byte(r.printed))
	if at := bytes.Index(flat, printed); at >= 0 {
		r.pending = slices.Concat(text[:at], []byte(r.usual), text[at+len(printed):])
		r.flush()
		return len(data), nil
	}
	at := max(0, len(text)-len(printed))
	for !bytes.HasPrefix(printed, flat[at:]) {
		at++
	}
	_, _ = r.to.Write(text[:at])
	r.pending = text[at:]
	return len(data), nil
}

func flatten(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), []byte(" ")) }

func (r *rewording) flush() {
	_, _ = r.to.Write(r.pending)
	r.pending = nil
}
