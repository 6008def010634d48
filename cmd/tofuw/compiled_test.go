//go:build unix

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

var compiled = sync.OnceValues(func() (string, error) {
	path := filepath.Join(fixture.dir, "compiled")
	output, err := exec.Command("go", "build", "-o", path, filepath.Join("testdata", "compiled.go")).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// writeProgram makes a compiled program that does what a shell script says.
func writeProgram(path string, script []byte) error {
	program, err := compiled()
	if err != nil {
		return err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(os.WriteFile(path+".sh", script, 0o644), os.Link(program, path))
}
