//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

// destroyCase is one destroy. Its configuration and state hold every subject at once, so that one run of OpenTofu judges them all.
type destroyCase struct {
	remote, saved bool
	// narrowing is "", "-refresh=false", "-target" or "-exclude".
	narrowing string
	seed      uint64
}

// destroyWorld is the files and the state of a case.
type destroyWorld struct {
	main, override, child strings.Builder
	resources             []string
	// named is the addresses that -target or -exclude gets, and open is the names of the subjects that only "may" can describe.
	named, open []string
}

func (w *destroyWorld) inState(module, name, key string, skipDestroy bool, dependencies ...string) {
	listed, _ := json.Marshal(dependencies)
	w.resources = append(w.resources, fmt.Sprintf(`{"module": %q, "mode": "managed", "type": "terraform_data", "name": %q,
		"provider": "provider[\"terraform.io/builtin/terraform\"]", "instances": [{"index_key": %s, "schema_version": 0,
		"attributes": {"id": "1"}, "skip_destroy": %t, "dependencies": %s}]}`, module, name, cmp.Or(key, "null"), skipDestroy, listed))
}

// addSubject adds one resource. setting is the value of destroy, "absent", or "deleted" for no block at all.
func (w *destroyWorld) addSubject(name, setting, shape string, skipDestroy, named bool) {
	lifecycle := ""
	if setting == "true" || setting == "false" {
		lifecycle = "lifecycle { destroy = " + setting + " }\n"
	}
	declare := func(file *strings.Builder, body string) {
		if setting != "deleted" {
			fmt.Fprintf(file, "resource \"terraform_data\" %q {\n%s}\n", name, body)
		}
	}
	address := "terraform_data." + name
	addresses := []string{address}
	switch shape {
	case "plain":
		declare(&w.main, lifecycle)
		w.inState("", name, "", skipDestroy)
	case "count lowered":
		declare(&w.main, "count = 1\n"+lifecycle)
		w.inState("", name, "0", skipDestroy)
		w.inState("", name, "1", skipDestroy)
		addresses = []string{address + "[1]"}
	case "count added":
		declare(&w.main, "count = 1\n"+lifecycle)
		w.inState("", name, "", skipDestroy)
	case "count unknown":
		declare(&w.main, "count = var.one\n"+lifecycle)
		w.inState("", name, "0", skipDestroy)
		w.open = append(w.open, name)
	case "key dropped":
		declare(&w.main, "for_each = toset([\"x\"])\n"+lifecycle)
		w.inState("", name, `"x"`, skipDestroy)
		w.inState("", name, `"y"`, skipDestroy)
	case "overridden":
		declare(&w.main, "lifecycle { destroy = false }\n")
		declare(&w.override, lifecycle)
		w.inState("", name, "", skipDestroy)
	case "in a module":
		declare(&w.child, lifecycle)
		w.inState("module.m[0]", name, "", skipDestroy)
		w.inState("module.m[1]", name, "", skipDestroy)
		addresses = []string{"module.m[0]." + address}
	case "moved":
		declare(&w.main, lifecycle)
		fmt.Fprintf(&w.main, "moved {\nfrom = %s_old\nto = %[1]s\n}\n", address)
		w.inState("", name+"_old", "", skipDestroy)
		addresses = append(addresses, address+"_old")
	case "removed":
		fmt.Fprintf(&w.main, "removed {\nfrom = %s\n%s}\n", address, lifecycle)
		w.inState("", name, "", skipDestroy)
	case "dependent":
		declare(&w.main, "input = terraform_data.base.id\n"+lifecycle)
		w.inState("", name, "", skipDestroy, "terraform_data.base")
	}
	if named {
		w.named = append(w.named, addresses...)
	}
}

func newDestroyWorld(c destroyCase) *destroyWorld {
	random := rand.New(rand.NewPCG(c.seed, 1))
	w := &destroyWorld{}
	w.main.WriteString("variable \"one\" { default = 1 }\nmodule \"m\" {\nsource = \"./child\"\ncount = 1\n}\n")
	w.addSubject("base", "absent", "plain", false, true)
	shapes := []string{
		"plain", "count lowered", "count added", "count unknown", "key dropped",
		"overridden", "in a module", "moved", "removed", "dependent",
	}
	for _, setting := range []string{"false", "true", "absent", "deleted"} {
		for _, skipDestroy := range []bool{true, false} {
			shape, named := shapes[random.IntN(len(shapes))], random.IntN(2) == 0
			if shape == "moved" || shape == "count added" {
				named = c.narrowing == "-target" // OpenTofu refuses to leave out an instance that moves.
			}
			w.addSubject(fmt.Sprintf("%s_%t", setting, skipDestroy), setting, shape, skipDestroy, named)
		}
	}
	return w
}

