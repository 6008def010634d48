package lockfile

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// MissingCopies works out dir's lock file with the missing copies appended, and counts them. It removes nothing,
// so Terraform can still use the result, and OpenTofu's init prunes the entries that it does not use.
func MissingCopies(dir string, usage Usage) (change safefile.Change, added int, err error) {
	change.Path = filepath.Join(dir, Name)
	source, err := safefile.Read(change.Path, syntax.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return change, 0, nil
	}
	change.Before = source
	change.After, added = WithCopies(source, usage)
	return change, added, err
}

// WithCopies is MissingCopies for a lock file's text. The result is what an init through tofuw starts from.
func WithCopies(source []byte, usage Usage) (text []byte, added int) {
	newline := "\n"
	if bytes.Contains(source, []byte("\r\n")) {
		newline = "\r\n"
	}
	text = slices.Clone(source)
	for _, m := range parse(source).Mismatches {
		// A module that is not downloaded may use the short name, and a copied entry that nothing uses does no harm.
		if m.HasOtherVersion || !usage.AtRisk(m) && !usage.Partial {
			continue
		}
		if !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, newline...)
		}
		text = append(text, newline+`provider "`+OpenTofuHost+"/"+m.Provider+`" {`+newline...)
		for span := range slices.Chunk(m.arguments, 2) {
			text = append(text, "  "+string(source[span[0]:span[1]])+newline...)
		}
		text = append(text, "}"+newline...)
		added++
	}
	return text, added
}

// Copies is a lock file that holds copied entries for the time of one command. The zero value holds none.
type Copies struct {
	// change names the file itself, and path the name by which the root module reaches it, which may be a link.
	change safefile.Change
	path   string
	// sharedLock is held by every command that relies on the copied entries.
	sharedLock *flock.Flock
}

// CopyRequest asks for the missing copies to be added to a lock file.
type CopyRequest struct {
	Dir   string
	Usage Usage
}

// Copy appends the copied entries, until the result's Finish.
func (r CopyRequest) Copy() (Copies, error) {
	c := Copies{path: filepath.Join(r.Dir, Name)}
	target, err := filepath.EvalSymlinks(c.path)
	if err != nil {
		return c, err
	}
	// The file is read again under the lock, since another command may have just taken its copied entries back.
	c.sharedLock = lockShared(target)
	change, added, err := MissingCopies(r.Dir, r.Usage)
	if err != nil || added == 0 {
		return c, err
	}
	change.Path = target
	if err := safefile.Rewrite(target, change.After); err != nil {
		return c, err
	}
	c.change = change
	return c, nil
}

// lockShared takes a shared lock that stands for a lock file. The file itself cannot be locked, since every write replaces it.
// It returns nil if it cannot get the lock, and the copied entries then stay whatever happens.
func lockShared(target string) *flock.Flock {
	lock := flock.New(filepath.Dir(target), flock.SetFlag(os.O_RDONLY))
	if runtime.GOOS == "windows" { // It cannot lock a directory.
		absolute, _ := filepath.Abs(target)
		lock = flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("tofuw-%.8x.lock", sha256.Sum256([]byte(absolute)))))
	}
	// The wait is bounded because the user's own script may hold the directory with flock.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if locked, _ := lock.TryRLockContext(ctx, 5*time.Millisecond); !locked {
		return nil
	}
	return lock
}

// Finish takes the copied entries back if the command failed without rewriting the file, or if it put a file of its own
// in place of a link and so left them in the link's target. They stay while another command relies on them.
func (c Copies) Finish(failed bool) (restored bool, err error) {
	if c.sharedLock == nil {
		return false, nil
	}
	defer c.sharedLock.Close()
	target, _ := filepath.EvalSymlinks(c.path)
	if c.change.After == nil || !failed && target == c.change.Path {
		return false, nil
	}
	if err := c.sharedLock.Unlock(); err != nil {
		return false, err
	}
	if alone, _ := c.sharedLock.TryLock(); !alone {
		return false, nil
	}
	if now, _ := safefile.Read(c.change.Path, int64(len(c.change.After))); !bytes.Equal(now, c.change.After) {
		return false, nil
	}
	return target == c.change.Path, safefile.Rewrite(c.change.Path, c.change.Before)
}
