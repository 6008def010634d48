package main

import (
	"slices"
	"strings"
	"testing"
)

func TestDoctorWrapsBetweenWordsOnlyOnATerminal(t *testing.T) {
	advice := strings.TrimSpace(strings.Repeat("put the directory earlier on PATH ", 6))
	wrapped := doctorRow("Advice", advice, 80)
	for line := range strings.SplitSeq(wrapped, "\n") {
		if len(line) > 80 {
			t.Errorf("%q is wider than the terminal", line)
		}
	}
	if !slices.Equal(strings.Fields(wrapped)[1:], strings.Fields(advice)) {
		t.Errorf("the words have changed:\n%s", wrapped)
	}
	if got := doctorRow("Advice", advice, 0); got != "Advice            "+advice {
		t.Errorf("in a pipe, got %q", got)
	}
}
