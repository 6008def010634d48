package onpath

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"tofuw/exec"
	"tofuw/internal/environ"
	"tofuw/internal/process"
	"tofuw/internal/safefile"
)

const (
	// trailVariable tells a tofuw that is started below a shim or a script which of them the call has been through.
	trailVariable = "TOFUW_PASSED_ON"
	// maxDepth ends a loop that the trail cannot show, such as that of a provisioner which applies its own root.
	maxDepth = 32
)

// trail lists the scripts and shims that one call of terraform has been through.
type trail struct {
	// depth counts every tofuw above this one that has passed a call on. Those of other calls count too.
	depth int
	tried []string
}

// PassOn returns the command that hands a call of terraform to the next Terraform on PATH.
//
// A team's script, or a shim that has no version to run, may look on PATH itself and come back to tofuw. It is then
// skipped, whatever it has added. A provisioner that runs terraform makes another call, and gets the script again.
func PassOn(args []string, variables environ.Variables) (exec.Command, error) {
	t := readTrail(variables.Get(trailVariable))
	if t.depth >= maxDepth {
		return exec.Command{}, fmt.Errorf("terraform has called itself %d times\n"+
			"Look for a script on PATH that calls terraform, and give it Terraform's full path", t.depth)
	}
	next, found := nextTerraform(variables, t.tried)
	if !found {
		return exec.Command{}, ErrNoTerraform
	}
	command := exec.Command{Path: next.path, Args: args, Env: variables.Without(trailVariable + "=")}
	if !next.isTerraformItself() { // Terraform itself never calls back, so it needs no trail.
		fields := append([]string{strconv.Itoa(t.depth + 1), strconv.Itoa(os.Getpid()), next.path}, t.tried...)
		command.Env = append(command.Env, trailVariable+"="+strings.Join(fields, string(filepath.ListSeparator)))
	}
	return command, nil
}

// readTrail takes the depth, the process that passed the call on, and the programs that have had it.
func readTrail(text string) trail {
	fields := filepath.SplitList(text)
	if len(fields) < 3 {
		return trail{}
	}
	depth, _ := strconv.Atoi(fields[0])
	passer, _ := strconv.Atoi(fields[1])
	if tried := fields[2:]; hasComeBack(passer, tried) {
		return trail{depth, tried}
	}
	return trail{depth: depth}
}

// hasComeBack reports whether the call that a process passed on has led to this one without reaching Terraform.
func hasComeBack(passer int, tried []string) bool {
	if passer == os.Getpid() {
		return true
	}
	for ancestor := range process.Ancestors() {
		// A team's wrapper may be a compiled program with Terraform's name. On Windows, so is the waiting tofuw.
		isWrapper := isAmong(ancestor.Path, tried) || ancestor.ID == passer && runtime.GOOS == "windows"
		if strings.HasPrefix(ancestor.Name, "terraform") && !isWrapper {
			return false
		}
		if ancestor.ID == passer {
			return true
		}
	}
	return false
}

// isAmong also finds a program that PATH reaches by two names, as through /bin and /usr/bin.
func isAmong(path string, paths []string) bool {
	return slices.ContainsFunc(paths, func(other string) bool { return safefile.SameFile(path, other) })
}

// nextTerraform prefers what follows tofuw's link on PATH, since what comes before it has had its turn.
func nextTerraform(variables environ.Variables, tried []string) (next program, found bool) {
	isPastLink := false
	for p := range named("terraform", variables) {
		switch {
		case p.isTofuw():
			isPastLink = true
		case isAmong(p.path, tried):
		case isPastLink:
			return p, true
		case !found:
			next, found = p, true
		}
	}
	return next, found
}
