package cliconfig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/cmdline"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
)

// home lays out files in a home directory. In the variables, ~ stands for it.
func home(t *testing.T, variables string, files ...string) (string, environ.Variables) {
	dir := t.TempDir()
	testtools.Write(t, dir, files...)
	return dir, strings.Fields(strings.ReplaceAll("HOME=~ XDG_DATA_DIRS=~/none "+variables, "~", dir))
}

func TestFilesAreThoseThatOpenTofuReads(t *testing.T) {
	for _, c := range []struct{ variables, present, want string }{
		{"", "", ".tofurc"},
		{"", ".terraformrc", ".terraformrc"},
		{"", ".terraformrc .tofurc", ".tofurc"},
		{"", ".config/opentofu/tofurc .config/opentofu/a.tfrc", ".tofurc"},
		{"", ".terraform.d/b.tfrc .terraform.d/credentials.tfrc.json .terraform.d/c.json",
			".tofurc .terraform.d/b.tfrc .terraform.d/credentials.tfrc.json"},
		{"XDG_CONFIG_HOME=~/x", "x/opentofu/tofurc x/opentofu/a.tfrc", "x/opentofu/tofurc x/opentofu/a.tfrc"},
		{"XDG_CONFIG_HOME=~/x", "x/opentofu/tofurc x/opentofu/a.tfrc .terraformrc .terraform.d/other", ".terraformrc"},
		{"TERRAFORM_CONFIG=~/old", ".tofurc .terraform.d/b.tfrc", "old"},
		{"TERRAFORM_CONFIG=~/old TF_CLI_CONFIG_FILE=~/new", "", "new"},
	} {
		dir, variables := home(t, c.variables)
		for name := range strings.FieldsSeq(c.present) {
			testtools.Write(t, dir, name, "")
		}
		if got := strings.ReplaceAll(strings.Join(Files(variables.Get), " "), dir+"/", ""); got != c.want {
			t.Errorf("with %q and %q: got %q, want %q", c.variables, c.present, got, c.want)
		}
	}
}

func TestMethods(t *testing.T) {
	const mirrors = "provider_installation {\r\n  dev_overrides {\r\n    \"acme/a\" = \"/dev\"\r\n  }\r\n  # A comment.\r\n" +
		"  filesystem_mirror { path = \"m\" }\r\n  network_mirror { url = \"https://m\" }\r\n  direct {}\r\n}\r\n"
	for _, c := range []struct {
		flag, want string
		files      []string
	}{
		{"", "direct", nil},
		{"", "filesystem_mirror ~/root/terraform.d/plugins filesystem_mirror ~/.terraform.d/plugins filesystem_mirror ~/.local/share/terraform/plugins direct",
			[]string{"root/terraform.d/plugins/a", "", ".terraform.d/plugins/a", "", ".local/share/terraform/plugins/a", ""}},
		{"", "filesystem_mirror ~/root/m network_mirror https://m direct",
			[]string{".terraform.d/a.tfrc", mirrors, ".terraform.d/plugins/a", ""}},
		{"-plugin-dir=p", "filesystem_mirror ~/root/p", []string{".tofurc", mirrors}},
		{"", "filesystem_mirror /m direct",
			[]string{".tofurc", `{"provider_installation": {"filesystem_mirror": [{"path": "/m"}], "direct": [{}]}}`}},
		{"", "", []string{".tofurc", "provider_installation {}"}},
	} {
		dir, variables := home(t, "", c.files...)
		call := cmdline.Parse(strings.Fields("-chdir="+dir+"/root init "+c.flag), variables.Get)
		config := Load(variables)
		testtools.Must(t, config.Fault)
		var words []string
		for _, method := range config.Methods(&call) {
			words = append(words, strings.TrimSpace(string(method.Kind)+" "+strings.ReplaceAll(method.Location, dir, "~")))
		}
		if got := strings.Join(words, " "); got != c.want {
			t.Errorf("%q: got %q, want %q", c.files, got, c.want)
		}
	}
}

func TestAFaultHasItsPlaceAndNoSecret(t *testing.T) {
	for text, place := range map[string]string{
		"credentials \"a\" {\n  token = secret\n}":             ".tofurc:2",
		"\nprovider_installation {\n  secret {}\n}":            ".tofurc:3",
		"provider_installation {}\nprovider_installation {}":   ".tofurc:2",
		`provider_installation = "secret"`:                     ".tofurc",
		`credentials "a" { secret = 99999999999999999999999 }`: ".tofurc",
	} {
		dir, variables := home(t, "", ".tofurc", text)
		fault := Load(variables).Fault
		if fault == nil || !strings.Contains(fault.Error(), place) ||
			strings.Contains(strings.ReplaceAll(fault.Error(), dir, ""), "secret") {
			t.Errorf("%q: %v", text, fault)
		}
	}
}

func TestTokens(t *testing.T) {
	const helper = ".terraform.d/plugins/terraform-credentials-vault_v"
	dir, variables := home(t, "TF_TOKEN_my__host_example=variable",
		".tofurc", "credentials \"my-host.example\" { token = \"no\" }\ncredentials \"Block.example:443\" { token = \"block\" }\n"+
			"credentials \"file.example\" { token = \"no\" }\ncredentials_helper \"vault\" { args = [\"helper\"] }",
		".terraform.d/credentials.tfrc.json", `{"credentials": {"file.example": {"token": "file"}}}`,
		helper+"1.9.0", "#!/bin/sh\nexit 1", helper+"1.10.0",
		"#!/bin/sh\n[ $3 != broken.example ] || { echo secret; echo secret >&2; exit 1; }\necho \"{\\\"token\\\": \\\"$*\\\"}\"")
	testtools.Must(t, os.Chmod(filepath.Join(dir, helper+"1.10.0"), 0o755))
	config := Load(variables)
	for host, want := range map[string]string{
		"my-host.example": "variable", "block.example": "block", "file.example": "file", "other.example": "helper get other.example",
	} {
		if got, err := config.Token(t.Context(), host); got != want || err != nil {
			t.Errorf("%s: got %q, %v", host, got, err)
		}
	}
	if _, err := config.Token(t.Context(), "broken.example"); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("a failing helper gives %v", err)
	}
}

func TestTheLoginForTheLongestPrefixWins(t *testing.T) {
	dir, variables := home(t, "",
		".tofurc", "oci_credentials \"a.example\" {\n  username = \"block\"\n  password = \"p\"\n}",
		".docker/config.json",
		`{"auths": {"a.example": {"auth": "ZmlsZTpw"}, "a.example/deep": {"auth": "ZmlsZTpw"}}, "credsStore": "store"}`,
		"docker-credential-store", "#!/bin/sh\nread -r url; echo \"{\\\"Username\\\": \\\"$url\\\", \\\"Secret\\\": \\\"p\\\"}\"")
	testtools.Must(t, os.Chmod(filepath.Join(dir, "docker-credential-store"), 0o755))
	t.Setenv("PATH", dir)
	for pair := range slices.Chunk([]string{
		"a.example/deeper", "block", "a.example/deep/x", "file", "b.example/x", "https://b.example",
	}, 2) {
		if got, err := Load(variables).Login(t.Context(), pair[0]); got != (Login{Username: pair[1], Password: "p"}) || err != nil {
			t.Errorf("%s: got %v, %v", pair[0], got, err)
		}
	}
}
