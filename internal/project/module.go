package project

import "tofuw/internal/safefile"

// OpenModule opens the files in dir as an init with the flags would, even if they are Terragrunt's copy of a unit's.
func (t *Tree) OpenModule(dir string, flags ...string) *Root {
	dir = safefile.WithoutLinks(dir)
	return t.openModule(dir, dir, flags)
}
