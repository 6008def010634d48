//go:build unix

package privatedir

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
)

func TestTemporaryFilesGoWithTheFolderUnderTheUsualTMPDIROfMacOS(t *testing.T) {
	const usual, macOSLimit = "/private/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T", 104
	short, err := os.MkdirTemp("/tmp", "")
	testtools.Must(t, err)
	defer os.RemoveAll(short)
	short, err = filepath.EvalSymlinks(short)
	testtools.Must(t, err)
	// This leaves as little room as macOS does, on a system that allows longer paths.
	length := len(usual) + len(syscall.RawSockaddrUnix{}.Path) - macOSLimit
	temp := filepath.Join(short, strings.Repeat("t", length-len(short)-1))
	testtools.Must(t, os.Mkdir(temp, 0o700))
	t.Setenv("TMPDIR", temp)

	folder, err := New()
	testtools.Must(t, err)
	command := folder.Command(t.Context(), "/", environ.Variables{"TMPDIR=" + temp}, "/bin/sh", "-c", `: >"$TMPDIR/left"`)
	testtools.Must(t, folder.Run(command))
	socket, err := net.Listen("unix", filepath.Join(environ.Variables(command.Env).Get("TMPDIR"), "plugin4294967295"))
	testtools.Must(t, err)
	testtools.Must(t, socket.Close())
	testtools.Must(t, folder.Remove())
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
