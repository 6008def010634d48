//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"tofuw/internal/dev/conformance"
)

// waitingRoot waits as a plan does for a cloud, and leaves a line in a log each time.
const waitingRoot = `data "local_command" "cloud" {
  command   = "sh"
  arguments = ["-c", "echo >>%s; sleep ${var.wait}"]
}
variable "wait" { default = 6 }
resource "terraform_data" "kept" {}
`

// waiting times rehearsals whose plans mostly wait, so that the number of plans in a row decides.
func (b *bench) waiting() {
	terraform, tofu, providers, found := rehearsalTools("Plans that wait", "terraform")
	if !found {
		return
	}
	home := b.path("waiting")
	log := filepath.Join(home, "plans")
	check(os.MkdirAll(home, 0o755))
	env := offlineWith(must(conformance.Environment(home, providers)), home, map[string]string{"terraform": terraform, "tofu": tofu})
	in := func(root string, args ...string) process {
		return process{dir: filepath.Join(home, root), env: env, args: args}
	}
	// Terraform destroys what a removed block names, and OpenTofu only forgets it.
	const old = `resource "terraform_data" "old" {}`
	for root, edited := range map[string]string{"same": old, "differs": "removed { from = terraform_data.old }"} {
		write(filepath.Join(home, root, "main.tf"), fmt.Sprintf(waitingRoot, log))
		write(filepath.Join(home, root, "old.tf"), old)
		in(root, terraform, "init").run()
		in(root, terraform, "apply", "-auto-approve", "-var=wait=0").run()
		write(filepath.Join(home, root, "old.tf"), edited)
	}

	jobs := []job{in("same", terraform, "plan").job()}
	run := []string{"-run", "terraform plan"}
	rows := []struct {
		name, verdict string
		flags         []string
	}{
		{"rehearse", "same", nil}, {"rehearse -run", "same", run},
		{"rehearse", "differs", nil}, {"rehearse -run", "differs", run},
	}
	plans := make([]int, len(rows))
	for i, row := range rows {
		rehearsal := in(row.verdict, append([]string{b.tofuw, "rehearse", "-from", "terraform", "-to", "1.11.5"}, row.flags...)...)
		jobs = append(jobs, job{func() { write(log, "") }, func() {
			if report, _ := rehearsal.command().Output(); !strings.HasPrefix(string(report), row.verdict) {
				check(fmt.Errorf("%v should say %s:\n%s", rehearsal.args, row.verdict, report))
			}
			plans[i] = len(must(os.ReadFile(log)))
		}})
	}
	ms := race(b.runs/100, jobs...)
	fmt.Printf("\nRehearsing a root whose plan takes %.1f s, of which it waits for 6\n\n"+
		"| Work | Plans | Time, in plans |\n|---|---|---|\n", ms[0]/1000)
	for i, row := range rows {
		fmt.Printf("| `%s`, %s | %d | %.2f |\n", row.name, row.verdict, plans[i], ms[i+1]/ms[0])
	}
}
