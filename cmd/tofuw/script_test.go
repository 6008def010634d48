//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"tofuw/internal/dev/testmirror"
)

// TestScripts plays testdata/script. A stub release prints "ran VERSION ARGS".
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "PATH="+filepath.Dir(fixture.tofuw)+":/usr/bin:/bin",
				"HOME="+filepath.Join(env.WorkDir, ".home"),
				"TOFUW_CACHE_DIR="+filepath.Join(env.WorkDir, ".cache"),
				"TOFUW_MIRROR="+fixture.url, "TOFUW_SIGNING_KEY="+fixture.mirror.KeyFile,
				"TOFUW="+fixture.tofuw, "MIRROR_DIR="+fixture.mirror.Dir, noRegistry)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARG... runs tofuw, and checks its exact status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code, err := 0, ts.Exec("tofuw", args[1:]...)
				if exit, failed := errors.AsType[*exec.ExitError](err); failed {
					code = exit.ExitCode()
				} else {
					ts.Check(err) // It never started.
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit %d, want %s", code, args[0])
				}
			},
			// saveplan FILE VERSION [destroy|terraform] writes a saved plan.
			"saveplan": func(ts *testscript.TestScript, _ bool, args []string) {
				message := append([]byte{0x08, 3, 0x72, byte(len(args[1]))}, args[1]...)
				for _, kind := range args[2:] {
					message = append(message, map[string][]byte{"destroy": {0x88, 1, 1}, "terraform": {0xc8, 1, 1}}[kind]...)
				}
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), testmirror.Zip(testmirror.Member{Name: "tfplan", Contents: message}), 0o644))
			},
			// stub FILE VERSION writes a stub release.
			"stub": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[0])), 0o755))
				ts.Check(writeProgram(ts.MkAbs(args[0]), stub(args[1])))
			},
			// compile FILE puts a program in a script's place that does the same.
			"compile": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(writeProgram(ts.MkAbs(args[0]), []byte(ts.ReadFile(args[0]))))
			},
			"isjson": func(ts *testscript.TestScript, _ bool, args []string) {
				if !json.Valid([]byte(ts.ReadFile(args[0]))) {
					ts.Fatalf("%s is not JSON", args[0])
				}
			},
		},
	})
}
