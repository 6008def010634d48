package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
)

const (
	// maxCopy bounds the bytes of one copy.
	maxCopy = 2 << 30
	// maxLinks is how many links a path may pass through, as on Linux.
	maxLinks = 40
)

// Copy is a private copy of part of the file system, for the programs to work in. The lock file has to be in the
// working directory, and some data sources write beside their module. So those directories are copied, with whatever
// their links lead to. They keep their whole path below Top, and everything else along that path is a link to the
// real thing. So every relative path leads where it did.
type Copy struct {
	Top string
	// Omits picks the real paths to leave out.
	Omits func(path string) bool
	// Sealed leaves out the links to real things, except the one to .git.
	Sealed bool
	// Rewrite, if set, returns what a file is to hold in the copy, or nil for what it holds.
	Rewrite func(path string) []byte

	// entered has the real directories that exist in the copy as directories, and copied those whose contents do too.
	entered, copied map[string]bool
	// wanted is still to be copied. outside is to be linked, unless it turns out to hold something that is wanted.
	wanted, outside []string
	// linked is the links that were made for those.
	linked []string
	size   int64
}

// At is where a real, absolute path is in the copy.
func (c *Copy) At(path string) string {
	return filepath.Join(c.Top, strings.TrimPrefix(path, filepath.VolumeName(path)))
}

// Build copies the directories at some absolute paths, and makes start a directory in which a program can be started.
// Of a path that is omitted, it makes only the directories on the way. A second call adds to the copy.
func (c *Copy) Build(ctx context.Context, start string, dirs ...string) error {
	if c.entered == nil {
		c.entered, c.copied = map[string]bool{}, map[string]bool{}
	}
	for _, link := range c.linked { // What is copied now must not be written through one.
		if _, notLink := os.Readlink(link); notLink == nil {
			if err := os.Remove(link); err != nil {
				return err
			}
		}
	}
	c.wanted, c.linked = slices.Clone(dirs), nil
	if err := c.enter(start); err != nil {
		return err
	}
	for ; len(c.wanted) > 0; c.wanted = c.wanted[1:] {
		path, err := c.approach(c.wanted[0], maxLinks)
		if err != nil {
			return err
		}
		if info, err := os.Lstat(path); err == nil && !c.Omits(path) {
			if err := c.add(ctx, path, info.Mode().Type()); err != nil {
				return err
			}
		}
	}
	return c.linkTheRest()
}

