package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/cmdline"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/memo"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
)

// scanTemplates stands in for the preflight's scanner. It finds the outputs that are a call to templatefile.
func scanTemplates(file *syntax.File, _ Kind) (_ []Match, includes []Include) {
	for _, output := range syntax.Blocks(file.Body, "output") {
		if call, ok := syntax.Argument(output, "value").(*hclsyntax.FunctionCallExpr); ok {
			includes = append(includes, Include{Path: PatternOf(call.Args[0])})
		}
	}
	return nil, includes
}

// project is a directory, and what its runs have remembered.
type project struct {
	t          *testing.T
	dir, saved string
	// parsed is how many answers the last run had to work out.
	parsed int
}

func newProject(t *testing.T, files ...string) *project {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testtools.Must(t, err)
	p := &project{t: t, dir: dir}
	p.write(files...)
	return p
}

func (p *project) write(files ...string) { testtools.Write(p.t, p.dir, files...) }

func requestIn(dir string) Request {
	return Request{Dir: dir, DataDir: filepath.Join(dir, ".terraform"), TestDir: filepath.Join(dir, "tests")}
}

// load is one run.
func (p *project) load(changes ...func(*Request)) Config {
	table, request := memo.Open(p.saved), requestIn(p.dir)
	for _, change := range changes {
		change(&request)
	}
	loaded := NewLoader(scanTemplates, table).Load(request)
	if data, changed := table.Save(); changed {
		p.saved = data
	}
	p.parsed = table.Derived()
	return loaded
}

func (p *project) relative(path string) string {
	relative, err := filepath.Rel(p.dir, path)
	testtools.Must(p.t, err)
	return filepath.ToSlash(relative)
}

func (p *project) paths(files []*File) string {
	var paths []string
	for _, file := range files {
		paths = append(paths, p.relative(file.Path))
	}
	return strings.Join(paths, " ")
}

