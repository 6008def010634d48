//go:build unix

// Command bench prints tofuw's speed as ratios from interleaved runs. Run it from the top of the checkout.
package main

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"tofuw/internal/dev/testmirror"
)

// stubRelease is the version under which the program that does nothing is published.
const stubRelease = "1.12.6"

type bench struct {
	runs                            int
	tenv, tflint, realTofu, newTofu string
	trees, monorepos                []string

	scratch           string
	tofuw, noop, bare string
	mirror            *testmirror.Mirror
	mirrorURL         string
}

func main() {
	var b bench
	appendTo := func(list *[]string) func(string) error {
		return func(dir string) error {
			*list = append(*list, must(filepath.Abs(dir)))
			_, err := os.ReadDir(dir)
			return err
		}
	}
	flag.IntVar(&b.runs, "runs", 300, "rounds for a warm measurement; slower ones use fewer")
	flag.StringVar(&b.tenv, "tenv", "", "`directory` that holds tenv and its tofu proxy")
	flag.StringVar(&b.tflint, "tflint", "", "`path` of tflint")
	flag.StringVar(&b.realTofu, "tofu", "", "`path` of a real OpenTofu, to time an install")
	flag.StringVar(&b.newTofu, "state-check-tofu", "", "`path` of a real OpenTofu 1.12 or later, to time the state check")
	flag.Func("tree", "a root module's `directory`, for warm runs; repeatable (default: a generated one)", appendTo(&b.trees))
	flag.Func("monorepo", "a repository's `directory`, for cold runs; repeatable (default: a generated one)",
		appendTo(&b.monorepos))
	only := flag.String("only", "", "run one `section`: warm, shim, cold, scale, large, many-roots, fetch, state-check, "+
		"rehearse, waiting, aws, rehearsals, install or commands")
	flag.Parse()
	if err := b.run(*only); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// abandoned carries an error from deep in a section up to run.
type abandoned struct{ error }

func (b *bench) run(only string) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if a, ours := cause.(abandoned); ours {
				err = a.error
			} else {
				panic(cause)
			}
		}
	}()
	b.scratch = must(os.MkdirTemp("", "bench"))
	defer os.RemoveAll(b.scratch)
	b.tofuw, b.noop, b.bare = b.build("./cmd/tofuw"), b.build("./internal/dev/bench/noop"), b.build("./internal/dev/bench/bare")
	if b.tenv != "" {
		b.place(filepath.Join(b.tenv, "tenv"), "tenv-bin")
		b.tenv = filepath.Dir(b.place(filepath.Join(b.tenv, "tofu"), "tenv-bin"))
	}
	b.mirror = must(testmirror.New(b.path("mirror")))
	check(b.mirror.Publish(stubRelease, must(os.ReadFile(b.noop))))
	server := httptest.NewServer(http.FileServer(http.Dir(b.mirror.Dir)))
	defer server.Close()
	b.mirrorURL = server.URL
	if len(b.trees) == 0 {
		b.trees = []string{filepath.Join(b.generate("tree", 1, 25), "root0")}
	}
	if len(b.monorepos) == 0 {
		b.monorepos = []string{b.generate("monorepo", 10, 8)}
	}

	fmt.Printf("%s/%s, %d cores, %s. Medians of interleaved runs.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	err = fmt.Errorf("there is no section %q", only)
	for _, section := range []struct {
		name string
		run  func()
	}{
		{"warm", b.warm}, {"shim", b.shim}, {"cold", b.cold}, {"scale", b.scale},
		{"large", b.large}, {"many-roots", b.manyRoots}, {"fetch", b.fetch},
		{"state-check", b.stateCheck}, {"rehearse", b.rehearse}, {"waiting", b.waiting}, {"aws", b.aws},
		{"rehearsals", b.rehearsals}, {"install", b.install}, {"commands", b.commands},
	} {
		if only == "" || only == section.name {
			section.run()
			err = nil
		}
	}
	return err
}

func check(err error) {
	if err != nil {
		panic(abandoned{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (b *bench) path(elements ...string) string {
	return filepath.Join(append([]string{b.scratch}, elements...)...)
}

// build compiles a program as a release does.
func (b *bench) build(pkg string) string {
	path := b.path("built", filepath.Base(pkg))
	command := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", path, pkg)
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(command.Run())
	return b.place(path, "bin")
}

// place copies a program into a directory of the benchmark's. How a file was written decides how it lies in the
// page cache, which can change its start by a tenth. So every program that is compared is written in this one way.
func (b *bench) place(program, dir string) string {
	path := b.path(dir, filepath.Base(program))
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, must(os.ReadFile(program)), 0o755))
	return path
}

func write(path, text string) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(text), 0o644))
}
