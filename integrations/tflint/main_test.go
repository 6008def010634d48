package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

func TestWithRealTflint(t *testing.T) {
	tflint, dir := testtools.Need(t, "tflint"), t.TempDir()
	if output, err := exec.Command("go", "build", "-o", filepath.Join(dir, "plugins", "tflint-ruleset-tofuw"), ".").
		CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	const base = "plugin \"terraform\" {\n  enabled = false\n}\nplugin \"tofuw\" {\n  enabled = true\n"
	testtools.Write(t, dir,
		"pinned.hcl", base+"}\n",
		"recent.hcl", base+
			"  opentofu_version = \"1.13\"\n  portable = true\n}\nrule \"tofuw_removed_without_lifecycle\" {\n"+
			"  enabled = false\n}\n",
		"live/.opentofu-version", "1.10",
		"live/main.tf",
		"locals {\n  a = urldecode(\"é\") == assumenotnull(1)\n  # tflint-ignore: tofuw_function\n  b = assumenotnull(1)\n}\n"+
			"removed {\n  from = a_b.c\n}\nmodule \"m\" {\n  source = \"./m\"\n}\n",
		"live/m/main.tf", "variable \"a\" {\n  ephemeral = true\n}\n",
	)
	for settings, want := range map[string][]string{
		"pinned.hcl": {
			"live/m/main.tf:2:3: Error - OpenTofu 1.10.10 does not support ephemeral on a variable",
			"live/main.tf:2:25: Error - OpenTofu 1.10.10 does not support the assumenotnull function",
			"live/main.tf:6:1: Warning - With no lifecycle in a removed block, OpenTofu forgets",
		},
		"recent.hcl": {"live/main.tf:2:7: Error - Terraform does not support the urldecode",
			"live/main.tf:2:25: Error - Terraform does not support the assumenotnull"},
	} {
		command := exec.Command(tflint, "--chdir=live", "--format=compact", "--config="+filepath.Join(dir, settings))
		command.Dir = dir
		command.Env = []string{"TFLINT_PLUGIN_DIR=" + filepath.Join(dir, "plugins"), "HOME=" + dir, "PATH=" + os.Getenv("PATH")}
		output, _ := command.CombinedOutput()
		if command.ProcessState.ExitCode() != 2 || strings.Count(string(output), "(tofuw_") != len(want) {
			t.Errorf("%s: %v\n%s", settings, command.ProcessState, output)
		}
		for _, line := range want {
			if !strings.Contains(string(output), line) {
				t.Errorf("%s: the output lacks %q:\n%s", settings, line, output)
			}
		}
	}
}
