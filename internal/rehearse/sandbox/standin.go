package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"tofuw/internal/environ"
	"tofuw/internal/privatedir"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

const (
	// standInsName is how a tofuw knows that it is a stand-in. A script may clear the variables, but it keeps PATH.
	standInsName = "tofuw-stand-ins"
	ordersFile   = "orders.json"
)

// StandIns is a directory in which the names of other programs lead to tofuw. It also holds their orders.
type StandIns string

// MakeStandIns makes such a directory in parent, which lies in the folder.
func MakeStandIns[Orders any](f *privatedir.Folder, parent string, orders Orders, names ...string) (StandIns, error) {
	dir, link := StandIns(filepath.Join(parent, standInsName)), os.Symlink
	self, err := os.Executable()
	if original := self; runtime.GOOS == "windows" && err == nil {
		// A symbolic link takes a privilege there, and a hard link to the running program could not be removed.
		self, link = f.Shared("self"), os.Link
		err = privatedir.Once(context.Background(), self, func(path string) error { return CopyTree(original, path) })
	}
	if err := errors.Join(err, os.MkdirAll(string(dir), 0o700)); err != nil {
		return "", err
	}
	for _, name := range names {
		err = errors.Join(err, link(self, dir.Program(name)))
	}
	return dir, errors.Join(err, Store(filepath.Join(string(dir), ordersFile), orders))
}

// FindStandIns yields the stand-ins that this process was started as, and then those on its PATH.
func FindStandIns(program, searchPath string) iter.Seq[StandIns] {
	return func(yield func(StandIns) bool) {
		for dir := range strings.SplitSeq(filepath.Dir(program)+string(filepath.ListSeparator)+searchPath, string(filepath.ListSeparator)) {
			if isStandIns(dir) && !yield(StandIns(dir)) {
				return
			}
		}
	}
}

func isStandIns(dir string) bool { return filepath.Base(dir) == standInsName }

// Program is the path of one stand-in.
func (s StandIns) Program(name string) string {
	return filepath.Join(string(s), release.Host().Executable(name))
}

// First returns the variables with the stand-ins first on PATH.
func (s StandIns) First(env environ.Variables) environ.Variables {
	return env.Set("PATH", string(s)+string(filepath.ListSeparator)+env.Get("PATH"))
}

// WithoutStandIns returns the variables with no stand-in on PATH. A version manager's shim might otherwise lead back to one.
func WithoutStandIns(env environ.Variables) environ.Variables {
	dirs := slices.DeleteFunc(filepath.SplitList(env.Get("PATH")), isStandIns)
	return env.Set("PATH", strings.Join(dirs, string(filepath.ListSeparator)))
}

// OrdersOf reads what MakeStandIns was given.
func OrdersOf[Orders any](s StandIns) (Orders, error) {
	orders, found, err := Load[Orders](filepath.Join(string(s), ordersFile))
	if err == nil && !found {
		err = fmt.Errorf("%s belongs to a rehearsal that has ended\nTake it off PATH", s)
	}
	return orders, err
}

// Store leaves a value for another process of the run.
func Store[T any](path string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return safefile.Write(path, text)
}

// Load reads what Store has left, if anything.
func Load[T any](path string) (value T, found bool, err error) {
	text, err := safefile.Read(path, maxInput)
	if errors.Is(err, os.ErrNotExist) {
		return value, false, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err == nil, err
}
