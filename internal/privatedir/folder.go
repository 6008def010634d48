// Package privatedir is the folder in which the programs of a rehearsal or a fetch work.
// Neither the folder nor those programs outlive the run, even if tofuw is killed.
package privatedir

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"tofuw/exec"
	"tofuw/internal/environ"
	"tofuw/internal/safefile"
)

const (
	folderPrefix = "tofuw-rehearse-"
	// A folder's owner locks ownerFile, and then makes workDir.
	// So if workDir exists and ownerFile is not locked, the owner has died.
	ownerFile, workDir = "owner", "work"
	// folderVariable is set to the folder in every program of the run.
	// By it, the janitor finds the programs that have left their process group.
	folderVariable = "TOFUW_REHEARSAL"
	// patience is how long an interrupted program has to close what it opened, such as a lease on a secret.
	patience = 5 * time.Second
	// lockPoll is how often a lock that another process holds is tried again.
	lockPoll = 10 * time.Millisecond
	// maxTempPath leaves room for the socket that each provider makes in TMPDIR. The system limits the length of its path.
	maxTempPath = len(syscall.RawSockaddrUnix{}.Path) - len("/plugin4294967295\x00")
)

// Folder is the private place of one run.
type Folder struct {
	Path string

	// owner and janitor are nil in a process that has joined the folder.
	owner   *flock.Flock
	janitor *janitor
}

// New makes a folder in the temporary directory. Remove must follow.
func New() (*Folder, error) {
	temp := safefile.Physical(os.TempDir())
	sweep(temp)
	path, err := os.MkdirTemp(temp, folderPrefix)
	if err != nil {
		return nil, err
	}
	f := &Folder{path, flock.New(filepath.Join(path, ownerFile)), startJanitor(path)}
	if err := errors.Join(f.owner.Lock(), os.Mkdir(filepath.Join(path, workDir), 0o700)); err != nil {
		return nil, errors.Join(err, f.Remove())
	}
	return f, nil
}

// Join opens the folder from a process that its owner has started. The owner ends what this one starts.
func Join(path string) *Folder { return &Folder{Path: path} }

// sweep removes the folders of runs that were killed together with their janitor.
func sweep(temp string) {
	entries, _ := os.ReadDir(temp) // Cleaning up is optional.
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), folderPrefix) {
			continue
		}
		path := filepath.Join(temp, entry.Name())
		owner := flock.New(filepath.Join(path, ownerFile))
		info, err := os.Lstat(owner.Path())
		if err != nil || !info.Mode().IsRegular() || !safefile.Exists(filepath.Join(path, workDir)) {
			continue
		}
		if abandoned, _ := owner.TryLock(); abandoned {
			_ = owner.Close()
			_ = RemoveAll(path)
		}
	}
}

// Remove deletes the folder. The plans go first, so that if tofuw is killed half way,
// either they are gone or sweep still recognises the folder.
func (f *Folder) Remove() error {
	_ = RemoveAll(filepath.Join(f.Path, workDir))
	_ = f.owner.Close()
	f.janitor.dismiss()
	return RemoveAll(f.Path)
}

// RemoveAll also removes the directories that a program has made read-only.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	var left []string
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		left = append(left, path)
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	var err error
	for _, path := range slices.Backward(left) {
		err = os.Remove(path) // The top comes last, and its removal fails if anything is left in it.
	}
	return err
}

// MakeDir makes a directory for the caller alone.
func (f *Folder) MakeDir() (string, error) { return os.MkdirTemp(filepath.Join(f.Path, workDir), "") }

// Shared is a path that every process of the run gets for the same words. Nothing is there at first.
func (f *Folder) Shared(words ...string) string {
	return filepath.Join(f.Path, workDir, fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(words, "\x00")))))
}

// Lock waits until it is one of at most n holders of the lock on a shared path.
func Lock(ctx context.Context, shared string, n int) (unlock func(), err error) {
	for {
		for i := range n {
			lock := flock.New(fmt.Sprintf("%s.lock%d", shared, i))
			if locked, err := lock.TryLock(); locked || err != nil {
				return func() { _ = lock.Close() }, err
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lockPoll):
		}
	}
}

// Once calls fill to create a shared path, unless that exists already.
// fill works on another name, so that a failure or a kill leaves nothing that looks complete.
func Once(ctx context.Context, shared string, fill func(path string) error) error {
	unlock, err := Lock(ctx, shared, 1)
	if err != nil {
		return err
	}
	defer unlock()
	if safefile.Exists(shared) {
		return nil
	}
	partial := shared + ".partial"
	if err := RemoveAll(partial); err != nil {
		return err
	}
	if err := fill(partial); err != nil {
		return err
	}
	return os.Rename(partial, shared)
}

// Command prepares a program for Run. It has no input, and none of the user's open files.
func (f *Folder) Command(ctx context.Context, dir string, env environ.Variables, path string, args ...string) *osexec.Cmd {
	command := osexec.CommandContext(ctx, path, args...)
	command.Dir, command.Env = dir, env
	// A killed program leaves its temporary files, so they go in the folder.
	// Its top is used, since macOS leaves no room for a longer socket path.
	if len(f.Path) <= maxTempPath {
		command.Env = env.With("TMPDIR=" + f.Path)
	}
	exec.Isolate(command)
	return command
}

// Run runs a command, and ends whatever it leaves running. The command's context interrupts it.
func (f *Folder) Run(command *osexec.Cmd) error {
	command.Env, command.WaitDelay = environ.Variables(command.Env).With(folderVariable+"="+f.Path), patience
	return f.janitor.run(command)
}
