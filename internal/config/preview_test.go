package config

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
)

// shelf is a module cache whose packages lie in the project's directory.
type shelf map[Package]CachedPackage

func (s shelf) Find(p Package) CachedPackage { return s[p] }

func (p *project) shelve(s shelf, source, version, name string, files ...string) {
	for i := 0; i < len(files); i += 2 {
		p.write(filepath.Join(".cache", name, files[i]), files[i+1])
	}
	s[RemoteOf(source, version).Package] = CachedPackage{
		Top: filepath.Join(p.dir, ".cache", name), Source: ParseSource(source).Public(), Version: version,
	}
}

// seeing is the request of an init that is imagined.
func seeing(preview Preview) func(*Request) {
	return func(r *Request) { r.Preview, r.Installing = &preview, true }
}

func causes(view *View) string {
	names := [...]string{
		NotFetched: "not fetched", FetchFailed: "failed", NotInRegistry: "absent", NoDirectory: "no directory",
		SourceUnknown: "source unknown", ContentsUnknown: "contents unknown", Endless: "endless",
		VariableUnset: "variable unset", UnitUnknown: "unit unknown", Unreadable: "unreadable",
	}
	var lines []string
	for _, part := range view.Unseen {
		lines = append(lines,
			fmt.Sprintf("%s %s at %s: %s", part.Name, names[part.Cause], filepath.Base(part.Place.String()), part.Detail))
	}
	return strings.Join(lines, "\n")
}

func TestOwnDownloadThenModuleCacheThenTerraforms(t *testing.T) {
	const ours, theirs = "registry.opentofu.org/a/", "registry.terraform.io/a/"
	var calls string
	files := []string{".terraform/modules/modules.json", manifestOf(
		"own", ours+"own/c", "1.0.0", "stale", ours+"stale/c", "0.9.0", "both",
		theirs+"both/c", "1.0.0", "theirs", theirs+"theirs/c", "1.0.0",
		"old", theirs+"old/c", "0.9.0", "failed", theirs+"failed/c", "1.0.0", "absent", theirs+"absent/c", "1.0.0")}
	for name := range strings.FieldsSeq("own stale both theirs old failed absent") {
		calls, files = calls+call(name, "a/"+name+"/c", `version = "1.0.0"`), append(files, ".terraform/modules/"+name+"/main.tf", "")
	}
	p, s := newProject(t, append(files, "main.tf", calls)...), shelf{}
	for name := range strings.FieldsSeq("own stale both") {
		p.shelve(s, "a/"+name+"/c", "1.0.0", name, "main.tf", "")
	}
	s[RemoteOf("a/failed/c", "1.0.0").Package] = CachedPackage{Failure: "no route"}
	s[RemoteOf("a/absent/c", "1.0.0").Package] = CachedPackage{Failure: "no such module", Absent: true}

	view := p.load(seeing(Preview{ModuleCache: s}))[0]
	same(t, "modules", p.modules(view), "module.own=.terraform/modules/own module.stale=.cache/stale module.both=.cache/both "+
		"module.theirs=.terraform/modules/theirs module.failed=.terraform/modules/failed module.old module.absent")
	same(t, "causes", causes(view), "module.old not fetched at main.tf:17: \n"+
		"module.failed failed at main.tf:21: from : no route\nmodule.absent absent at main.tf:25: no such module")
	same(t, "a fetch asks for all but the directory's own", len(view.Remote), 6)

	forwarded := p.load()[0]
	same(t, "a forwarded command", p.modules(forwarded),
		"module.own=.terraform/modules/own module.stale module.both module.theirs module.old module.failed module.absent")
	same(t, "which asks for no fetch", len(forwarded.Remote), 0)
}