// modules describes each called module as ADDRESS=DIRECTORY, with a ? if it is optional, and then the unchecked calls.
func (p *project) modules(view *View) string {
	var words []string
	for _, module := range view.Modules[1:] {
		words = append(words,
			strings.TrimSuffix(module.Address, ".")+"="+p.relative(module.Dir)+map[bool]string{true: "?"}[module.Optional])
	}
	return strings.Join(append(words, view.UnseenModules()...), " ")
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func call(name, source string, arguments ...string) string {
	return fmt.Sprintf("module %q {\n  source = \"%s\"\n%s\n}\n", name, source, strings.Join(arguments, "\n"))
}

func TestTofuFilesMaskOnlyTheTfFilesOfTheSameName(t *testing.T) {
	var files []string
	for name := range strings.FieldsSeq("a.tf a.tofu a.tf.json b.tf.json b.tofu.json a_override.tf override.tofu z.tf .hidden.tf notes.txt dir.tf/x " +
		"t.tftest.hcl tests/u.tftest.hcl tests/u.tofutest.hcl tests/ignored.tf") {
		files = append(files, name, "")
	}
	p := newProject(t, files...)
	loaded := p.load()
	modern, legacy := loaded.For(release.Version{Major: 1, Minor: 8}), loaded.For(release.Version{Major: 1, Minor: 7})
	same(t, "from 1.8", p.paths(modern.Files()),
		"a.tf.json a.tofu b.tofu.json z.tf a_override.tf override.tofu t.tftest.hcl tests/u.tofutest.hcl")
	same(t, "before", p.paths(legacy.Files()), "a.tf a.tf.json b.tf.json z.tf a_override.tf t.tftest.hcl tests/u.tftest.hcl")
	same(t, "skipped", p.paths(slices.Concat(legacy.Root().Skipped, legacy.SkippedTests)),
		"a.tofu b.tofu.json override.tofu tests/u.tofutest.hcl")
	same(t, "views without .tofu files", len(newProject(t, "a.tf", "").load()), 1)
}

func TestCallsAreFollowed(t *testing.T) {
	p := newProject(t,
		"main.tf", call("plain", "./a")+call("counted", `.\\b`, "count = 0")+
			call("local", "./${local.dir}")+call("variable", "./${var.dir}")+
			call("missing", "./nowhere")+call("remote", "a/b/c")+call("cycle", "${local.loop}")+call("moved", "./nowhere"),
		"values.tf", "locals {\n  dir = \"${local.name}\"\n  name = \"nowhere\"\n  loop = \"./${local.loop}\"\n}\n",
		"override.tf", "locals { name = \"c\" }\n"+call("moved", "./d")+
			"module \"plain\" {\n  lifecycle { enabled = false }\n}\nmodule \"local\" { for_each = {} }\n",
		"a/main.tf", call("again", "../a"), "b/main.tf", call("inner", "../e"),
		"c/main.tf", "", "d/main.tf", "", "e/main.tf", "", "f/main.tf", "",
		"x.tftest.hcl", "run \"r\" {\n  module {\n    source = \"./f\"\n  }\n}\n")
	want := "module.plain=a module.counted=b? module.local=c? module.moved=d module.counted.module.inner=e? module.r=f " +
		"module.variable module.missing module.remote module.cycle"
	same(t, "first sight", p.modules(p.load()[0]), want)
	same(t, "remembered", p.modules(p.load()[0]), want)
	same(t, "parsed again", p.parsed, 0)

	p.write("override.tf", "locals { name = \"f\" }\n"+call("moved", "./d"))
	same(t, "after a local value changes", p.relative(p.load()[0].Root().Callees["local"].Dir), "f")
}

func TestTemplatesInLocalsParseTheirFileOnceMore(t *testing.T) {
	var source strings.Builder
	for i := range 50 {
		fmt.Fprintf(&source,
			"locals { p%d = \"${path.module}/t%d.tpl\" }\noutput \"o%[1]d\" { value = templatefile(local.p%[1]d, {}) }\n", i, i%2)
	}
	p := newProject(t, "main.tf", call("m", "./m"), "m/main.tf", source.String(), "m/t0.tpl", "0", "m/t1.tpl", "1")
	templates := p.load()[0].Modules[1].Templates
	same(t, "calls", len(templates), 50)
	same(t, "paths", p.paths([]*File{templates[0].File, templates[49].File}), "m/t0.tpl m/t1.tpl")
	same(t, "four files and one set of paths", p.parsed, 5)
}

func TestNothingSecretIsRemembered(t *testing.T) {
	const withPassword = "git::https://u:SECRET1@example.com/x.git?ref=SECRET2"
	p := newProject(t,
		"main.tf", call("a", withPassword)+call("b", "git::https://u:${local.password}@example.com/x.git?ref=${local.ref}")+
			call("c", "https://example.com/m.zip?private_token=SECRET3&v=${var.r}")+call("d", "${local.whole}")+
			"output \"o\" { value = templatefile(\"${var.base}/SECRET4\", {}) }\n",
		"values.tf", "locals {\n  password = \"SECRET1\"\n  ref = \"SECRET2\"\n"+
			"  whole = \"git@example.com:x.git?sshkey=SECRET5\"\n  unused = \"SECRET6\"\n}\n",
		"odd.tf", "terraform {\n  required_version = \"https://u:SECRET7@example.com\"\n}\n"+
			call("e", "a/b/c", `version = "x?token=SECRET8"`),
		"broken.tf", "locals { a = \"%{ SECRET9 }\" }\n", "broken.tf.json", `{"locals": {"a": SECRETA}}`,
		"backend.tf", "terraform {\n  backend \"http\" {\n    address = \"https://u:SECRETB@example.com\"\n  }\n}\n",
		".terraform/modules/modules.json", manifestOf("a", withPassword, "", "b", withPassword, ""),
		".terraform/modules/a/main.tf", "", ".terraform/modules/b/main.tf", "")
	for range 2 {
		view := p.load()[0]
		same(t, "modules", p.modules(view), "module.a=.terraform/modules/a module.b=.terraform/modules/b module.c module.d module.e")
		same(t, "download", view.Modules[1].Download.Source, "git::https://example.com/x.git")
		if _, after, found := strings.Cut(p.saved, "SECRET"); found || p.saved == "" {
			t.Errorf("the table holds SECRET%.1s, or nothing", after)
		}
	}
	same(t, "only odd.tf is parsed again", p.parsed, 1)
}

func TestRoots(t *testing.T) {
	p := newProject(t,
		"live/a/main.tf", call("m", "../../modules/m")+call("h", "../../.hidden"),
		"live/b/main.tf", call("s", "../stateful")+call("l", "../locked"),
		"live/stateful/main.tf", "terraform {\n  backend \"local\" {}\n}\n",
		"live/locked/main.tf", "", "live/locked/.terraform.lock.hcl", "",
		"modules/m/main.tf", call("n", "../n"), "modules/n/main.tf", "", "modules/unused/main.tf", call("self", "./"),
		".hidden/main.tf", call("o", "../modules/o"), "modules/o/main.tf", "", "node_modules/x/main.tf", "",
		"cycle/a/main.tf", call("b", "../b"), "cycle/b/main.tf", call("c", "../c"), "cycle/c/main.tf", call("a", "../a"),
		"tested/main.tf", "", "tested/tests/x.tftest.hcl", "run \"r\" {\n  module {\n    source = \"./setup\"\n  }\n}\n",
		"tested/setup/main.tf", "")
	var roots []string
	for _, root := range NewLoader(scanTemplates, memo.Open("")).Roots(p.dir, requestIn) {
		roots = append(roots, p.relative(root))
	}
	same(t, "roots", strings.Join(roots, " "), "cycle/a live/a live/b live/locked live/stateful modules/unused tested")
}

func TestBackend(t *testing.T) {
	p := newProject(t,
		"main.tf", "terraform {\n  backend \"s3\" {\n    region = \"block\"\n    key = \"k\"\n  }\n}\n",
		"file.hcl", "region = \"file\"\n",
		".terraform/terraform.tfstate", `{"backend": {"type": "s3", "config": {"region": "saved"}}}`)
	with := func(values ...string) *Backend {
		return &p.load(func(request *Request) {
			for _, value := range values {
				request.BackendConfig = append(request.BackendConfig, cmdline.Flag{Value: value})
			}
		})[0].Backend
	}
	for flags, want := range map[string]string{
		"": "block saved", "file.hcl": "file file", "file.hcl,region=flag": "flag flag", "region=flag,": "block saved",
	} {
		backend := with(strings.Split(flags, ",")...)
		given, _ := backend.Given("region")
		effective, _ := backend.Effective("region")
		same(t, "with "+flags, given.Value+" "+effective.Value, want)
		same(t, "partial with "+flags, backend.Partial, false)
	}
	same(t, "partial with a missing file", with("missing.hcl").Partial, true)

	p.write("a_override.tf", "terraform {\n  cloud {}\n}\n")
	_, hasKey := with().Given("key")
	same(t, "an override replaces the whole block", fmt.Sprint(with().Type, " ", hasKey), "cloud false")
}
