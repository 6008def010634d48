//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"tofuw/lockfile"
)

// manyRoots times the commands for many roots, on 500 generated roots and on each given repository.
func (b *bench) manyRoots() {
	fmt.Print("\nMany roots, with nothing remembered. The edits are worked out and printed, not written\n\n",
		"| Repository | status | migrate -diff | pin -recursive -diff | status, warm | Memory |\n|---|---|---|---|---|---|\n")
	generated := b.generateRepository()
	// Otherwise migrate and pin would ask the real hosts of each repository's modules and providers.
	offline := func(top string, args ...string) process {
		p := b.wrapper(top, args...)
		p.env = append(p.env, "TOFUW_OFFLINE=1")
		return p
	}
	for _, top := range append([]string{generated}, b.monorepos...) {
		status := b.wrapper(top, "status")
		migrate := offline(top, "migrate", "-diff")
		pin := offline(top, "pin", "-recursive", "-diff", stubRelease)
		migrate.failing = true
		ms := race(b.runs/30, job{b.forget, status.run}, job{b.forget, migrate.run}, job{b.forget, pin.run})
		warm := race(b.runs/30, status.job())
		b.forget()
		fmt.Printf("| %s | %.0f ms | %.0f ms | %.0f ms | %.0f ms | %s |\n",
			filepath.Base(top), ms[0], ms[1], ms[2], warm[0], b.peak(status))
	}
	ms := race(b.runs/100, job{func() {
		check(os.RemoveAll(generated))
		b.generateRepository()
		b.forget()
	}, offline(generated, "migrate").run})
	fmt.Printf("\nmigrate rewrites the 500 lock files in %.0f ms, with a sync for each.\n", ms[0])
}

// generateRepository writes roots that each have a lock file of Terraform's and five files of their own, and call
// three of 25 shared modules.
func (b *bench) generateRepository() string {
	top := b.path("500-generated-roots")
	b.generate(filepath.Base(top), 1, 25)
	check(os.RemoveAll(filepath.Join(top, "root0")))
	for root := range 500 {
		dir := filepath.Join(top, "live", fmt.Sprint("team", root/20), fmt.Sprint("root", root))
		for file := range 5 {
			text := fmt.Sprintf(sample, fmt.Sprint("r", root, "f", file))
			if file < 3 {
				text += fmt.Sprintf("module \"m%d\" {\n  source = \"../../../modules/r0m%d\"\n}\n", file, (root+file)%25)
			}
			write(filepath.Join(dir, fmt.Sprint("file", file, ".tf")), text)
		}
		write(filepath.Join(dir, lockfile.Name),
			"provider \"registry.terraform.io/hashicorp/example\" {\n  version = \"1.0.0\"\n}\n")
	}
	time.Sleep(100 * time.Millisecond) // Until then tofuw does not trust the files' times.
	return top
}
