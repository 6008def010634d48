package release

import (
	"fmt"
	"runtime"
	"strings"
)

// Platform is an operating system and architecture, spelled as in release file names.
type Platform struct{ OS, Arch string }

// Host is the platform that tofuw runs on.
func Host() Platform { return Platform{runtime.GOOS, runtime.GOARCH} }

// ParsePlatform reads a name such as linux_amd64.
func ParsePlatform(text string) (Platform, error) {
	system, arch, _ := strings.Cut(text, "_")
	if !isPlainWord(system) || !isPlainWord(arch) {
		return Platform{}, fmt.Errorf("%q is not a platform such as linux_amd64", text)
	}
	return Platform{system, arch}, nil
}

func (p Platform) String() string { return p.OS + "_" + p.Arch }

// Executable is the file name of a program on this platform.
func (p Platform) Executable(name string) string {
	if p.OS == "windows" {
		return name + ".exe"
	}
	return name
}

// Builds lists the platforms whose programs run on this one, best first.
// Windows on ARM emulates amd64, and OpenTofu has no build of its own for it before 1.13.
func (p Platform) Builds() []Platform {
	if p == (Platform{"windows", "arm64"}) {
		return []Platform{p, {"windows", "amd64"}}
	}
	return []Platform{p}
}

// Is32Bit reports whether OpenTofu's builds for the platform end with 1.13.
func (p Platform) Is32Bit() bool { return p.Arch == "386" || p.Arch == "arm" }

// runsOnMacOS is the releases that start on a version of macOS, such as "12.7.4".
func runsOnMacOS(product string) Set {
	numbers, count := segments(product)
	switch major := numbers[0]; {
	case count == 0 || major >= 13:
		return All()
	case major == 12:
		return Spec("0.0-1.12").Set()
	case major == 11 || major == 10 && numbers[1] >= 16: // macOS 11 may call itself 10.16.
		return Spec("0.0-1.10").Set()
	}
	return Spec("0.0-1.9").Set()
}

// Runnable is the releases that this machine's operating system is new enough for.
func Runnable() Set { return runsOnMacOS(macOSVersion()) }
