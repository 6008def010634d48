package preflight

import (
	"cmp"

	"github.com/hashicorp/hcl/v2"

	"tofuw/internal/config"
)

type certainty uint8

const (
	absent certainty = iota
	possible
	certain
)

func certainIf(condition bool, otherwise certainty) certainty {
	if condition {
		return certain
	}
	return otherwise
}

// answer is what a rule's examine function finds in a construct. The zero value means no match.
// Any other field that is left zero keeps the scanner's default.
type answer struct {
	certainty certainty
	// subject is what messages name. related is a name for the rule's when function to look up.
	subject, related string
	place            hcl.Range
	pathCondition    *config.Condition
}

func found(condition bool) answer { return answer{certainty: certainIf(condition, absent)} }

// naming finds a construct that is about a declaration, such as "var.x", unless the name is empty.
func naming(name string) answer { return found(name != "").about(name).relatedTo(name) }

func (a answer) about(subject string) answer  { a.subject = subject; return a }
func (a answer) relatedTo(name string) answer { a.related = name; return a }
func (a answer) at(place hcl.Range) answer    { a.place = place; return a }
func (a answer) given(pathCondition config.Condition) answer {
	a.pathCondition = &pathCondition
	return a
}

func (a answer) onlyIf(condition bool) answer {
	a.certainty = min(a.certainty, certainIf(condition, absent))
	return a
}

// uncertainIf makes the finding a warning at most, if the condition holds.
func (a answer) uncertainIf(condition bool) answer {
	a.certainty = min(a.certainty, certainIf(!condition, possible))
	return a
}

// take copies an answer into the scanner's result, and reports whether it is a match.
func (c *cursor) take(a answer) bool {
	if a.pathCondition != nil {
		c.match.Condition = *a.pathCondition
	}
	c.at = cmp.Or(a.place, c.at)
	c.match.Subject, c.match.Related = cmp.Or(a.subject, c.match.Subject), a.related
	if a.certainty == possible {
		c.match.Condition.Reach = max(c.match.Condition.Reach, config.Possible)
	}
	return a.certainty != absent
}
