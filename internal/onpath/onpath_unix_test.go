//go:build unix

package onpath

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"tofuw/internal/dev/testtools"
)

func TestTheProbeTakesNothingFromAnInheritedPipe(t *testing.T) {
	reader, writer, err := os.Pipe()
	testtools.Must(t, err)
	defer reader.Close()
	fmt.Fprint(writer, "the user's")
	testtools.Must(t, writer.Close())
	inherited, err := syscall.Dup(int(reader.Fd())) // A copy is not closed on exec.
	testtools.Must(t, err)
	defer syscall.Close(inherited)
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	os.Stdin = reader

	path := filepath.Join(t.TempDir(), "tofu")
	testtools.Must(t,
		os.WriteFile(path, fmt.Appendf(nil, "#!/bin/sh\ncat - /dev/fd/%d >/dev/null\necho OpenTofu v1.9.1\n", inherited), 0o755))
	version, err := probe(t.Context(), path)
	if left, _ := io.ReadAll(reader); version != "1.9.1" || err != nil || string(left) != "the user's" {
		t.Errorf("got %q and %v, and the pipe holds %q", version, err, left)
	}
}
