package pins

import "os"

func openDir(path string) (*os.File, error) { return os.Open(path) }
