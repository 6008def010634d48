//go:build unix

package rehearse

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/safefile"
)

func TestOfAHomeOnlyWhatAUnitNeedsIsCopied(t *testing.T) {
	const dependency, repository = `dependency "net" { config_path = "../net" }`, ".git/HEAD"
	for _, c := range []struct {
		name, unit  string
		files, want []string
	}{
		{"a repository of its own", "work/live/app", []string{repository, "", "work/.git", ""}, []string{"work"}},
		{"a tree", "work/live/app", []string{repository, "", "work/live/root.hcl", ""}, []string{"work/live"}},
		{"a lone unit", "work/app", []string{repository, ""}, []string{"work/app"}},
		{"a dependency", "work/app", []string{repository, "", "work/app/terragrunt.hcl", dependency}, []string{"work"}},
		{"one in the home itself", "app", []string{repository, "", "app/terragrunt.hcl", dependency}, []string{"net", "app"}},
		{"a source, with no repository", "app",
			[]string{"app/terragrunt.hcl", `terraform { source = "../m" }`, "m/main.tf", ""}, []string{"m", "app"}},
		{"a job whose home is its checkout", "live/app", []string{repository, "", "root.hcl", ""}, []string{"."}},
	} {
		home := safefile.Physical(t.TempDir())
		testtools.Write(t, home, append([]string{c.unit + "/terragrunt.hcl", ""}, c.files...)...)
		env := environ.Variables{"HOME=" + home}
		var got []string
		for _, part := range extentOf(openUnit(filepath.Join(home, c.unit), env), env).parts {
			part, _ = filepath.Rel(home, part)
			got = append(got, part)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q", c.name, got)
		}
	}
}

func TestAUnitBelowAHomeThatIsARepository(t *testing.T) {
	e := newExample(t, ".terraform.d/.keep", "", "net/main.tf", `output "id" { value = 1 }`, "net/terragrunt.hcl", "",
		"app/main.tf", "variable \"at\" {}\n"+data("a", "var.at"),
		"app/terragrunt.hcl",
		"dependency \"net\" { config_path = \"../net\" }\n"+
			"inputs = { at = \"${get_path_from_repo_root()}${dependency.net.outputs.id}\" }\n")
	e.withTerragrunt()
	e.setenv("HOME=" + e.root)
	e.run("git", "init -q")
	e.run(terragruntTool, "run --all apply")
	e.expect(e.rehearseUnits("app")[0], report.Same, "0 changes")
}

func TestTheStateOfAUnitAndItsDependencyIsFoundThroughALink(t *testing.T) {
	e := newExample(t, "code/net/main.tf", `output "id" { value = 1 }`, "code/app/main.tf",
		"variable \"id\" {}\n"+data("a", "var.id"),
		"net/terragrunt.hcl", `terraform { source = "../code/net" }`,
		"app/terragrunt.hcl",
		"terraform { source = \"../code/app\" }\ndependency \"net\" { config_path = \"../net\" }\n"+
			"inputs = { id = dependency.net.outputs.id }\n")
	e.withTerragrunt()
	e.run("git", "init -q")
	link := filepath.Join(t.TempDir(), "link")
	testtools.Must(t, os.Symlink(e.top, link))
	e.setenv("PWD=" + filepath.Join(link, "root"))
	e.run(terragruntTool, "apply --working-dir net -auto-approve", "apply --working-dir app -auto-approve")
	e.expect(e.rehearseUnits("app")[0], report.Same, "0 changes", "1 resource")
}
