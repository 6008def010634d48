//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

// fetch times the module cache: filling it, against tofu get in every root, and reading it.
func (b *bench) fetch() {
	if b.realTofu == "" {
		fmt.Println("\nRemote modules: not measured; name a real binary with -tofu.")
		return
	}
	tofu := b.path("fetch-bin", "tofu")
	check(os.MkdirAll(filepath.Dir(tofu), 0o755))
	check(os.Symlink(must(filepath.Abs(b.realTofu)), tofu))
	// The cache is one of its own, since the benchmark's has a release that does nothing.
	cache := b.path("fetch-cache")
	env := []string{
		"PATH=" + filepath.Dir(tofu) + ":/usr/bin:/bin", "HOME=" + b.scratch,
		"TOFUW_CACHE_DIR=" + cache, "TOFUW_MIRROR=" + b.mirrorURL,
	}
	status := func(top string, flags ...string) process {
		return process{dir: top, env: env, args: append([]string{b.tofuw, "status"}, flags...)}
	}
	// A run that fetched nothing would be quick too.
	allReady := func(top string, roots []string) {
		ready := bytes.Count(must(status(top, "-json").command().Output()), []byte(`"verdict": "ready"`))
		if ready != len(roots) {
			check(fmt.Errorf("%d of %d roots are ready in %s", ready, len(roots), top))
		}
	}
	packages := b.generatePackages(60)

	top, roots := b.generateCallers("200-callers", 200, 4, packages[:10])
	ms := race(b.runs/100, job{func() { check(os.RemoveAll(cache)) }, status(top, "-fetch").run}, job{func() {
		for _, root := range roots {
			check(os.RemoveAll(b.path("fetch-data", root)))
		}
	}, func() {
		var pair errgroup.Group
		pair.SetLimit(2)
		for _, root := range roots {
			pair.Go(process{
				dir: root, env: append([]string{"TF_DATA_DIR=" + b.path("fetch-data", root)}, env...),
				args: []string{tofu, "get"},
			}.command().Run)
		}
		check(pair.Wait())
	}})
	allReady(top, roots)
	fmt.Printf("\n200 roots make 800 calls of 10 git packages: a cold status -fetch takes %.0f ms, "+
		"and tofu get in every root, two at a time, %.0f ms: %.0f times as long.\n",
		ms[0], ms[1], ms[1]/ms[0])

	top, roots = b.generateCallers("1471-callers", 1471, 6, packages)
	status(top, "-fetch").run()
	allReady(top, roots)
	fmt.Printf("1,471 roots make 8,826 calls of 60: a warm status takes %.0f ms, in %s.\n",
		race(b.runs/30, status(top).job())[0], b.peak(status(top)))
	forget := func() { check(os.RemoveAll(filepath.Join(cache, "results"))) }
	cold := race(b.runs/30, job{forget, status(top).run})
	forget()
	fmt.Printf("With nothing remembered, it takes %.0f ms, in %s.\n", cold[0], b.peak(status(top)))
}

// remoteSample needs no provider, so that no registry is asked.
const remoteSample = `variable "%[1]s" {
  type    = map(string)
  default = {}
}

resource "terraform_data" "%[1]s" {
  for_each = var.%[1]s
  input    = { name = upper(each.key), value = each.value }
}

output "%[1]s" {
  value = [for item in terraform_data.%[1]s : item.output]
}
`

// commitAsV1 is a script that makes its directory a git repository, with one commit that is tagged v1.
const commitAsV1 = "git init -q . && git add . && " +
	"git -c user.name=bench -c user.email=bench@example.invalid commit -qm first && git tag v1"

// generatePackages makes git repositories of five files each, and returns their sources.
func (b *bench) generatePackages(count int) (sources []string) {
	for i := range count {
		dir := b.path("packages", fmt.Sprint(i))
		for file := range 5 {
			write(filepath.Join(dir, fmt.Sprint("file", file, ".tf")), fmt.Sprintf(remoteSample, fmt.Sprint("p", i, "f", file)))
		}
		process{dir: dir, env: []string{"PATH=/usr/bin:/bin"}, args: []string{"/bin/sh", "-c", commitAsV1}}.run()
		sources = append(sources, "git::file://"+dir+"?ref=v1")
	}
	return sources
}

// generateCallers writes roots that have one file for each call.
func (b *bench) generateCallers(name string, count, calls int, sources []string) (top string, roots []string) {
	for root := range count {
		dir := b.path(name, fmt.Sprint("team", root/20), fmt.Sprint("root", root))
		for call := range calls {
			text := fmt.Sprintf(remoteSample+"\nmodule \"m%d\" {\n  source = %q\n}\n",
				fmt.Sprint("r", root, "f", call), call, sources[(root+call)%len(sources)])
			write(filepath.Join(dir, fmt.Sprint("file", call, ".tf")), text)
		}
		roots = append(roots, dir)
	}
	time.Sleep(100 * time.Millisecond) // Until then tofuw does not trust the files' times.
	return b.path(name), roots
}
