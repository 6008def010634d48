//go:build unix

package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/dev/testmirror"
)

func configFiles(top string) []string {
	var paths []string
	check(filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".tf") || strings.HasSuffix(path, ".tofu") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// parseAlone only reads and parses, in a process that is running already, on so many threads for it and its collector.
func parseAlone(files []string, threads int) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	var workers sync.WaitGroup
	for first := range threads {
		workers.Go(func() {
			for i := first; i < len(files); i += threads {
				source, _ := os.ReadFile(files[i]) // A dangling link parses as nothing.
				_, _ = hclsyntax.ParseConfig(source, files[i], hcl.InitialPos)
			}
		})
	}
	workers.Wait()
}

func (b *bench) recursive(top string) process {
	p := b.wrapper(top, "preflight", "-recursive")
	p.failing = true
	return p
}

func (b *bench) cold() {
	fmt.Print("\nFirst sight: preflight -recursive with nothing remembered\n\n",
		"| Repository | tofuw | hcl alone, one thread | ratio | hcl alone, all cores | tflint, one rule | times faster |\n"+
			"|---|---|---|---|---|---|---|\n")
	for _, top := range b.monorepos {
		files := configFiles(top)
		jobs := []job{
			{b.forget, b.recursive(top).run}, {run: func() { parseAlone(files, 1) }},
			{run: func() { parseAlone(files, runtime.NumCPU()) }},
		}
		ms := race(b.runs/15, jobs...)
		tflint := "not given | "
		if b.tflint != "" {
			write(b.path("tflint.hcl"), "")
			args := []string{b.tflint, "--recursive", "--only=terraform_required_version", "--config=" + b.path("tflint.hcl")}
			pair := race(b.runs/100, jobs[0],
				process{dir: top, args: args, env: []string{"HOME=" + b.scratch}, failing: true}.job())
			tflint = fmt.Sprintf("%.0f ms | %.0f", pair[1], pair[1]/pair[0])
		}
		fmt.Printf("| %s (%d files) | %.0f ms | %.0f ms | %.2f | %.0f ms | %s |\n",
			filepath.Base(top), len(files), ms[0], ms[1], ms[0]/ms[1], ms[2], tflint)
	}
}

func (b *bench) scale() {
	one, ten := b.generate("scale1", 10, 8), b.generate("scale10", 100, 8)
	ms := race(b.runs/40, job{b.forget, b.recursive(one).run}, job{b.forget, b.recursive(ten).run})
	b.forget()
	fmt.Printf("\nTen times the modules: %d files take %.0f ms and %d take %.0f ms, %.1f times as long, in %s.\n",
		len(configFiles(one)), ms[0], len(configFiles(ten)), ms[1], ms[1]/ms[0], b.peak(b.recursive(ten)))
}

func (b *bench) install() {
	if b.realTofu == "" {
		fmt.Println("\nInstall: not measured; name a real binary with -tofu.")
		return
	}
	const version = "1.11.5"
	binary := must(os.ReadFile(b.realTofu))
	check(b.mirror.Publish(version, binary))
	archive := "v" + version + "/" + testmirror.ArchiveName(version, ".tar.gz")
	installer := b.wrapper(b.scratch, "install", version)
	uninstall := func() { check(os.RemoveAll(b.path("cache", "releases"))) }
	ms := race(b.runs/30, job{uninstall, installer.run}, job{run: func() {
		response, err := http.Get(b.mirrorURL + "/" + archive)
		check(err)
		must(io.Copy(io.Discard, response.Body))
		check(response.Body.Close())
	}}, job{run: func() {
		file := must(os.Open(filepath.Join(b.mirror.Dir, archive)))
		must(io.Copy(io.Discard, must(gzip.NewReader(file))))
		check(file.Close())
	}})
	uninstall()
	fmt.Printf("\nInstalling a %d MB binary: %.0f ms, against %.0f ms to download and %.0f ms to decompress alone: ratio %.2f, in %s.\n",
		len(binary)/1e6, ms[0], ms[1], ms[2], ms[0]/max(ms[1], ms[2]), b.peak(installer))
}

func (b *bench) commands() {
	dirs := append([]string{b.small()}, b.trees...)
	fmt.Print("\nOther commands, warm: whole time in ms, with a program that does nothing as OpenTofu\n\n| Command |")
	for _, dir := range dirs {
		b.wrapper(dir, "init").run()
		fmt.Printf(" %s |", label(dir))
	}
	fmt.Print("\n|---|", strings.Repeat("---|", len(dirs)), "\n")
	for _, line := range []string{
		"version", "fmt", "completion", "init", "resolve", "preflight",
		"preflight -format json", "preflight -format sarif", "preflight -format github",
		"preflight -format markdown", "preflight -opentofu-version all", "preflight -diff", "doctor", "cache list",
	} {
		var jobs []job
		for _, dir := range dirs {
			p := b.wrapper(dir, strings.Fields(line)...)
			p.failing = strings.HasPrefix(line, "preflight")
			if line == "completion" {
				p.env = append(p.env, "COMP_LINE=tofu pl")
			}
			jobs = append(jobs, p.job())
		}
		fmt.Printf("| `%s` |", line)
		for _, ms := range race(b.runs/5, jobs...) {
			fmt.Printf(" %.1f |", ms)
		}
		fmt.Println()
	}

	dir := b.path("fixable")
	ms := race(b.runs/30, job{func() {
		for i := range 200 {
			write(filepath.Join(dir, fmt.Sprint(i, ".tf")),
				fmt.Sprintf(sample+"output \"%[1]s\" {\n  value = convert(1, string)\n}\n", fmt.Sprint("v", i)))
		}
	}, b.wrapper(dir, "preflight", "-fix", "-opentofu-version", stubRelease).run})
	fmt.Printf("\npreflight -fix rewrites 200 files in %.0f ms.\n", ms[0])
}
