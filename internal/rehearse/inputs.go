package rehearse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tofuw/internal/cmdline"
)

// maxInput bounds an input that has no size, such as a pipe.
const maxInput = 256 << 20

// inputs keeps a copy of each input that can be read only once, for every plan of the run.
// No program of the user's runs after a rehearsal, so here tofuw is the reader that a pipe was meant for.
type inputs struct {
	folder *folder
	// copies maps a path to its *inputCopy.
	copies sync.Map
}

type inputCopy struct {
	done chan struct{}
	path string
	err  error
}

// readsOnce reports whether a path is a pipe, or stands for one of tofuw's own descriptors, which the programs do not get.
func readsOnce(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && (!info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/proc/"))
}

// repeatable returns the flags with every such input replaced by its copy. Relative paths start at dir.
func (in *inputs) repeatable(ctx context.Context, dir string, flags []flag) (_ []flag, err error) {
	flags = slices.Clone(flags)
	for i, f := range flags {
		if path := cmdline.Within(dir, f.value); f.namesFile() && readsOnce(path) {
			if flags[i].value, err = in.copyOf(ctx, path); err != nil {
				return nil, err
			}
		}
	}
	return flags, nil
}

func (in *inputs) copyOf(ctx context.Context, path string) (string, error) {
	stored, started := in.copies.LoadOrStore(path, &inputCopy{done: make(chan struct{})})
	copied := stored.(*inputCopy)
	if !started {
		// Nothing interrupts the wait for a pipe's writer, so Ctrl-C has to leave the reader behind.
		go func() {
			defer close(copied.done)
			copied.path, copied.err = in.read(path)
		}()
	}
	select {
	case <-copied.done:
		return copied.path, copied.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (in *inputs) read(path string) (string, error) {
	source, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer source.Close()
	dir, err := in.folder.makeDir()
	if err != nil {
		return "", err
	}
	target, err := os.Create(filepath.Join(dir, filepath.Base(path))) // The name says whether it is JSON.
	if err != nil {
		return "", err
	}
	size, err := io.Copy(target, io.LimitReader(source, maxInput+1))
	if size > maxInput {
		err = fmt.Errorf("%s is longer than %d MB; put it in a regular file", path, maxInput>>20)
	}
	return target.Name(), errors.Join(err, target.Close())
}
