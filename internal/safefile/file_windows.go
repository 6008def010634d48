package safefile

import "os"

func open(path string) (*os.File, error) { return os.Open(path) }

// takeOwner does nothing: a new file inherits its directory's access rules.
func takeOwner(*os.File, os.FileInfo) {}
