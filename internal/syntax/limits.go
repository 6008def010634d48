package syntax

import "fmt"

// The limits past which a file, or one block of it, is not read. hcl's parser takes up to 500 bytes for a token,
// and it recurses: no program survives a stack overflow. docs/limits.md explains them to users.
const (
	MaxSize = 32 << 20
	// MaxBlockSize and MaxTokens bound what hcl is given at once: a top-level block, or a text that is parsed whole.
	MaxBlockSize = 8 << 20
	MaxTokens    = 300_000
	MaxNesting   = 500
	// MaxOperators bounds a chain such as a+b+c or !!!a, which nests without brackets.
	MaxOperators = 10_000

	// hcl takes time in the square of a number's digits, and of the parts of a name such as a::b::c.
	maxDigits    = 1000
	maxNameParts = 100
)

// limit is one of the limits. The zero value means that none was passed.
type limit uint8

const (
	tooLarge limit = iota + 1
	tooManyTokens
	tooDeep
	tooManyOperators
	tooManyDigits
	tooManyNameParts
	notUTF8
)

func (l limit) String() string {
	switch l {
	case tooLarge:
		return fmt.Sprintf("more than %d MiB to parse at once", MaxBlockSize>>20)
	case tooManyTokens:
		return fmt.Sprintf("more than %d tokens to parse at once", MaxTokens)
	case tooDeep:
		return fmt.Sprintf("nesting deeper than %d levels", MaxNesting)
	case tooManyOperators:
		return fmt.Sprintf("more than %d operators in one expression", MaxOperators)
	case tooManyDigits:
		return fmt.Sprintf("a number of more than %d digits", maxDigits)
	case tooManyNameParts:
		return fmt.Sprintf("a function name of more than %d parts", maxNameParts)
	}
	return "the text is not UTF-8"
}

// extent is a stretch of source, as it was measured.
type extent struct {
	start, end, tokens int
	// passed is the first limit that it is past, and passedAt the offset to report.
	passed   limit
	passedAt int
}

func (e *extent) pass(l limit, offset int) {
	if e.passed == 0 {
		e.passed, e.passedAt = l, offset
	}
}

// checkSize applies the limits on the stretch as a whole, which are reported at the offset first.
func (e *extent) checkSize(first int) {
	if e.tokens > MaxTokens {
		e.pass(tooManyTokens, first)
	} else if e.end-e.start > MaxBlockSize {
		e.pass(tooLarge, first)
	}
}
