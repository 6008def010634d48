package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"tofuw/internal/privatedir"
)

// maxInput bounds an input that has no size, such as a pipe.
const maxInput = 256 << 20

// Inputs keeps a copy of each input that can be read only once, for every program that is given it.
type Inputs struct {
	Folder *privatedir.Folder
	// copies maps a path to its *inputCopy.
	copies sync.Map
}

type inputCopy struct {
	done chan struct{}
	path string
	err  error
}

// CopyOf reads an input to its end the first time, and returns the path of its copy.
func (in *Inputs) CopyOf(ctx context.Context, path string) (string, error) {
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

func (in *Inputs) read(path string) (string, error) {
	source, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer source.Close()
	dir, err := in.Folder.MakeDir()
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
