package config

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

// manifestOf writes modules.json from triples of key, source and version.
func manifestOf(triples ...string) string {
	var records []manifestEntry
	for i := 0; i < len(triples); i += 3 {
		records = append(records,
			manifestEntry{Key: triples[i], Source: triples[i+1], Version: triples[i+2], Dir: ".terraform/modules/" + triples[i]})
	}
	data, _ := json.Marshal(map[string][]manifestEntry{"Modules": records})
	return string(data)
}

// spellings pairs sources with what OpenTofu records for them. No two are the same source.
var spellings = [][2]string{
	{"a/b/c", "registry.opentofu.org/a/b/c"},
	{"A/b/c", "registry.opentofu.org/A/b/c"},
	{"a/b/c//./x/../sub/", "registry.opentofu.org/a/b/c//sub"},
	{"registry.terraform.io/a/b/c", "registry.terraform.io/a/b/c"},
	{"Example.COM:443/a/b/c", "example.com/a/b/c"},
	{"example.com:8443/a/b/c", "example.com:8443/a/b/c"},
	{"github.com/a/b", "git::https://github.com/a/b.git"},
	{"github.com/a/b/c/d", "git::https://github.com/a/b.git//c/d"},
	{"github.com/a/b.git/c//e?ref=f/g&depth=1", "git::https://github.com/a/b.git//c/e?ref=f/g&depth=1"},
	{"git::github.com/a/b?ref=v2", "git::https://github.com/a/b.git?ref=v2"},
	{"git::https://github.com/a/b", "git::https://github.com/a/b"},
	{"git@github.com:a/b.git", "git::ssh://git@github.com/a/b.git"},
	{"git@example.com:m.git?ref=v1&depth=1", "git::ssh://git@example.com/m.git?depth=1&ref=v1"},
	{"git@example.com:m.git?ref=v2&depth=1", "git::ssh://git@example.com/m.git?depth=1&ref=v2"},
	{"git::git@example.com:/a b/m//sub/?ref=f/g+h@1", "git::ssh://git@example.com/a%20b/m//sub?ref=f%2Fg+h%401"},
	{"git@example.com:a/b/c/d", "git::ssh://git@example.com/a/b/c/d"},
	{"git::ssh://git@example.com/m.git?ref=v1&depth=1", "git::ssh://git@example.com/m.git?ref=v1&depth=1"},
	{"git::https://example.com/m.git//./sub?ref=v1", "git::https://example.com/m.git//sub?ref=v1"},
	{"git::https://example.com/m.git/sub?ref=v1", "git::https://example.com/m.git/sub?ref=v1"},
	{"git::https://example.com/m.git//?ref=v1", "git::https://example.com/m.git?ref=v1"},
	{"git::https://example.com/m.git//.?ref=v1", "git::https://example.com/m.git//.?ref=v1"},
	{"hg::https://example.com/m.git?ref=v1", "hg::https://example.com/m.git?ref=v1"},
	{"https://[::1]/m.zip?next=https://a//b", "https://[::1]/m.zip?next=https://a//b"},
	{"oci://example.com/m//sub/.?tag=1", "oci://example.com/m//sub?tag=1"},
	{"s3.amazonaws.com/bucket/m.zip", "s3::https://s3.amazonaws.com/bucket/m.zip"},
	{"bucket.s3-eu-west-1.amazonaws.com/a b.zip?version=1", "s3::https://s3-eu-west-1.amazonaws.com/bucket/a%20b.zip?version=1"},
	{"bucket.s3.eu-west-1.amazonaws.com/m.zip//sub", "s3::https://s3.eu-west-1.amazonaws.com/bucket/m.zip//sub"},
	{"www.googleapis.com/storage/v1/bucket/m.zip", "gcs::https://www.googleapis.com/storage/v1/bucket/m.zip"},
	{"/srv/m", "file:///srv/m"},
	{"git::/srv/m//sub?ref=v1", "git::file:///srv/m//sub?ref=v1"},
	{"bitbucket.org/a/b//c", "git::https://bitbucket.org/a/b.git//c"},
}

func TestSourcesMatchAsOpenTofuRecordsThem(t *testing.T) {
	for i, pair := range spellings {
		same(t, pair[0], ParseSource(pair[0]).String(), pair[1])
		for j, other := range spellings {
			same(t, pair[0]+" against "+other[1], sourceID(pair[0]) == sourceID(other[1]), i == j)
		}
	}
}

func TestDownloadsCountUnlessInitWillReplaceThem(t *testing.T) {
	const registry = "registry.opentofu.org/a/b/c"
	files := []string{
		"main.tf", call("same", "a/b/c", `version = "~> 1.0"`) + call("newer", "a/b/c", `version = "2.0.0"`) +
			call("other", "a/b/d") + call("unknown", "${var.x}") +
			call("lifted", "a/b/c", `version = "2.0.0"`) + call("one", "./m") + call("two", "./m"),
		"override.tf", "module \"lifted\" { version = null }\n", "m/main.tf", call("inner", "a/b/c"),
	}
	var records []string
	for key := range strings.FieldsSeq("same newer other unknown lifted one.inner two.inner stale") {
		records, files = append(records, key, registry, "1.2.0"), append(files, ".terraform/modules/"+key+"/main.tf", "")
	}
	p := newProject(t, append(files, ".terraform/modules/modules.json", manifestOf(records...))...)
	found := func(change func(*Request)) string {
		var keys []string
		for _, module := range p.load(change)[0].Modules {
			if key, downloaded := strings.CutPrefix(p.relative(module.Dir), ".terraform/modules/"); downloaded {
				keys = append(keys, key)
			}
		}
		return strings.Join(keys, " ")
	}
	same(t, "plan", found(func(*Request) {}), "same unknown lifted one.inner two.inner")
	same(t, "init", found(func(r *Request) { r.Installing = true }), "same lifted one.inner two.inner")
	same(t, "init -upgrade", found(func(r *Request) { r.Installing, r.Replacing = true, true }), "")
	p.write(".terraform/modules/modules.json", `{"Modules": [`)
	same(t, "a broken manifest", found(func(*Request) {}), "")
}

// TestOpenTofuAgreesOnSpellings relies on validate, which compares each call with its record and downloads nothing.
func TestOpenTofuAgreesOnSpellings(t *testing.T) {
	tofu := testtools.Need(t, "tofu-1.11.5")
	calls := []string{call("changed", "git::https://github.com/a/b")}
	records := []string{"changed", "git::https://github.com/a/b.git", ""}
	files := []string{".terraform/modules/changed/main.tf", ""}
	for i, pair := range spellings {
		if !strings.HasPrefix(pair[0], "bitbucket.org") { // OpenTofu asks the host about that one.
			name := fmt.Sprint("m", i)
			calls = append(calls, call(name, pair[0]))
			records = append(records, name, pair[1], "")
			files = append(files, ".terraform/modules/"+name+"/main.tf", "")
		}
	}
	validate := exec.Command(tofu, "validate", "-no-color")
	files = append(files, "main.tf", strings.Join(calls, ""), ".terraform/modules/modules.json", manifestOf(records...))
	validate.Dir = newProject(t, files...).dir
	validate.Env = []string{"HOME=" + validate.Dir}
	output, _ := validate.CombinedOutput()
	if strings.Count(string(output), "Error: ") != 1 || !strings.Contains(string(output), `in module "changed"`) {
		t.Errorf("want one changed source, got:\n%s", output)
	}
}
