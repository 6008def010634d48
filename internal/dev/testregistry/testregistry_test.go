package testregistry

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

func TestTheRealProgramsAcceptTheRegistries(t *testing.T) {
	both := Start(t)
	for name, registry := range map[string]*Registry{"terraform": both.Terraform, "tofu-1.9.1": both.OpenTofu} {
		dir := t.TempDir()
		hashes := registry.Provider(Provider{Source: "acme/null", Version: "1.0.0", Runs: true})
		registry.Module("acme/shed/any", "2.0.0", "main.tf", "terraform {\n  required_providers {\n"+
			"    null = { source = \"acme/null\" }\n  }\n}\nresource \"null_resource\" \"a\" {}\n")
		registry.Demand("secret")
		testtools.Write(t, dir, "main.tf", "module \"shed\" {\n  source = \"acme/shed/any\"\n}\n")
		run := func(command, token string) error {
			cmd := exec.Command(testtools.Need(t, name), command, "-no-color")
			cmd.Dir = dir
			cmd.Env = []string{
				"HOME=" + dir, "CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE=" + both.Config,
				"TF_TOKEN_" + strings.ReplaceAll(registry.Host, ".", "_") + "=" + token,
			}
			output, err := cmd.CombinedOutput()
			t.Logf("%s %s:\n%s", name, command, output)
			return err
		}
		if run("init", "wrong") == nil {
			t.Errorf("%s got in with a wrong token", name)
		}
		testtools.Must(t, run("init", "secret"))
		testtools.Must(t, run("validate", "secret"))
		if !strings.Contains(testtools.Read(t, dir, ".terraform.lock.hcl"), hashes["plan9_arm"]) {
			t.Errorf("%s did not lock the signed hashes", name)
		}
		if !slices.Contains(registry.Requests(), Request{"/providers/acme/null/versions", "Bearer secret"}) {
			t.Errorf("the request of %s was not recorded", name)
		}
	}
}
