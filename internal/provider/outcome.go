package provider

import (
	"slices"
	"strings"

	"tofuw/internal/finding"
)

// Problem is a reason why init cannot install a provider.
type Problem uint8

// The problems.
const (
	NoProblem Problem = iota
	Missing
	VersionMissing
	// NoPackage means that the version has no package that this machine can run.
	NoPackage
	BadSignature
	HashesDiffer
	// HashesUnknown means that only a download can tell whether the locked hashes are the package's.
	HashesUnknown
	// LockOutdated means that the locked version does not meet the constraints.
	LockOutdated
)

// Outcome is what stands against installing a provider. The zero value is nothing.
type Outcome struct {
	Problem  Problem
	Severity finding.Severity
	// Subject names the provider, and where it was looked for. Fix is empty if the problem's usual advice will do.
	Subject, Fix string
	// AboutLock is set if the problem is the lock file entry's.
	AboutLock bool
	// Failure is why a lookup gave no answer, and Unasked is set if none was made.
	Failure error
	Unasked bool
}

func refusal(problem Problem, subject string, fixes ...string) Outcome {
	fix := strings.Join(slices.DeleteFunc(fixes, func(text string) bool { return text == "" }), " ")
	return Outcome{Problem: problem, Severity: finding.Error, Subject: subject, Fix: fix}
}
