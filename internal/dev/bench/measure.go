//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// job is one thing to time. prepare, if set, runs off the clock before each run.
type job struct {
	prepare, run func()
}

// race runs the jobs in turn, and returns each one's median in milliseconds. The first round only warms up.
// The order is shuffled, because a job runs faster after one that has used the same files.
func race(rounds int, jobs ...job) []float64 {
	samples := make([][]float64, len(jobs))
	random := rand.New(rand.NewPCG(1, 2))
	for round := range max(rounds, 3) + 1 {
		for _, i := range random.Perm(len(jobs)) {
			if jobs[i].prepare != nil {
				jobs[i].prepare()
			}
			started := time.Now()
			jobs[i].run()
			if round > 0 {
				samples[i] = append(samples[i], time.Since(started).Seconds()*1000)
			}
		}
	}
	medians := make([]float64, len(jobs))
	for i := range samples {
		slices.Sort(samples[i])
		medians[i] = samples[i][len(samples[i])/2]
	}
	return medians
}

// process is a program to run in a directory.
type process struct {
	dir       string
	env, args []string
	// failing allows for a linter's exit status when it has findings.
	failing bool
}

func (p process) command() *exec.Cmd {
	return &exec.Cmd{Path: p.args[0], Args: p.args, Dir: p.dir, Env: p.env}
}

func (p process) run() {
	if command := p.command(); command.Run() != nil && (!p.failing || command.ProcessState == nil) {
		output, err := p.command().CombinedOutput()
		check(fmt.Errorf("%v in %s: %w\n%s", p.args, p.dir, err, output))
	}
}

func (p process) job() job { return job{run: p.run} }

// peak returns the most memory that a run holds, in MB. It goes through GNU time, because
// Linux charges a child that Go starts with all the memory of its parent.
func (b *bench) peak(p process) string {
	report := b.path("peak")
	p.args = append([]string{"/usr/bin/time", "-q", "-f", "%M", "-o", report}, p.args...)
	_ = p.command().Run() // No report then.
	text, _ := os.ReadFile(report)
	kilobytes, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return "not measured (needs GNU time)"
	}
	return fmt.Sprintf("%d MB", kilobytes/1000)
}

// wrapper runs tofuw with a data directory of its own, and leaves the lock file alone, so that the measured
// tree is never written to.
func (b *bench) wrapper(dir string, args ...string) process {
	return process{dir: dir, args: append([]string{b.tofuw}, args...), env: []string{
		"PATH=/usr/bin:/bin", "HOME=" + b.scratch, "TOFUW_CACHE_DIR=" + b.path("cache"), "TOFUW_MIRROR=" + b.mirrorURL,
		"TOFUW_SIGNING_KEY=" + b.mirror.KeyFile, "TF_DATA_DIR=" + b.path("data", dir),
		"TOFUW_DISABLE=lock-carry", "TF_CLOUD_HOSTNAME=127.0.0.1",
	}}
}

func (b *bench) forget() { check(os.RemoveAll(b.path("cache", "results"))) }

func label(dir string) string { return filepath.Base(filepath.Dir(dir)) + "/" + filepath.Base(dir) }
