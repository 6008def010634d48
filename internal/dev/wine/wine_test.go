//go:build linux && amd64

package wine

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/creack/pty"

	"tofuw/internal/dev/testtools"
)

func TestTheWindowsBuild(t *testing.T) {
	m := boot(t)
	for name, test := range map[string]func(*testing.T, *machine){
		"install": install, "company mirror": companyMirror, "hand-over": handOver, "pin": pin, "on PATH": onPath,
		"shim": shim, "prune": prune, "colour": colour, "state check": stateCheck,
		"status": status, "rehearse": rehearse, "rehearsal interrupted": rehearsalInterrupted,
	} {
		t.Run(name, func(t *testing.T) { test(t, m) })
	}
}

func install(t *testing.T, m *machine) {
	u := m.newUser(t)
	u.run("install 1.6.2 1.11", 0)
	u.run("cache list", 0, "1.6.2", "1.11.5")
	u.with("TOFUW_OFFLINE=1").run("plan", 0, "ran 1.11.5")
	for _, mirror := range []string{onDrive(m.mirror.Dir), "file:///Z:" + m.mirror.Dir, "file://Z:" + m.mirror.Dir} {
		m.newUser(t).with("TOFUW_MIRROR="+mirror).run("init", 0, "ran 1.12.6")
	}
}

// companyMirror wants the login from _netrc, and resets the first connection.
func companyMirror(t *testing.T, m *machine) {
	var requests atomic.Int64
	u := m.newUser(t).with("TOFUW_MIRROR=" + listen(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case requests.Add(1) == 1:
			connection, _, _ := http.NewResponseController(w).Hijack()
			_ = connection.(*net.TCPConn).SetLinger(0)
			_ = connection.Close()
		case password != "letmein":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			m.serve(w, r)
		}
	}))
	profiles, _ := filepath.Glob(filepath.Join(m.prefix, "drive_c", "users", "*"))
	for _, profile := range profiles {
		testtools.Write(t, profile, "_netrc", "machine 127.0.0.1\r\nlogin ci\r\npassword letmein\r\n")
	}
	u.run("install 1.12.6", 0)
}

