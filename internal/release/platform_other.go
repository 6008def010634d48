//go:build !darwin

package release

func macOSVersion() string { return "" }
