// Package console answers questions about the terminal that a stream leads to.
package console

import (
	"os"

	"github.com/mattn/go-isatty"
	"golang.org/x/term"
)

// IsTerminal reports whether a person is likely to be reading the stream.
func IsTerminal(stream *os.File) bool {
	return isatty.IsTerminal(stream.Fd()) || isatty.IsCygwinTerminal(stream.Fd())
}

// ShowsColour reports whether colour codes may be written to the stream. On Windows it first turns them on in the console.
func ShowsColour(stream *os.File) bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && IsTerminal(stream) && enableColour(stream)
}

// Width returns the number of columns of the terminal that the stream leads to, or 0 if it leads to none.
func Width(stream *os.File) int {
	columns, _, err := term.GetSize(int(stream.Fd()))
	if err != nil {
		return 0
	}
	return columns
}