func TestSubdirectoriesAndNestedCallsShareAPackage(t *testing.T) {
	const secret = "git::https://u:SECRET@example.com/m.git"
	s := shelf{}
	p := newProject(t, "empty/README.md", "",
		"main.tf", call("a", secret+"//x?ref=v1")+call("b", secret+"//y-*?ref=v1")+call("lost", secret+"//z?ref=v1")+
			call("out", secret+"//../inner?ref=v1")+call("vendored", "./vendor/db")+call("submodule", "./empty"))
	p.shelve(s, secret+"?ref=v1", "", "m",
		"x/main.tf", call("inner", "a/b/c")+call("beside", "../y-1")+call("gone", "./gone"), "y-1/main.tf", "")
	p.shelve(s, "a/b/c", "", "inner", "main.tf", call("cycle", secret+"//x?ref=v1")+call("more", "a/b/d"))
	for range 2 {
		view := p.load(seeing(Preview{ModuleCache: s}))[0]
		same(t, "modules", p.modules(&View{Modules: view.Modules}),
			"module.a=.cache/m/x module.b=.cache/m/y-1 module.a.module.inner=.cache/inner")
		same(t, "causes", strings.ReplaceAll(causes(view), filepath.ToSlash(p.dir)+"/", ""),
			`module.lost no directory at main.tf:9: example.com/m/z
module.out no directory at main.tf:13: example.com/m/../inner
module.vendored no directory at main.tf:17: vendor/db
module.submodule no directory at main.tf:21: empty
module.a.module.gone no directory at main.tf:9: example.com/m/x/gone
module.a.module.inner.module.more not fetched at main.tf:5: 
module.a.module.inner.module.cycle endless at main.tf:1: `)
		same(t, "a file's name", view.Modules[1].Files[0].Whole().String(), "example.com/m/x/main.tf:1")
		same(t, "the user's block", p.relative(view.Modules[3].Origin.String()), "main.tf:1")
		same(t, "the address is read again", view.Remote[0].Source().Package, secret+"?ref=v1")
		same(t, "a secret is remembered", strings.Contains(p.saved, "SECRET"), false)
	}
}

// TestOnlyACycleIsEndless draws graphs of calls. Those that lead only to later modules have diamonds, but no cycle.
func TestOnlyACycleIsEndless(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 60 {
		const size = 6
		var reaches [size][size]bool
		files := []string{"main.tf", call("first", "./m0")}
		for from := range size {
			var calls []string
			for to := range size {
				reaches[from][to] = to > from && random.IntN(2) == 0 || random.IntN(20) == 0
				if reaches[from][to] {
					calls = append(calls, call(fmt.Sprint("to", to), fmt.Sprint("../m", to)))
				}
			}
			files = append(files, fmt.Sprintf("m%d/main.tf", from), strings.Join(calls, ""))
		}
		for i := range size * size * size {
			via, from, to := i/size/size, i/size%size, i%size
			reaches[from][to] = reaches[from][to] || reaches[from][via] && reaches[via][to]
		}
		want := false
		for module := range size {
			want = want || reaches[module][module] && (module == 0 || reaches[0][module])
		}
		got := causes(newProject(t, files...).load(seeing(Preview{ModuleCache: shelf{}}))[0])
		same(t, fmt.Sprint(files), strings.Contains(got, "endless"), want)
	}
}

func TestWhatVariablesAndLocalsMakeOfACall(t *testing.T) {
	const declared = "variable \"v\" {\n  default = \"default\"\n}\n" +
		"variable \"bare\" {}\nvariable \"map\" {\n  default = { a = \"key\" }\n}\n" +
		"locals {\n  via = \"${var.v}\"\n  object = { a = { b = \"deep\" } }\n  loop = local.loop\n}\n"
	for _, c := range []struct {
		name, version, environment string
		files                      []string
		flags                      []cmdline.Flag
		want                       string
	}{
		{name: "a default", version: "var.v", want: "default"},
		{name: "through a local", version: `"~${local.via}"`, want: "~default"},
		{name: "a key of a local", version: "local.object.a.b", want: "deep"},
		{name: "a key of a variable", version: "var.map.a", want: "key"},
		{name: "an override", version: "var.v", files: []string{"override.tf", `variable "v" { default = "new" }`}, want: "new"},
		{
			name: "an override of something else", version: "var.v",
			files: []string{"override.tf", `variable "v" { type = string }`}, want: "default",
		},
		{name: "the environment", version: "var.v", environment: "env", want: "env"},
		{
			name: "a file", version: "var.v", environment: "env",
			files: []string{"terraform.tfvars", "\ufeffv = \"file\"\r\n"}, want: "file",
		},
		{
			name: "the last file", version: "var.v", files: []string{
				"terraform.tfvars", `v = "file"`, "a.auto.tfvars.json", `{"v": "json"}`, "b.auto.tfvars", `w = 1`,
			}, want: "json",
		},
		{
			name: "a flag", version: "var.v", files: []string{"terraform.tfvars", `v = "file"`},
			flags: []cmdline.Flag{{Name: "var", Value: "v=flag"}}, want: "flag",
		},
		{
			name: "a whole value is replaced", version: "var.map.a",
			files: []string{"terraform.tfvars", `map = { b = "x" }`}, want: "whose version depends on var.map",
		},
		{name: "a broken file", version: "var.v", files: []string{"terraform.tfvars", `v = `}, want: "whose version depends on var.v"},
		{name: "no default", version: "var.bare", want: "whose version depends on var.bare"},
		{name: "a function of a variable", version: "lower(var.v)", want: "whose version depends on var.v"},
		{name: "a function", version: `lower("a")`, want: "whose version is an expression that tofuw does not evaluate"},
		{name: "a cycle", version: "local.loop", want: "whose version is an expression that tofuw does not evaluate"},
	} {
		p := newProject(t, append(c.files, "variables.tf", declared, "main.tf", call("m", "a/b/c", "version = "+c.version))...)
		getenv := func(name string) string { return map[string]string{"TF_VAR_v": c.environment}[name] }
		view := p.load(seeing(Preview{ModuleCache: shelf{}, Getenv: getenv, Flags: c.flags}))[0]
		got := view.Unseen[0].Detail
		if len(view.Remote) > 0 {
			got = view.Remote[0].Package.Version
		}
		same(t, c.name, got, c.want)
	}
}

