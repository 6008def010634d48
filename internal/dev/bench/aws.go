//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"tofuw/internal/dev/testaws"
	"tofuw/internal/dev/testtools"
)

// aws times rehearsals from Terraform with the real aws provider, against init, plan and show on each program by hand.
// Every run starts from a fresh checkout, as a CI job does, but for the one that says otherwise.
func (b *bench) aws() {
	home := b.path("aws")
	check(os.MkdirAll(home, 0o755))
	terraform, haveTerraform := testtools.Find("terraform")
	account, err := testaws.Start(home)
	if errors.Is(err, testaws.ErrMissing) || !haveTerraform || b.newTofu == "" {
		fmt.Println("\nRehearsal with the aws provider: not measured; give -state-check-tofu, and run scripts/tools terraform aws.")
		return
	}
	check(err)
	defer account.Stop()
	env := offlineWith(account.Env, home, map[string]string{"terraform": terraform, "tofu": b.newTofu})
	shell := func(dir, line string) func() {
		return process{dir: dir, env: env, args: []string{"/bin/sh", "-ec", line}}.run
	}

	top, dirs := filepath.Join(home, "roots"), make([]string, 8)
	for i := range dirs {
		dirs[i] = filepath.Join(top, fmt.Sprint("app", i))
		check(account.WriteRoot(dirs[i], filepath.Base(dirs[i])))
		shell(dirs[i], "terraform init && terraform apply -auto-approve && cp .terraform.lock.hcl committed")()
	}
	checkOut := shell(top, "for dir in *; do rm -rf $dir/.terraform; cp $dir/committed $dir/.terraform.lock.hcl; done")
	byHand := func(flags string) string {
		return strings.ReplaceAll("for program in terraform tofu; do rm -rf .terraform; $program init; "+
			"$program plan -lock=false -out=../../saved FLAGS; $program show -json ../../saved; done", "FLAGS", flags)
	}
	rehearsal, own := b.tofuw+" rehearse -from terraform", "terraform init && terraform plan"

	fmt.Print("\nRehearsing from Terraform, with the aws provider and s3 state\n\n" +
		"| Work | tofuw | By hand | Ratio |\n|---|---|---|---|\n")
	for _, c := range []struct{ name, dir, prepare, ours, theirs string }{
		{"One up-to-date root", dirs[0], "", rehearsal, byHand("")},
		{"The same, where Terraform has run init", dirs[0], "terraform init", rehearsal, byHand("")},
		{"One root with pending changes", dirs[0], "", rehearsal + " -- -var generation=2", byHand("-var generation=2")},
		{"Eight roots", top, "", rehearsal + " -recursive", "for dir in *; do (cd $dir; " + byHand("") + "); done"},
		{"`-run` of `init` and `plan`, against that command alone", dirs[0], "", b.tofuw + " rehearse -run '" + own + "'", own},
	} {
		prepare := func() {
			checkOut()
			shell(c.dir, c.prepare)()
		}
		ms := race(b.runs/100, job{prepare, shell(c.dir, c.ours)}, job{checkOut, shell(c.dir, c.theirs)})
		fmt.Printf("| %s | %.1f s | %.1f s | %.2f |\n", c.name, ms[0]/1000, ms[1]/1000, ms[0]/ms[1])
	}
}
