//go:build unix

package oracle

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"tofuw/internal/dev/conformance"
	"tofuw/internal/dev/testregistry"
	"tofuw/internal/dev/testtools"
)

// scenario is a root, its surroundings and the way that it is rehearsed. Each word is a case in the methods below.
type scenario struct {
	from, to, backend, workspace, unit, provider, lock, git, registry, construct string
	// partial is set if init is given the place of the state, and local if there is a local module.
	partial, local bool
	// fresh is set for a checkout that was never initialised.
	// forgetful is then set if the rehearsal is told no backend settings or workspace.
	fresh, forgetful bool
	// migrated is set if migrate comes before the rehearsal, and viaRun if the team's own command is rehearsed.
	migrated, viaRun bool
}

func draw(from string, seed uint64) scenario {
	random := rand.New(rand.NewPCG(seed, 20))
	// The first word is the plain case. It is as likely as the weight says, against one for each of the others.
	pick := func(weight int, words ...string) string {
		return words[max(random.IntN(weight+len(words)-1)-weight+1, 0)]
	}
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	s := scenario{
		from: from, to: pick(1, releases...), backend: pick(1, "", "local", "http"), workspace: pick(3, "", "selected", "variable"),
		unit: pick(15, "", "in place", "in place", "source", "source", "constrained", "ruled out"),
		provider: pick(10, "", "on both", "on both", "on both", "newer", "newer", "broken newer",
			"broken newer", "lagging", "other bytes"), lock: pick(3, "kept", "none", "own entry"),
		git:      pick(3, "", "tag", "moved branch"),
		registry: pick(10, "", "on both", "on both", "on both", "on both", "on both", "lagging", "ahead", "missing", "token"),
		construct: pick(5, "", "pending", "pending", "clock", "clock",
			"clock and size", "removed", "other file", "check", "unknown function"),
		partial: oneIn(2), local: oneIn(2), fresh: oneIn(2), forgetful: oneIn(3), migrated: oneIn(2), viaRun: oneIn(4),
	}
	if _, found := testtools.Find("tofu-" + s.to); !found {
		s.to = releases[1]
	}
	if s.unit != "" && s.backend == "" { // Otherwise the state is in Terragrunt's cache.
		s.backend = "local"
	}
	if s.backend == "http" || s.unit != "" && s.workspace == "selected" {
		s.workspace = ""
	}
	if s.lock == "own entry" && !strings.HasSuffix(s.provider, "newer") { // Only then is there another version to lock.
		s.lock = "kept"
	}
	instead, lacks := map[string]string{"removed": "dropped", "unknown function": "moved"}[s.construct]
	if lacks && from == terraform15 {
		s.construct = instead
	}
	s.partial = s.partial && s.backend != ""
	s.forgetful = s.forgetful && s.fresh && !s.viaRun && (s.partial && s.unit == "" || s.workspace != "")
	return s
}

// world is a scenario that Terraform has applied.
type world struct {
	scenario
	*team
	registries testregistry.Registries
	// writes counts the requests that changed the state on an http backend.
	writes atomic.Int32
}

func (s scenario) build(t *testing.T) *world {
	w := &world{scenario: s, registries: testregistry.Start(t)}
	env, err := conformance.Environment(t.TempDir(), "")
	testtools.Must(t, err)
	env = append(testtools.Thrifty(env), "TF_CLI_CONFIG_FILE="+w.registries.Config, "TG_NON_INTERACTIVE=1")
	var tools []string
	if s.unit != "" {
		tools = append(tools, "terragrunt")
	}
	w.team = newTeam(t, env, s.from, s.to, tools...)
	code := "app"
	if s.unit != "" && s.unit != "in place" {
		code = "code"
	}
	before, after, afterForOpenTofu := s.constructs()
	w.write(code+"/main.tf", data("web", `"SECRET ${terraform.workspace}"`)+
		w.addState(code)+w.addProvider()+w.addModules(code), code+"/construct.tf", before)

	w.must(w.program + " init " + w.initArgs)
	if s.workspace != "" {
		w.must(w.program + " workspace new prod")
	}
	if s.workspace == "variable" || s.workspace != "" && s.fresh {
		w.must("find . -path '*/.terraform/environment' -delete")
		w.env = append(w.env, "TF_WORKSPACE=prod")
	}
	w.must(w.program + " apply -auto-approve")

	w.write(code+"/construct.tf", after)
	if afterForOpenTofu != "" {
		w.write(code+"/construct.tofu", afterForOpenTofu)
	}
	w.age()
	return w
}