func (c *Copy) linkTheRest() error {
	for dir := range c.entered {
		if !c.copied[dir] && !c.Sealed {
			entries, _ := os.ReadDir(dir) // One may enter /home on a shared machine, but not list it.
			for _, entry := range entries {
				c.outside = append(c.outside, filepath.Join(dir, entry.Name()))
			}
		}
	}
	for _, path := range c.outside {
		if !c.Omits(path) && (!c.Sealed || filepath.Base(path) == ".git") {
			if err := Link(path, c.At(path)); err == nil {
				c.linked = append(c.linked, c.At(path))
			} else if !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}

// enter makes a real directory, and those above it, directories of the copy.
func (c *Copy) enter(dir string) error {
	if c.entered[dir] {
		return nil
	}
	for above := dir; !c.entered[above]; above = filepath.Dir(above) {
		c.entered[above] = true
	}
	return os.MkdirAll(c.At(dir), 0o755)
}

// approach recreates in the copy each directory and link on the way to a path, so that following it stays inside.
// It returns the real path at its end.
func (c *Copy) approach(path string, links int) (string, error) {
	dir, name := filepath.Split(path)
	dir = strings.TrimRight(dir, string(filepath.Separator))
	if dir == filepath.VolumeName(path) {
		dir += string(filepath.Separator)
	} else if !c.entered[dir] {
		var err error
		dir, err = c.approach(dir, links)
		if err != nil {
			return "", err
		}
	}
	path = filepath.Join(dir, name)
	if !safefile.IsDir(dir) {
		return path, nil
	}
	if err := c.enter(dir); err != nil {
		return "", err
	}
	target, isLink, err := c.repeatLink(path)
	if !isLink || err != nil || links == 0 {
		return path, err
	}
	return c.approach(target, links-1)
}

// repeatLink recreates a link in the copy, pointing at the copy of its target. It returns the real target.
func (c *Copy) repeatLink(path string) (target string, isLink bool, err error) {
	target, err = os.Readlink(path)
	if err != nil {
		return "", false, nil
	}
	spelled := target
	if filepath.IsAbs(target) {
		spelled = c.At(target)
	} else {
		target = filepath.Dir(path) + string(filepath.Separator) + target // Join would take ".." back across a link.
	}
	if err := Link(spelled, c.At(path)); !errors.Is(err, fs.ErrExist) {
		return target, true, err
	}
	return target, true, nil
}

// isProgramsOwn names the directories that can be huge, and that a plan has no reason to write in.
func isProgramsOwn(name string) bool {
	return name == ".git" || name == terragrunt.CacheDir || strings.HasPrefix(name, ".terraform")
}

func (c *Copy) add(ctx context.Context, path string, kind fs.FileMode) error {
	switch {
	case kind == fs.ModeSymlink && !cmdline.ReadsOnce(path):
		target, isLink, err := c.repeatLink(path)
		if isLink {
			c.wanted = append(c.wanted, target)
		}
		return err
	case kind.IsRegular():
		return c.addFile(path)
	case !kind.IsDir():
		c.outside = append(c.outside, path)
		return nil
	case c.copied[path]:
		return nil
	}
	c.copied[path] = true
	if err := errors.Join(ctx.Err(), c.enter(path)); err != nil {
		return err
	}
	entries, _ := os.ReadDir(path) // The programs could not list it either.
	for _, entry := range entries {
		var err error
		switch below := filepath.Join(path, entry.Name()); {
		case c.Omits(below):
		case isProgramsOwn(entry.Name()) && safefile.IsDir(below):
			c.outside = append(c.outside, below)
		default:
			err = c.add(ctx, below, entry.Type())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Copy) addFile(path string) error {
	if safefile.Exists(c.At(path)) { // A link has led to it before.
		return nil
	}
	if c.Rewrite != nil {
		if text := c.Rewrite(path); text != nil {
			return os.WriteFile(c.At(path), text, 0o600)
		}
	}
	size, err := copyFile(path, c.At(path))
	c.size += size
	switch {
	case c.size > maxCopy:
		return fmt.Errorf(
			"a rehearsal copies at most %d GB, and reached that at %s; move large files away from the configuration",
			maxCopy>>30, path)
	case errors.Is(err, fs.ErrPermission):
		return os.WriteFile(c.At(path), nil, 0) // It must be unreadable in the copy too, not missing.
	case errors.Is(err, fs.ErrNotExist):
		return nil // It has just gone.
	}
	return err
}

// Link makes a symbolic link. It ignores a failure on Windows, where a link needs a privilege.
func Link(target, name string) error {
	if err := os.Symlink(target, name); runtime.GOOS != "windows" {
		return err
	}
	return nil
}

// copyFile keeps the mode, which goes into the hash of an archive, and the time, by which a build decides what to do.
func copyFile(from, to string) (int64, error) {
	source, err := safefile.Open(from)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return 0, err
	}
	if info.Size() > maxCopy {
		return info.Size(), fmt.Errorf("%s is larger than %d GB", from, maxCopy>>30)
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(target, source)
	return size, errors.Join(err, target.Chmod(info.Mode().Perm()), target.Close(),
		os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// CopyTree copies a file or a directory, if it exists. A link at the top is followed, and the others stay links.
// Git never changes an object, so those are shared with the original where they can be.
func CopyTree(from, to string) error {
	from, err := filepath.EvalSymlinks(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	objects := filepath.FromSlash("/.git/objects/")
	return errors.Join(err, filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		switch target := to + strings.TrimPrefix(path, from); {
		case err != nil:
		case entry.IsDir():
			err = os.MkdirAll(target, 0o755)
		case entry.Type() == fs.ModeSymlink:
			path, err = os.Readlink(path)
			if err == nil {
				err = Link(path, target)
			}
		case strings.Contains(path, objects) && os.Link(path, target) == nil:
		default:
			_, err = copyFile(path, target)
		}
		return err
	}))
}
