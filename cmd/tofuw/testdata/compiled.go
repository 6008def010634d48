// This program runs the shell script that lies beside it. It stands in for OpenTofu on PATH, where tofuw takes no script.
package main

import (
	"os"
	"syscall"
)

func main() {
	self, err := os.Executable()
	if err == nil {
		err = syscall.Exec("/bin/sh", append([]string{"sh", self + ".sh"}, os.Args[1:]...), os.Environ())
	}
	panic(err)
}
