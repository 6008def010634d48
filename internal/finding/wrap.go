package finding

import (
	"strings"

	"github.com/mitchellh/go-wordwrap"
)

// Wrap breaks text between words, for a terminal with that many columns, and leaves two of them for an indent.
// A command in backquotes stays whole, to be copied. A width of 0 leaves all of the text whole.
func Wrap(text string, width int) []string {
	const indent, narrowest, noBreakSpace = 2, 40, "\u00a0"
	if width == 0 {
		return []string{text}
	}
	parts := strings.Split(text, "`")
	for i := 1; i < len(parts); i += 2 {
		parts[i] = strings.ReplaceAll(parts[i], " ", noBreakSpace)
	}
	text = wordwrap.WrapString(strings.Join(parts, "`"), uint(max(width-indent, narrowest)))
	return strings.Split(strings.ReplaceAll(text, noBreakSpace, " "), "\n")
}
