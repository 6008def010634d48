package finding

import (
	"strings"
	"testing"
)

func TestWrapBreaksOnlyBetweenWordsAndOnlyOnATerminal(t *testing.T) {
	message := strings.Repeat("the release index is not available; ", 5) + "run tofuw list"
	if got := Wrap(message, 0); len(got) != 1 || got[0] != message {
		t.Errorf("without a terminal: %q", got)
	}
	const columns, indent = 60, 2
	lines := Wrap(message, columns)
	if strings.Join(lines, " ") != message {
		t.Errorf("the words have changed: %q", lines)
	}
	for _, line := range lines {
		if len(line)+indent > columns {
			t.Errorf("too wide: %q", line)
		}
	}
}
