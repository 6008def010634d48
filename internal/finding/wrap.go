package finding

// Wrap breaks a message between words, as a finding's text is, for a terminal with that many columns.
// It leaves two columns for an indent. A width of 0 leaves the message whole.
func Wrap(message string, width int) []string {
	text := Text{Width: width}
	return text.wrapped(message)
}