func data(name, input string) string {
	return fmt.Sprintf("resource \"terraform_data\" %q {\n  input = %s\n}\n", name, input)
}

// constructs gives one file as it is applied, as it is then edited, and as OpenTofu alone reads it.
func (s scenario) constructs() (before, after, afterForOpenTofu string) {
	script := func(size string) string { return data("it", `"at: ${plantimestamp()}\nsize: `+size+`"`) }
	before = data("it", "1")
	switch s.construct {
	case "pending":
		return before, data("it", "2") + data("new", "terraform_data.it.output") +
			"output \"id\" { value = terraform_data.new.id }\n", ""
	case "clock":
		return before, script("1"), ""
	case "clock and size":
		return before, script("1"), script("100")
	case "removed":
		return before, "removed { from = terraform_data.it }\n", ""
	case "dropped":
		return before, "", ""
	case "moved":
		return before, data("renamed", "1") + "moved {\n  from = terraform_data.it\n  to = terraform_data.renamed\n}\n", ""
	case "other file":
		return before, before, data("it", "2")
	case "check": // Only releases from 1.10 take a negative index.
		return before, before +
			"check \"it\" {\n  assert {\n    condition = can(element([path.root], -1))\n    error_message = \"No.\"\n  }\n}\n", ""
	case "unknown function":
		if s.migrated { // migrate fixes this one, which is why the manual has it come first.
			return before, data("it", "convert(2, number)"), ""
		}
		return before, data("it", "convert([2], list(string))"), ""
	}
	return before, before, ""
}

// addState returns the backend block, and writes the unit if there is one.
func (w *world) addState(code string) string {
	setting, place := "path", filepath.Join(w.top, "state")
	if w.backend == "http" {
		setting, place = "address", w.serveState()
	}
	settings := fmt.Sprintf("%s = %q", setting, place)
	if w.workspace != "" {
		// By default these lie in the working directory, which for a unit is Terragrunt's cache.
		settings += fmt.Sprintf("\nworkspace_dir = %q", place+".d")
	}
	block := fmt.Sprintf("terraform {\n  backend %q {\n    %s\n  }\n}\n", w.backend, settings)
	if w.partial {
		block = fmt.Sprintf("terraform {\n  backend %q {}\n}\n", w.backend)
	}
	switch {
	case w.unit != "":
		onlyTerraform := map[string]string{newestTerraform: ">= 1.15", terraform15: "< 1.6"}[w.from]
		unit := ""
		if constraint, isSet := map[string]string{"constrained": ">= 1.5", "ruled out": onlyTerraform}[w.unit]; isSet {
			unit = fmt.Sprintf("terraform_version_constraint = %q\n", constraint)
		}
		if code != "app" {
			unit += "terraform { source = \"../code\" }\n"
		}
		if w.partial {
			unit += fmt.Sprintf("remote_state {\n  backend = %q\n  config = {\n    %s\n  }\n}\n", w.backend, settings)
		}
		w.write("app/terragrunt.hcl", unit)
		w.program = "terragrunt --working-dir app run --"
	case w.partial:
		w.write("app/prod.tfbackend", settings+"\n")
		w.initArgs = "-backend-config=prod.tfbackend"
	case w.backend == "":
		return ""
	}
	return block
}

