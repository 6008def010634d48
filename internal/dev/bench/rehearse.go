//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tofuw/internal/dev/conformance"
	"tofuw/internal/dev/testtools"
)

const rehearsedRoot = `resource "random_pet" "name" { count = 5 }
resource "terraform_data" "each" {
  count = 20
  input = { index = count.index, names = random_pet.name[*].id }
}
output "names" { value = random_pet.name[*].id }
`

// largePlan is made of short strings, which tofuw cannot replace by digests. Only the later release takes a negative index,
// so every resource differs, and three plans are read.
const largePlan = `locals { lines = [for i in range(250) : format("%01000d", i)] }
resource "terraform_data" "large" {
  count = 200
  input = { lines = local.lines, last = try(element(["a"], -1), "b") }
}
`

// rehearsalTools finds a section's old program, the new one and the providers. If any is missing, it says so.
func rehearsalTools(section, oldName string) (old, proposed, providers string, found bool) {
	old, haveOld := testtools.Find(oldName)
	proposed, haveProposed := testtools.Find("tofu-1.11.5")
	providers, haveProviders := testtools.Find("providers")
	found = haveOld && haveProposed && haveProviders
	if !found {
		fmt.Printf("\n%s: not measured; run scripts/tools %s tofu-1.11.5 providers.\n", section, oldName)
	}
	return old, proposed, providers, found
}

// offlineWith adds to env what keeps tofuw from fetching, and a PATH that has the programs under their names.
func offlineWith(env []string, home string, programs map[string]string) []string {
	bin := filepath.Join(home, "bin")
	check(os.MkdirAll(bin, 0o755))
	for name, path := range programs {
		check(os.Symlink(path, filepath.Join(bin, name)))
	}
	return slices.Concat(env, []string{"PATH=" + bin + ":/usr/bin:/bin", "TOFUW_CACHE_DIR=" + home + "/cache", "TOFUW_OFFLINE=1"})
}

func (b *bench) rehearse() {
	old, proposed, providers, found := rehearsalTools("Rehearsal", "tofu-1.9.1")
	if !found {
		return
	}
	home := b.path("rehearse")
	check(os.MkdirAll(home, 0o755))
	env := offlineWith(must(conformance.Environment(home, providers)), home, map[string]string{"tofu": proposed})
	in := func(dir string, args ...string) process { return process{dir: dir, env: env, args: args} }
	rehearsal := func(dir string) process {
		return in(dir, b.tofuw, "rehearse", "-recursive", "-allow-empty", "-from", old, "-to", "1.11.5")
	}

	dirs := make([]string, 20)
	for i := range dirs {
		dirs[i] = filepath.Join(home, "roots", fmt.Sprint("root", i))
		write(filepath.Join(dirs[i], "main.tf"), rehearsedRoot)
		in(dirs[i], old, "init").run()
		in(dirs[i], old, "apply", "-auto-approve").run()
	}
	saved := filepath.Join(home, "saved")
	ms := race(b.runs/100, rehearsal(filepath.Join(home, "roots")).job(), job{run: func() {
		for _, dir := range dirs {
			for _, program := range []string{old, proposed} {
				check(os.RemoveAll(filepath.Join(dir, ".terraform")))
				in(dir, program, "init").run()
				in(dir, program, "plan", "-lock=false", "-out="+saved).run()
				in(dir, program, "show", "-json", saved).run()
			}
		}
	}})
	fmt.Printf("\nRehearsing %d roots: %.1f s, against %.1f s for the same commands one after another: ratio %.2f.\n",
		len(dirs), ms[0]/1000, ms[1]/1000, ms[0]/ms[1])

	b.sharedModules(home, in, rehearsal)

	large := filepath.Join(home, "large")
	write(filepath.Join(large, "main.tf"), largePlan)
	in(large, old, "plan", "-out="+saved).run()
	size := len(must(in(large, old, "show", "-json", saved).command().Output()))
	fmt.Printf("Rehearsing a root whose plans are %d MB of JSON each, and differ in every resource: "+
		"tofuw itself holds %s.\n", size/1e6, ownPeak(rehearsal(large)))
}

// sharedModules counts the clones of a rehearsal of fresh roots that all call the same few repositories.
func (b *bench) sharedModules(home string, in func(string, ...string) process, rehearsal func(string) process) {
	const roots, repositories = 20, 4
	var calls strings.Builder
	for i := range repositories {
		dir := filepath.Join(home, "repositories", fmt.Sprint(i))
		write(filepath.Join(dir, "main.tf"), `resource "terraform_data" "a" {}`)
		in(dir, "/bin/sh", "-ec", commitAsV1).run()
		fmt.Fprintf(&calls, "module \"m%d\" { source = \"git::file://%s?ref=v1\" }\n", i, dir)
	}
	for i := range roots {
		write(filepath.Join(home, "sharing", fmt.Sprint("root", i), "main.tf"), calls.String())
	}
	trace, p := filepath.Join(home, "trace"), rehearsal(filepath.Join(home, "sharing"))
	p.env = append(slices.Clone(p.env), "GIT_TRACE="+trace)
	p.run()
	fmt.Printf("Rehearsing %d fresh roots that each call the same %d git repositories: %d clones, where the commands by hand make %d.\n",
		roots, repositories, strings.Count(string(must(os.ReadFile(trace))), "built-in: git clone"), 2*roots*repositories)
}

// ownPeak is the most memory that a rehearsal with differences holds, without that of the programs which it runs.
func ownPeak(p process) string {
	command, peak := p.command(), 0
	check(command.Start())
	done := make(chan error)
	go func() { done <- command.Wait() }()
	for {
		select {
		case <-done:
			if code := command.ProcessState.ExitCode(); code != 1 {
				check(fmt.Errorf("%v: exit %d", p.args, code))
			}
			if peak == 0 {
				return "an amount that is not measured (needs /proc)"
			}
			return fmt.Sprintf("%d MB", peak/1000)
		case <-time.After(2 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
			_, kilobytes, _ := strings.Cut(string(status), "VmHWM:")
			_, _ = fmt.Sscan(kilobytes, &peak) // A process that has ended has none, and the last stands.
		}
	}
}
