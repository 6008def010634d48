// Package earlystack grows the main goroutine's stack once, before the libraries are initialised.
//
// Go starts with a small stack, and moves it each time it fills. A move looks up every function on the stack in tables
// that are not in memory yet. Moving it while it is still empty saves about 4% of what tofuw adds to a command.
//
// Keep this package free of imports. Go then initialises it before unicode, which nearly every library waits for.
package earlystack

// room makes Go choose a stack of 32 KiB, which a warm run does not outgrow.
const room = 20 << 10

func init() { occupy(0) }

// occupy takes an index so that the compiler cannot leave the array out.
//
//go:noinline
func occupy(i int) byte {
	var frame [room]byte
	frame[i] = 1
	return frame[room-1]
}
