package discover

import (
	"fmt"
	"strings"
	"testing"

	"tofuw/internal/catalog"
	"tofuw/internal/dev/testregistry"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/release"
	"tofuw/internal/settings"
)

// BenchmarkRememberedProviders is a warm check, with remembered answers, of 300 roots, each with five locked providers.
func BenchmarkRememberedProviders(b *testing.B) {
	registries := testregistry.Start(b)
	b.Chdir(b.TempDir())
	for i := range 300 {
		var resources, lock string
		for name := range strings.FieldsSeq("a b c d e") {
			version := fmt.Sprintf("1.%d.0", i%10)
			hashes := registries.OpenTofu.Provider(testregistry.Provider{Source: "hashicorp/" + name, Version: version})
			resources += "resource \"" + name + "_thing\" \"a\" {}\n"
			lock += fmt.Sprintf("provider \"registry.opentofu.org/hashicorp/%s\" {\n  version = %q\n  hashes = [%s]\n}\n",
				name, version, strings.Repeat(`"`+hashes[release.Host().String()]+`", `, 14))
		}
		testtools.Write(b, fmt.Sprint("r", i), "main.tf", resources, ".terraform.lock.hcl", lock)
	}
	c := catalog.New(settings.Settings{CacheDir: b.TempDir()}, catalog.Unobserved{})
	env := project.Environment{Variables: environ.Variables{"TF_CLI_CONFIG_FILE=" + registries.Config}}
	first := project.NewTree(c, ".", env)
	_, err := Roots(first, Selection{Dirs: []string{"."}, Recursive: true, Fetch: true})
	testtools.Must(b, err)
	first.Save()
	for b.Loop() {
		roots, err := Roots(project.NewTree(c, ".", env), Selection{Dirs: []string{"."}, Recursive: true})
		testtools.Must(b, err)
		for _, root := range roots.Selected {
			if d := root.CheckOn(release.First, release.First); len(finding.Errors(d.Findings)) > 0 || d.ProvidersUnasked {
				b.Fatal("the providers of", root.Name(), "were not found sound")
			}
		}
	}
}
