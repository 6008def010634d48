package modcache

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"tofuw/cache"
	"tofuw/internal/cliconfig"
	"tofuw/internal/privatedir"
	"tofuw/internal/syntax"
)

// docs/limits.md states these.
const (
	maxSize  = 1 << 30
	patience = 2 * time.Minute
)

// patienceFor is how long a download may bring nothing. Before the first byte, OpenTofu puts three questions to a
// registry, and the user may have allowed each a long time.
func patienceFor(limits cliconfig.RegistryLimits) time.Duration {
	return max(patience, 3*limits.Timeout*time.Duration(limits.Retries+1))
}

// missingSubdir is the subdirectory that each call asks for. OpenTofu downloads the package, does not find it, and stops.
// So it neither parses the module nor downloads those that it calls, which many packages may share.
const missingSubdir = "tofuw-reads-no-module"

// outcome is what came of one call.
type outcome struct {
	// dir holds the download, unless that is a link to a local directory.
	dir, link       string
	within, version string
	failure         string
	absent          bool
}

// download runs tofu get on a root that has one call for each version. OpenTofu then asks a registry for its list once,
// and downloads once what several constraints come to.
func (f Fetcher) download(ctx context.Context, w Wanted, keep func(constraint string, got outcome) error) error {
	work, err := f.folder.MakeDir()
	if err != nil {
		return err
	}
	defer func() { _ = privatedir.RemoveAll(work) }() // The folder's own removal is the one that has to work.
	source := w.Source
	source.Package, source.Subdir = withoutFinalSlash(source.Package), missingSubdir
	for i, constraint := range w.Versions {
		file := filepath.Join(work, callName(i)+".tf")
		if err := os.WriteFile(file, callOf(callName(i), source.String(), constraint), 0o600); err != nil {
			return err
		}
	}

	output, runErr := f.get(ctx, work, f.maxSize*int64(len(w.Versions)))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for i, constraint := range w.Versions {
		got := w.read(output, callName(i), constraint)
		dir := filepath.Join(work, ".terraform", "modules", callName(i))
		link, notLink := os.Readlink(dir)
		switch _, exited := errors.AsType[*osexec.ExitError](runErr); {
		case runErr != nil && !exited:
			got = outcome{failure: runErr.Error()}
		case got.failure != "":
		case notLink == nil:
			got.link = link
		case cache.DiskUse(dir) > f.maxSize:
			got.failure = f.tooLarge().Error()
		default:
			got.dir = dir
		}
		if err := keep(constraint, got); err != nil {
			return err
		}
	}
	return nil
}

// withoutFinalSlash respells an address that ends with a slash, which would run into the // of a subdirectory.
// To a web server the slash matters, so there it is kept, with a dot after it.
func withoutFinalSlash(address string) string {
	location, _, _ := strings.Cut(address, "?")
	query := address[len(location):]
	switch {
	case !strings.HasSuffix(location, "/"):
		return address
	case strings.HasPrefix(location, "http"):
		return location + "." + query
	}
	return strings.TrimSuffix(location, "/") + query
}

func callName(i int) string { return "call" + strconv.Itoa(i) }

// callOf keeps the source off the block's first line, which OpenTofu quotes in its errors.
func callOf(name, source, constraint string) []byte {
	quoted := func(text string) string {
		data, _ := json.Marshal(text) // HCL reads every escape that this writes for printable text.
		return syntax.Verbatim(string(data))
	}
	text := "module " + quoted(name) + " {\n  source = " + quoted(source) + "\n"
	if constraint != "" {
		text += "  version = " + quoted(constraint) + "\n"
	}
	return []byte(text + "}\n")
}

func (f Fetcher) tooLarge() error { return fmt.Errorf("it is larger than %d MiB", f.maxSize>>20) }

// get runs OpenTofu, and stops it if the directory grows past limit or stops growing.
func (f Fetcher) get(ctx context.Context, work string, limit int64) (string, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		for size, grew := int64(0), time.Now(); ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(min(time.Second, f.patience/4)):
			}
			switch now := cache.DiskUse(work); {
			case now > limit:
				stop(f.tooLarge())
			case now != size:
				size, grew = now, time.Now()
			case time.Since(grew) > f.patience:
				stop(fmt.Errorf("nothing arrived for %v", f.patience))
			}
		}
	}()

	var output boundedBuffer
	// ssh's askpass would open a window to ask for a password.
	env := cliconfig.WithoutPipes(f.Variables).OutsideGitHook().Without(
		"TF_CLI_ARGS", "TF_DATA_DIR=", "TF_LOG", "TF_WORKSPACE=", "TF_ENCRYPTION=", "TF_VAR_", "SSH_ASKPASS",
	).With("GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never", "GIT_LFS_SKIP_SMUDGE=1")
	// It starts where tofuw is, so that a relative TF_CLI_CONFIG_FILE means the same.
	// Its temporary files count towards the limit.
	child := f.folder.Command(ctx, "", env, f.Binary, "-chdir="+work, "get", "-no-color")
	child.Env, child.Stdout, child.Stderr = env.With("TMPDIR="+work, "TMP="+work), &output, &output
	withoutConsole(child)
	err := f.folder.Run(child)
	if errors.Is(err, osexec.ErrWaitDelay) {
		err = nil // A shared ssh connection lives on, with the pipe.
	}
	return output.text.String(), cmp.Or(context.Cause(ctx), err)
}

// boundedBuffer drops what a server sends past any sensible length.
type boundedBuffer struct{ text bytes.Buffer }

func (b *boundedBuffer) Write(data []byte) (int, error) {
	b.text.Write(data[:min(len(data), max(1<<20-b.text.Len(), 0))])
	return len(data), nil
}