// TestRealDestroyNoticeNamesWhatSurvives crosses the block, the state, the backend, targeting and saved plans.
func TestRealDestroyNoticeNamesWhatSurvives(t *testing.T) {
	t.Parallel()
	var cases []destroyCase
	for i := range uint64(16 * 10) {
		narrowing := []string{"", "-target", "-exclude", "-refresh=false"}[i%4]
		cases = append(cases, destroyCase{remote: i/4%2 == 1, saved: i/8%2 == 1, narrowing: narrowing, seed: i})
	}
	if !testtools.Long() {
		cases = []destroyCase{cases[0], cases[2], cases[3], cases[4], cases[5], cases[9]}
	}
	for _, c := range cases {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			c.play(t)
		})
	}
}

func (c destroyCase) play(t *testing.T) {
	w := newDestroyWorld(c)
	u := newRealUser(t, "main.tf", w.main.String(), "override.tf", w.override.String(), "child/main.tf", w.child.String()).with112()
	u = u.with("TOFUW_VERSION=1.12.6")
	state := `{"version": 4, "terraform_version": "1.12.6", "serial": 1, "lineage": "x", "resources": [` +
		strings.Join(w.resources, ",") + "]}"
	if c.remote {
		store := newStateStore(t)
		store.objects["/state"] = []byte(state)
		testtools.Write(t, u.dir, "backend.tf", httpBackend(store.URL+"/state"))
	} else {
		testtools.Write(t, u.dir, "terraform.tfstate", state)
	}
	u.run("init").exits(0)

	var flags []string
	if c.narrowing == "-refresh=false" {
		flags = []string{c.narrowing}
	} else if c.narrowing != "" {
		for _, address := range w.named {
			flags = append(flags, c.narrowing+"="+address)
		}
	}
	// The plan that OpenTofu prints and then carries out says what survives.
	var planned, destroyed outcome
	if c.saved {
		planned = u.run(append([]string{"plan", "-destroy", "-no-color", "-out=saved"}, flags...)...).exits(0)
		destroyed = u.run("apply", "-no-color", "saved").exits(0)
	} else {
		command := [][]string{{"destroy"}, {"apply", "-destroy"}}[c.seed/16%2]
		destroyed = u.run(slices.Concat(command, []string{"-auto-approve", "-no-color"}, flags)...).exits(0)
		planned = destroyed
	}
	var survivors []string
	for _, match := range regexp.MustCompile(`# (\S+) will be removed from the OpenTofu state`).
		FindAllStringSubmatch(planned.stdout, -1) {
		survivors = append(survivors, match[1])
		if strings.Contains(destroyed.stdout, "\n"+match[1]+": Destroying") {
			t.Errorf("%s was destroyed after all", match[1])
		}
	}

	certain := namedAfter("leaves them in place: ", destroyed.stderr)
	possible := namedAfter("and leave them in place: ", destroyed.stderr)
	t.Logf("%d instances, %d survivors, %d certain, %d possible", len(w.resources), len(survivors), len(certain), len(possible))
	survivors = slices.DeleteFunc(survivors, func(address string) bool { return slices.Contains(possible, address) })
	slices.Sort(survivors)
	if !slices.Equal(certain, survivors) {
		t.Errorf("named %v, but %v survive\n%s\n%s", certain, survivors, w.main.String(), destroyed.stderr)
	}
	for _, address := range possible {
		isOpen := slices.ContainsFunc(w.open, func(name string) bool { return strings.Contains(address, "."+name+"[") })
		if c.saved || !isOpen && c.narrowing != "-target" && c.narrowing != "-exclude" {
			t.Errorf("nothing leaves %s open", address)
		}
	}
}

func namedAfter(lead, stderr string) []string {
	_, rest, found := strings.Cut(stderr, lead)
	if !found {
		return nil
	}
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Split(line, ", ")
}

func TestRealDestroyNoticeWithWorkspacesAndEncryption(t *testing.T) {
	t.Parallel()
	const plans = "state { method = method.aes_gcm.m }\nplan { method = method.aes_gcm.m }"
	keys := strings.Replace(encryptedState, "state { method = method.aes_gcm.m }", plans, 1) + `variable "phrase" {}`
	u := newRealUser(t, "keys.tf", keys, "main.tf", destroyFalseResource).with112().
		with("TOFUW_VERSION=1.12.6", "TF_VAR_phrase=sixteen-or-more-characters")
	u.run("workspace", "new", "blue").exits(0)
	u.run("apply", "-auto-approve").exits(0, "1 added")
	u.with("TF_WORKSPACE=default").run("destroy", "-auto-approve").exits(0).silently()
	testtools.Write(t, u.dir, "main.tf", "")
	u.run("plan", "-destroy", "-out=saved").exits(0)
	u.run("apply", "saved").exits(0, "1 forgotten",
		"if this plan is a destroy, it may forget these resources, and leave them in place: terraform_data.kept")
}
