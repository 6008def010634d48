package rehearse

import (
	"context"
	"errors"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"tofuw/exec"
	"tofuw/internal/safefile"
)

const (
	folderPrefix = "tofuw-rehearse-"
	// A folder's owner locks ownerFile and then makes workDir, so a folder with a workDir and no lock has lost its owner.
	ownerFile, workDir = "owner", "work"
	// patience is how long an interrupted program has to close what it opened, such as a lease on a secret.
	patience = 5 * time.Second
)

// folder is the private place of one run. Neither it nor the programs that work in it outlive the run.
type folder struct {
	path    string
	owner   *flock.Flock
	janitor *janitor
}

func newFolder() (*folder, error) {
	temp, err := physical(os.TempDir())
	if err != nil {
		return nil, err
	}
	sweep(temp)
	path, err := os.MkdirTemp(temp, folderPrefix)
	if err != nil {
		return nil, err
	}
	f := &folder{path, flock.New(filepath.Join(path, ownerFile)), startJanitor(path)}
	if err := errors.Join(f.owner.Lock(), os.Mkdir(filepath.Join(path, workDir), 0o700)); err != nil {
		return nil, errors.Join(err, f.remove())
	}
	return f, nil
}

// sweep removes the folders of runs that were killed together with their janitor.
func sweep(temp string) {
	entries, _ := os.ReadDir(temp) // The run can do without.
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), folderPrefix) {
			continue
		}
		path := filepath.Join(temp, entry.Name())
		owner := flock.New(filepath.Join(path, ownerFile))
		if info, err := os.Lstat(owner.Path()); err != nil || !info.Mode().IsRegular() || !safefile.Exists(filepath.Join(path, workDir)) {
			continue
		}
		if abandoned, _ := owner.TryLock(); abandoned {
			_ = owner.Close()
			_ = os.RemoveAll(path)
		}
	}
}

// physical makes a path absolute, and resolves its links.
func physical(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func (f *folder) makeDir() (string, error) { return os.MkdirTemp(filepath.Join(f.path, workDir), "") }

// remove takes the plans first, so that a kill half way leaves either none or a folder that sweep knows.
func (f *folder) remove() error {
	defer f.janitor.dismiss()
	return errors.Join(os.RemoveAll(filepath.Join(f.path, workDir)), f.owner.Close(), os.RemoveAll(f.path))
}

// command prepares a program for the janitor to run. It has no input, and none of the user's open files.
func (f *folder) command(ctx context.Context, dir string, env []string, path string, args ...string) *osexec.Cmd {
	command := osexec.CommandContext(ctx, path, args...)
	command.Dir, command.Env, command.WaitDelay = dir, env, patience
	// A killed program leaves its temporary files. Providers put sockets there too, whose paths must fit in 104 bytes.
	if temp := filepath.Join(f.path, workDir); len(temp) <= 85 {
		command.Env = slices.Concat(env, []string{"TMPDIR=" + temp})
	}
	exec.Isolate(command)
	return command
}
