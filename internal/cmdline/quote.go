package cmdline

import "strings"

// Quote spells words as a line for a POSIX shell. Only those that need it get quotes.
func Quote(words ...string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=./:,+@"
	spelled := make([]string, len(words))
	for i, word := range words {
		spelled[i] = word
		if word == "" || strings.Trim(word, plain) != "" {
			spelled[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(spelled, " ")
}
