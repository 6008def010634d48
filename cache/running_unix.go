//go:build unix

package cache

// isHeldOpen is false: a file can be removed while it is in use, and a program runs on without it.
func isHeldOpen(string) bool { return false }
