package rehearse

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

	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
)

// maxCopy bounds the copy of a root and its local modules.
const maxCopy = 2 << 30

// stage is a private likeness of the file system, for the programs to work in. The lock file has to be in the working
// directory, and some data sources write beside their module, so those directories are copied. They keep their whole path
// below top, and all else along that path is a link to the real thing, so every relative path leads where it did.
type stage struct {
	top string
	// copied is the real directories to copy, and omitted the real paths to leave out.
	copied, omitted []string
	size            int64
}

// at is where a real, absolute path is on the stage.
func (s *stage) at(path string) string {
	return filepath.Join(s.top, strings.TrimPrefix(path, filepath.VolumeName(path)))
}

func (s *stage) build(ctx context.Context) error {
	return s.place(ctx, filepath.VolumeName(s.copied[0])+string(filepath.Separator), fs.ModeDir, false)
}

// isBulky names the directories that can be huge, and that a plan has no reason to write in.
func isBulky(name string) bool {
	return name == ".git" || name == dataDirName || name == terragrunt.CacheDir || name == "node_modules" || name == ".venv"
}

// place puts one real path on the stage. inside is set below a directory that is being copied.
func (s *stage) place(ctx context.Context, path string, kind fs.FileMode, inside bool) error {
	inside = inside && !isBulky(filepath.Base(path)) || slices.Contains(s.copied, path)
	switch {
	case kind == fs.ModeSymlink:
		target, err := os.Readlink(path)
		if err != nil {
			return nil // It has just gone.
		}
		return link(target, s.at(path))
	case kind.IsRegular() && inside:
		return s.copy(path)
	case !kind.IsDir() || !inside && !slices.ContainsFunc(s.copied, func(dir string) bool { return holds(path, dir) }):
		return link(path, s.at(path))
	}
	if err := errors.Join(ctx.Err(), os.MkdirAll(s.at(path), 0o755)); err != nil {
		return err
	}
	for _, entry := range s.list(path) {
		if below := filepath.Join(path, entry.Name()); !slices.Contains(s.omitted, below) {
			if err := s.place(ctx, below, entry.Type(), inside); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *stage) copy(path string) error {
	size, err := copyFile(path, s.at(path))
	if s.size += size; s.size > maxCopy {
		return fmt.Errorf("there is more than %d GB to copy by the time of %s; move large files away from the configuration", maxCopy>>30, path)
	}
	return err
}

// list knows the way through a directory that may be entered but not read, such as /home on a shared machine.
func (s *stage) list(dir string) []fs.DirEntry {
	entries, err := os.ReadDir(dir)
	if err == nil {
		return entries
	}
	for _, path := range s.copied {
		for ; path != dir && holds(dir, path); path = filepath.Dir(path) {
			if info, err := os.Lstat(path); err == nil && filepath.Dir(path) == dir &&
				!slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == info.Name() }) {
				entries = append(entries, fs.FileInfoToDirEntry(info))
			}
		}
	}
	return entries
}

// holds reports whether path is dir or lies below it.
func holds(dir, path string) bool {
	separator := string(filepath.Separator)
	return strings.HasPrefix(path+separator, strings.TrimSuffix(dir, separator)+separator)
}

// link does without on Windows, where a link takes a privilege. Only a path that leaves the copied directories misses it.
func link(target, name string) error {
	if err := os.Symlink(target, name); runtime.GOOS != "windows" {
		return err
	}
	return nil
}

// copyFile keeps the mode, which goes into the hash of an archive. A file that cannot be read is left for the program to miss.
func copyFile(from, to string) (int64, error) {
	source, err := safefile.Open(from)
	if err != nil {
		return 0, nil
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil || info.Size() > maxCopy {
		return maxCopy + 1, err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(target, source)
	return size, errors.Join(err, target.Chmod(info.Mode().Perm()), target.Close())
}

// copyTree copies a file or a directory, if it exists, by calling each for all that it holds. A link at the top is followed,
// so that nothing written to the copy's top reaches the original.
func copyTree(from, to string, each func(path, target string, entry fs.DirEntry) error) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return nil
	}
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return each(path, to+strings.TrimPrefix(path, from), entry)
	})
}

// copyEntry leaves out git's history.
func copyEntry(path, target string, entry fs.DirEntry) (err error) {
	switch {
	case entry.IsDir() && entry.Name() == ".git":
		return fs.SkipDir
	case entry.IsDir():
		return os.MkdirAll(target, 0o755)
	case entry.Type() == fs.ModeSymlink:
		if path, err = os.Readlink(path); err == nil {
			err = link(path, target)
		}
	default:
		_, err = copyFile(path, target)
	}
	return err
}
