//go:build unix

package script

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
	"tofuw/internal/rehearse"
)

func TestOnlyAPlanThatWasJustSavedIsTheOldSide(t *testing.T) {
	for _, c := range []struct {
		program, flag string
		serves        bool
	}{
		{`echo new >"$0"`, "-no-color", true},
		{`echo new >"$0"; exit 2`, "-detailed-exitcode", true},
		{`echo new >"$0"; exit 2`, "-no-color", false},
		{`echo new >"$0"; exit 1`, "-detailed-exitcode", false},
		{`true`, "-no-color", false}, // As when a wrapper saves it elsewhere.
		{`rm "$0"; mkfifo "$0"`, "-no-color", false},
	} {
		file := filepath.Join(t.TempDir(), "saved")
		testtools.Write(t, "", file, "an earlier plan")
		testtools.Must(t, os.Chtimes(file, time.Time{}, time.Unix(1, 0)))
		call := cmdline.Parse([]string{"plan", "-out", file, c.flag}, environ.Variables{}.Get)
		command := exec.Command{Path: "/bin/sh", Args: []string{"-c", c.program, file}}
		if saved := newOwnPlan(command, &call, rehearse.Program{}, t.TempDir()).run(&call); (saved == file) != c.serves {
			t.Errorf("%+v: got %q", c, saved)
		}
	}
}

func TestAnOutFlagOfAWrapperWinsOverTofuws(t *testing.T) {
	command := exec.Command{Env: []string{"TF_IN_AUTOMATION=1", "TF_CLI_ARGS_plan=-var 'a=b c'"}}
	call := cmdline.Parse([]string{"plan"}, environ.Variables(command.Env).Get)
	own := newOwnPlan(command, &call, rehearse.Program{}, "/private folder")
	for want, args := range map[string][]string{own.file: {"plan"}, "theirs": {"plan", "-out=theirs"}} {
		got := cmdline.Parse(args, environ.Variables(own.command.Env).Get)
		if variable, _ := got.Value("var"); want == "" || got.File("out") != want || variable != "a=b c" {
			t.Errorf("%q has %+v", args, got.Flags)
		}
	}
}
