//go:build unix

package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"tofuw/internal/safefile"
	"tofuw/lockfile"
)

// subject is a root module to time, and how it is pinned.
type subject struct {
	name, dir string
	// tenvEnv tells tenv a pin that it cannot read from the files.
	tenvEnv []string
}

func (b *bench) small() string {
	dir := b.path("small", "pinned")
	write(filepath.Join(dir, ".opentofu-version"), stubRelease+"\n")
	write(filepath.Join(dir, "main.tf"), smallModule)
	return dir
}

var smallModule = "terraform {\n  required_version = \">= 1.6\"\n}\n" + fmt.Sprintf(sample, "a")

// subjects has a small root under each kind of pin, and each given tree both as it is and in a copy
// with an exact pin at the top.
func (b *bench) subjects() []subject {
	mise, unit := b.path("mise", "live", "net"), b.path("terragrunt", "live", "net")
	write(b.path("mise", "mise.toml"), "[tools]\nnode = \"22\"\nopentofu = \""+stubRelease+"\"\n")
	write(filepath.Join(mise, "main.tf"), smallModule)
	write(b.path("terragrunt", ".opentofu-version"), stubRelease+"\n")
	write(b.path("terragrunt", "root.hcl"), "terraform_version_constraint = \">= 1.10\"\n")
	write(filepath.Join(unit, "terragrunt.hcl"),
		"include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\ninputs = { name = \"net\" }\n")
	unit = filepath.Join(unit, ".terragrunt-cache", "a", "b")
	write(filepath.Join(unit, "main.tf"), smallModule)
	subjects := []subject{
		{name: "Small, exact pin", dir: b.small()},
		{name: "Small, pinned in mise.toml", dir: mise, tenvEnv: []string{"TOFUENV_TOFU_VERSION=" + stubRelease}},
		{name: "Small, a Terragrunt unit with a pin and a constraint", dir: unit},
	}
	for _, dir := range b.trees {
		top := repositoryOf(dir)
		pinned := b.path("pinned", top)
		if _, err := os.Stat(filepath.Join(pinned, ".opentofu-version")); err != nil {
			check(os.MkdirAll(pinned, 0o755))
			check(exec.Command("cp", "-R", top+"/.", pinned).Run())
			write(filepath.Join(pinned, ".opentofu-version"), stubRelease+"\n")
		}
		name := strings.TrimPrefix(dir, filepath.Dir(top)+"/")
		if _, err := os.Stat(filepath.Join(dir, lockfile.Name)); err == nil {
			name += ", with a lock file"
		}
		subjects = append(subjects, subject{name: name + ", exact pin", dir: b.path("pinned", dir)},
			subject{name: name + ", unpinned", dir: dir})
	}
	time.Sleep(100 * time.Millisecond) // Until then tofuw does not trust the files' times.
	return subjects
}

// repositoryOf is the top of dir's git repository, or else its parent, so that a copy has the modules that dir calls.
func repositoryOf(dir string) string {
	return cmp.Or(safefile.RepositoryTop(dir), filepath.Dir(dir))
}

func (b *bench) tenvIn(s subject) process {
	return process{dir: s.dir, args: []string{filepath.Join(b.tenv, "tofu"), "plan"}, env: append([]string{
		"PATH=" + b.tenv, "HOME=" + b.scratch, "TENV_ROOT=" + b.path("tenv"), "TENV_AUTO_INSTALL=false",
		"TOFUENV_REMOTE=" + b.mirrorURL, "TOFUENV_LIST_URL=" + b.mirrorURL,
	}, s.tenvEnv...)}
}

func (b *bench) warm() {
	fmt.Print("\nplan: time added to a program that does nothing, warm and with nothing remembered\n\n",
		"| Root | Files | tofuw | Bare Go exec | tenv | tofuw ÷ tenv | First plan |\n|---|---|---|---|---|---|---|\n")
	installed := b.place(b.noop, filepath.Join("tenv", "OpenTofu", stubRelease))
	check(os.Rename(installed, filepath.Join(filepath.Dir(installed), "tofu")))
	for _, s := range b.subjects() {
		b.wrapper(s.dir, "init").run()
		alone, plan := process{dir: s.dir, args: []string{b.noop, "plan"}}.job(), b.wrapper(s.dir, "plan")
		jobs := []job{alone, plan.job(), process{dir: s.dir, args: []string{b.bare, b.noop, "plan"}}.job()}
		rival, tenv := b.tenvIn(s), "not given | "
		if b.tenv != "" {
			// It gives up on a required_version that is meant for Terraform.
			tenv = "fails | "
			if rival.command().Run() == nil {
				jobs = append(jobs, rival.job())
			}
		}
		ms, first := race(b.runs, jobs...), race(b.runs/15, alone, job{b.forget, plan.run})
		ours := ms[1] - ms[0]
		if len(ms) > 3 {
			tenv = fmt.Sprintf("%.2f ms | %.2f", ms[3]-ms[0], ours/(ms[3]-ms[0]))
		}
		fmt.Printf("| %s | %s | %.2f ms | %.2f ms | %s | %.0f ms |\n", s.name,
			b.loaded(s.dir)[0], ours, ms[2]-ms[0], tenv, first[1]-first[0])
	}

	dir := filepath.Join(b.generate("edited", 1, 25), "root0")
	b.wrapper(dir, "init").run()
	write(filepath.Join(dir, "..", "modules", "r0m3", "file3.tf"), fmt.Sprintf(sample, "edited"))
	counts := b.loaded(dir)
	fmt.Printf("\nAfter one of %s files is edited, %s is parsed again.\n", counts[0], counts[1])
}

// loaded returns how many files a plan reads, and how many of them it parses.
func (b *bench) loaded(dir string) []string {
	p := b.wrapper(dir, "plan")
	p.env = append(p.env, "TOFUW_LOG=debug")
	return regexp.MustCompile(`(\d+) files, (\d+) parsed`).FindStringSubmatch(string(must(p.command().CombinedOutput())))[1:]
}
