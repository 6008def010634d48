//go:build linux && amd64

package wine

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/safefile"
)

// planningUser has a planner as Terraform on PATH and as OpenTofu 1.10.7 on the mirror.
// folders is a glob for what a rehearsal may leave.
func planningUser(t *testing.T, m *machine) (u user, folders string) {
	u = m.newUser(t, ".opentofu-version", "1.10.7\r\n")
	bin := t.TempDir()
	testtools.Write(t, bin, "terraform.exe", testtools.Read(t, m.planner))
	testtools.Write(t, bin, "terragrunt.cmd", "@%TG_TF_PATH% %*\r\n") // As a package manager's shim, it is no .exe.
	for root, action := range map[string]string{"my same": "update", "other": "delete"} {
		testtools.Write(t, filepath.Join(u.dir, root), "main.tf", "locals {}\r\n", "Terraform", "update", "OpenTofu", action)
	}
	return u.with("WINEPATH="+onDrive(bin), "PROGRAMS="+onDrive(bin)), filepath.Join(m.prefix,
		"drive_c", "users", "*", "*", "tofuw-rehearse-*")
}

func rehearse(t *testing.T, m *machine) {
	u, folders := planningUser(t, m)
	u.run("rehearse -allow-empty -recursive -from terraform", 1, "same       my same", "a.b: update → delete")
	u.expect(u.command("rehearse", "-allow-empty", "-run",
		`cd "my same" && terraform init && terraform plan "-var=a=b c"`, "-run", `cd other && terraform plan`), 1,
		`Terraform plans with ["-var=a=b c" "-lock=false"]`,
		"same       my same  Terraform 1.15.5 → OpenTofu 1.10.7", "differs    other")
	u.expect(u.command("rehearse", "-run", `cd other && terraform apply || tofu apply`), 2,
		"tried to run terraform apply, which was refused", "tried to run tofu apply, which was refused")
	const byPath = `cd other && terragrunt --tf-path %PROGRAMS%\terraform.exe `
	u.expect(u.command("rehearse", "-allow-empty", "-run", byPath+"plan", "-run", byPath+"apply"),
		1, "differs    other", "tried to run terraform apply, which was refused")
	if left, _ := filepath.Glob(folders); len(left) > 0 || safefile.Exists(filepath.Join(u.dir, "other", "applied")) {
		t.Errorf("it has applied, or left %q", left)
	}
}

// rehearsalInterrupted has the command's plan show that it is alive, by writing a file again and again.
func rehearsalInterrupted(t *testing.T, m *machine) {
	u, _ := planningUser(t, m)
	testtools.Write(t, u.dir, "other/slow", "")
	heartbeat := filepath.Join(u.dir, "other", "heartbeat")
	beats := func() bool {
		_ = os.Remove(heartbeat)
		time.Sleep(time.Second)
		return safefile.Exists(heartbeat)
	}
	await := func(want bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); beats() != want; {
			if time.Now().After(deadline) {
				t.Fatalf("whether the plan runs is not %t", want)
			}
		}
	}
	command := u.command("rehearse", "-run", "cd other && terraform plan")
	testtools.Must(t, command.Start())
	await(true)
	testtools.Must(t, command.Process.Signal(os.Interrupt)) // Wine makes it Ctrl-C.
	_ = command.Wait()
	await(false)
}
