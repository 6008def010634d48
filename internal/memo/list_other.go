//go:build !linux

package memo

import "errors"

// Other systems list each directory on every run.

func stampOfDirectory(string) (stamp, error) { return stamp{}, errors.ErrUnsupported }

func stampsDirectories(string) bool { return false }