func TestAChildsVariableIsSettledOnlyByInit(t *testing.T) {
	p := newProject(t, "main.tf", call("m", "./m", `ref = "v2"`),
		"m/main.tf", "variable \"ref\" {\n  default = \"v1\"\n}\n"+call("inner", "git::https://example.com/m.git?ref=${var.ref}"))
	preview := seeing(Preview{ModuleCache: shelf{}, Getenv: func(string) string { return "" }})
	same(t, "before", causes(p.load(preview)[0]), "module.m.module.inner source unknown at main.tf:4: whose source depends on var.ref")
	p.write(".terraform/modules/modules.json", manifestOf("m.inner", "git::https://example.com/m.git?ref=v2", ""),
		".terraform/modules/m.inner/main.tf", "")
	same(t, "after", p.modules(p.load(preview)[0]), "module.m=m module.m.module.inner=.terraform/modules/m.inner")
}

func TestAUnitsFilesTakeThePlaceOfItsModules(t *testing.T) {
	p := newProject(t, "backend.tf", "terraform {\n  backend \"local\" {}\n}\n",
		"copied.tf", "", "hidden.tf", "", "kept.tf", "", "removed.tf", "", "sub/main.tf", "",
		"unit/copied.tf", call("own", "./extra")+call("sub", "./sub"), "unit/hidden.tofu", "", "unit/extra/main.tf", "")
	generated := func(name, contents string, yields bool) Generated {
		return Generated{name, contents, func(line int) finding.Place {
			place := finding.WholeFile(filepath.Join(p.dir, "root.hcl"))
			place.Line = line + 10
			return place
		}, yields}
	}
	unit := &Unit{Dir: filepath.Join(p.dir, "unit"), Generated: []Generated{
		generated("backend.tf", "terraform {\n  backend \"s3\" {}\n}\n", false),
		generated("kept.tf", "broken {", true), generated("new.tf", "a {", true),
		generated("removed.tf", "", false),
	}}
	loaded := p.load(seeing(Preview{ModuleCache: shelf{}, Unit: unit}))
	same(t, "files", p.paths(loaded[0].Root().Files), "unit/backend.tf unit/copied.tf unit/hidden.tofu kept.tf unit/new.tf")
	same(t, "files before 1.8", p.paths(loaded[1].Root().Files), "unit/backend.tf unit/copied.tf hidden.tf kept.tf unit/new.tf")
	same(t, "modules", p.modules(loaded[0]), "module.own=unit/extra module.sub=sub")
	same(t, "backend", loaded[0].Backend.Type+" "+p.relative(loaded[0].Backend.Place.String()), "s3 root.hcl:12")
	same(t, "causes", causes(loaded[0]), "new.tf contents unknown at root.hcl:11: which does not parse")
}

// TestNoPasswordSurvivesInAName tries passwords with every character that also separates the parts of a source.
func TestNoPasswordSurvivesInAName(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		password := []string{"SECRET"}
		for range random.IntN(4) {
			password = append(password, []string{"/", "//", "?", "@", ":", "#", "%2F", "&", "="}[random.IntN(9)], "SECRET")
		}
		text := []string{"git::https://", "https://", "git::ssh://", "git::"}[random.IntN(4)] +
			"user:" + strings.Join(password, "") + "@example.com/m.git//sub?ref=v1&token=SECRET"
		if kept := ParseSource(text).Public() + " " + string(sourceID(text)); strings.Contains(kept, "SECRET") {
			t.Fatalf("%s leaves %s", text, kept)
		}
	}
}
