//go:build unix

package console

import "os"

// enableColour has nothing to do: a terminal acts on colour codes unasked.
func enableColour(*os.File) bool { return true }
