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

// answer is what a rule's match finds in a construct. The zero value means no match.
// Any other field that is left zero keeps the scanner's default.
type answer struct {
	certainty certainty
	// subject is what messages name. related is a name for the rule's when function to look up.
	subject, related string
	place            hcl.Range
	proviso          *config.Proviso
}

func found(condition bool) answer { return answer{certainty: certainIf(condition, absent)} }

// naming finds a construct that is about a declaration, such as "var.x", unless the name is empty.
func naming(name string) answer { return found(name != "").about(name).relatedTo(name) }

func (a answer) about(subject string) answer         { a.subject = subject; return a }
func (a answer) relatedTo(name string) answer        { a.related = name; return a }
func (a answer) at(place hcl.Range) answer           { a.place = place; return a }
func (a answer) given(proviso config.Proviso) answer { a.proviso = &proviso; return a }

func (a answer) onlyIf(condition bool) answer {
	a.certainty = min(a.certainty, certainIf(condition, absent))
	return a
}

// doubtedIf makes the finding a warning at most, if the condition holds.
func (a answer) doubtedIf(condition bool) answer {
	a.certainty = min(a.certainty, certainIf(!condition, possible))
	return a
}

// asks adapts a function that returns an answer to a rule's match field. It copies the answer into the scanner's result.
func asks(examine func(*site) answer) func(*site) bool {
	return func(s *site) bool {
		a := examine(s)
		if a.proviso != nil {
			s.sighting.Proviso = *a.proviso
		}
		s.at = cmp.Or(a.place, s.at)
		s.sighting.Subject, s.sighting.Related = cmp.Or(a.subject, s.sighting.Subject), a.related
		return a.certainty != absent && s.doubt(a.certainty == possible)
	}
}