func handOver(t *testing.T, m *machine) {
	u := m.newUser(t, "main.tf", "locals {}\r\n")
	for _, name := range []string{"console", "init"} {
		for _, code := range []int{0, 1, 2, 11} {
			args := []string{name, "-var", `a=b  'c' "d" %PATH% ^ & * \`, `-var=m={"k":"é\\"}`, ""}
			command := u.with("STANDIN_EXIT=" + strconv.Itoa(code)).command(args...)
			command.Stdin = strings.NewReader("2+3\r\n\x1a\n")
			u.expect(command, code, fmt.Sprintf("ran 1.12.6 %q\n2+3\r\n\x1a\n", args))
		}
	}
}

func pin(t *testing.T, m *machine) {
	u := m.newUser(t, ".opentofu-version", "\ufeff1.11\r\n", "live/net/main.tf", "locals {}\r\n")
	u.run(`-chdir=live\net plan`, 0, "ran 1.11.5")
	u.run("pin 1.6.2", 0)
	u.run(`resolve live\net`, 0, "1.6.2")
}

func stateCheck(t *testing.T, m *machine) {
	const protected = `{"version": 4, "terraform_version": "1.12.6", "serial": 1, "lineage": "a", "resources": [{"mode": "managed", "type": "terraform_data",
		"name": "db", "instances": [{"schema_version": 0, "attributes": {}, "skip_destroy": true}]}]}`
	u, elsewhere := m.newUser(t, ".opentofu-version", "1.11", "main.tf", "locals {}\n", "sub/main.tf", "locals {}\n"), t.TempDir()
	testtools.Write(t, elsewhere, "protected", protected, "clean", strings.Replace(protected, `, "skip_destroy": true`, "", 1))
	relative, err := filepath.Rel(u.dir, elsewhere)
	testtools.Must(t, err)
	rooted := strings.TrimPrefix(onDrive(elsewhere), "Z:")
	for _, dir := range []string{onDrive(elsewhere), rooted, elsewhere, relative, "Z:" + relative} {
		u.run("destroy -state="+dir+`\protected`, 1, "skip_destroy", "terraform_data.db")
		u.run("destroy -state="+dir+`\clean`, 0, "ran 1.11.5")
	}
	u.run("-chdir=sub destroy -state="+rooted+`\protected`, 1, "terraform_data.db")
	testtools.Write(t, u.dir, "sub/terraform.tfstate", protected)
	u.run("-chdir="+strings.TrimPrefix(onDrive(u.dir), "Z:")+`\sub destroy`, 1, "terraform_data.db")
}

func status(t *testing.T, m *machine) {
	u := m.newUser(t, "live/.opentofu-version", "1.11.5\r\n", "live/net/main.tf", "locals {}\r\n", "live/old/main.tf", "locals {}\r\n",
		"live/db/main.tf", "module \"m\" {\r\n  source = \"../../modules/m\"\r\n}\r\n",
		"modules/m/main.tf", "action \"a\" \"b\" {}\r\n")
	u.run("status", 0, "3 roots", "2 ready", "1 blocked", "1.11.5")
	u.run("status -exclude live/old", 0, "2 roots")
	u.run(`status -exclude live\old`, 0, "2 roots")
	u.run(`status -format json live\db`, 0, `"dir": "live/db"`, `"file": "live/.opentofu-version"`, `"verdict": "blocked"`)
}

func onPath(t *testing.T, m *machine) {
	// Neither another tofuw nor a Go program that is not OpenTofu may pass for a release.
	u := m.newUser(t, "a/tofu.exe", testtools.Read(t, m.tofuw), "1.9.1/tofu.exe", testtools.Read(t, m.standIn))
	u.with("WINEPATH="+onDrive(u.dir+"/a")+";"+onDrive(u.dir+"/1.9.1")).run("plan", 0, "ran 1.12.6")
}

func shim(t *testing.T, m *machine) {
	u := m.newUser(t, "bin/tofuw.exe", testtools.Read(t, m.tofuw), "taken/tofu.exe", testtools.Read(t, m.standIn))
	tofuw, tofu := filepath.Join(u.dir, "bin", "tofuw.exe"), filepath.Join(u.dir, "bin", "tofu.exe")
	upgrade := func() {
		t.Helper()
		testtools.Must(t, os.Remove(tofuw))
		testtools.Write(t, u.dir, "bin/tofuw.exe", testtools.Read(t, m.tofuw))
		u.via(tofuw).run("shim", 0, "runs tofuw")
		a, errA := os.Stat(tofuw)
		b, errB := os.Stat(tofu)
		if errA != nil || errB != nil || !os.SameFile(a, b) {
			t.Fatal("the shim is not the new tofuw")
		}
	}
	u.via(tofuw).run("shim", 0, "runs tofuw")
	finish := u.via(tofu).keepRunning()
	upgrade()
	finish()
	upgrade()
	if files, _ := os.ReadDir(filepath.Dir(tofu)); len(files) != 2 {
		t.Errorf("the directory holds %v", files)
	}
	u.via(tofu).run("plan", 0, "ran 1.12.6")

	u.via(tofuw).run("shim taken", 1, "is not this tofuw")
	if testtools.Read(t, u.dir, "taken", "tofu.exe") != testtools.Read(t, m.standIn) {
		t.Error("another program was replaced")
	}
}

func prune(t *testing.T, m *machine) {
	u := m.newUser(t)
	u.run("install 1.11.5 1.12.6", 0)
	finish := u.keepRunning()
	u.run("cache prune -all", 0, "1.11.5", "Removed 1 release")
	u.with("TOFUW_OFFLINE=1").run("plan", 0, "ran 1.12.6")
	finish()
	u.run("cache prune -all", 0, "1.12.6")
}

// colour has the stand-in say how tofuw left the console.
func colour(t *testing.T, m *machine) {
	u := m.newUser(t, "main.tf", "locals {\n  a = assumenotnull(1)\n}\n").with("TOFUW_VERSION=1.12.6")
	u.run("install", 0)
	for setting, want := range map[string]string{"NO_COLOR=": "colour=true", "NO_COLOR=1": "colour=false"} {
		command := u.with(setting).command("init")
		terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 50, Cols: 200})
		testtools.Must(t, err)
		screen, _ := io.ReadAll(terminal) // It ends with an error when the program does.
		if err := errors.Join(command.Wait(), terminal.Close()); err != nil || !strings.Contains(string(screen), want) {
			t.Errorf("%s: %v, on the screen %q", setting, err, screen)
		}
	}
}
