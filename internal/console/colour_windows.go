package console

import (
	"os"

	"github.com/mattn/go-isatty"
	"golang.org/x/sys/windows"
)

// enableColour asks the console to act on colour codes, which it otherwise prints as text. An old console refuses.
func enableColour(stream *os.File) bool {
	console := windows.Handle(stream.Fd())
	var mode uint32
	if windows.GetConsoleMode(console, &mode) != nil {
		return isatty.IsCygwinTerminal(stream.Fd()) // It is a pipe to a terminal that needs no asking.
	}
	return windows.SetConsoleMode(console,
		mode|windows.ENABLE_PROCESSED_OUTPUT|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
