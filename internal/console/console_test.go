//go:build unix

package console

import (
	"os"
	"testing"

	"github.com/creack/pty"
)

func TestWidth(t *testing.T) {
	control, terminal, err := pty.Open()
	if err != nil {
		t.Skip(err)
	}
	defer control.Close()
	defer terminal.Close()
	if err := pty.Setsize(control, &pty.Winsize{Rows: 24, Cols: 132}); err != nil {
		t.Fatal(err)
	}
	if got := Width(terminal); got != 132 {
		t.Errorf("a terminal of 132 columns has the width %d", got)
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer null.Close()
	if got := Width(null); got != 0 {
		t.Errorf("%s has the width %d", os.DevNull, got)
	}
}