func (w *world) serveState() string {
	var mutex sync.Mutex
	var state []byte
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		switch {
		case request.Method != http.MethodGet:
			state, _ = io.ReadAll(request.Body)
			w.writes.Add(1)
		case state == nil:
			response.WriteHeader(http.StatusNotFound)
		default:
			_, _ = response.Write(state)
		}
	}))
	w.Cleanup(server.Close)
	return server.URL + "/state"
}

func (w *world) addProvider() string {
	if w.provider == "" {
		return ""
	}
	publish := func(to *testregistry.Registry, version, build string, runs bool) {
		provider := testregistry.Provider{Source: "acme/null", Version: version, Build: build, Runs: runs}
		if w.from == terraform15 && to == w.registries.Terraform {
			provider.Key = testregistry.AuthorsRSAKey
		}
		to.Provider(provider)
	}
	publish(w.registries.Terraform, "1.1.0", "", true)
	switch theirs := w.registries.OpenTofu; w.provider {
	case "lagging":
		publish(theirs, "1.0.0", "", true)
	case "other bytes":
		publish(theirs, "1.1.0", "rebuilt", true)
	default:
		publish(theirs, "1.1.0", "", true)
		if w.provider != "on both" {
			publish(theirs, "2.0.0", "", w.provider == "newer")
		}
	}
	return "terraform {\n  required_providers {\n    null = { source = \"acme/null\" }\n  }\n}\nresource \"null_resource\" \"it\" {}\n"
}

const commit = "git -c user.name=test -c user.email=test@example.invalid commit -qam next"

// addModules returns their calls. Each later version of a module has one more resource.
func (w *world) addModules(code string) (calls string) {
	call := func(name, source, more string) {
		calls += fmt.Sprintf("module %q {\n  source = %q\n  %s\n}\n", name, source, more)
	}
	first := data("first", "1")
	if w.local {
		w.write(code+"/modules/local/main.tf", first)
		call("local", "./modules/local", "count = 2")
	}
	if w.git != "" {
		w.write("../git/main.tf", first)
		w.must("cd ../git; git init -q -b main; git add .; " + commit + "; git tag v1")
		call("git", "git::file://"+w.top+"/git?ref="+map[string]string{"tag": "v1", "moved branch": "main"}[w.git], "")
	}
	if w.registry != "" {
		versions := []string{first, first + data("second", "2"), first + data("second", "2") + data("third", "3")}
		publish := func(to *testregistry.Registry, n int) {
			for i, text := range versions[:n] {
				to.Module("acme/shed/any", fmt.Sprintf("1.%d.0", i), "main.tf", text)
			}
		}
		publish(w.registries.Terraform, 2)
		publish(w.registries.OpenTofu, map[string]int{"on both": 2, "lagging": 1, "ahead": 3, "missing": 0, "token": 2}[w.registry])
		call("shed", "acme/shed/any", `version = "~> 1.0"`)
	}
	if w.registry == "token" {
		w.registries.Terraform.Demand("SECRET")
		w.registries.OpenTofu.Demand("SECRET")
		w.env = append(w.env, "TF_TOKEN_registry_terraform_io=SECRET")
	}
	return calls
}

// age does what has happened since the apply.
func (w *world) age() {
	if w.git != "" {
		w.write("../git/main.tf", data("first", "2"))
		w.must("cd ../git; " + commit)
	}
	lock := filepath.Join(w.repository, "app", ".terraform.lock.hcl")
	switch {
	case w.provider == "":
	case w.lock == "none":
		testtools.Must(w, os.Remove(lock))
	case w.lock == "own entry":
		w.write("app/.terraform.lock.hcl", testtools.Read(w, lock)+
			"\nprovider \"registry.opentofu.org/acme/null\" {\n  version = \"2.0.0\"\n}\n")
	}
	if w.fresh {
		w.must("rm -rf app/.terraform app/.terragrunt-cache")
	}
}
