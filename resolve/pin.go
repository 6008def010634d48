package resolve

import (
	"fmt"
	"regexp"
	"strings"

	"tofuw/internal/release"
)

// Wish is which end of its releases a pin asks for.
type Wish uint8

// The wishes.
const (
	Any Wish = iota
	Newest
	Oldest
)

// Pin narrows the choice of release. The zero value admits everything.
type Pin struct {
	// Text is as written, and Place where.
	Text, Place string
	// File and Line are Place taken apart, for a pin in a file.
	File string
	Line int
	// Exact is set if the pin names one release.
	Exact release.Version
	Wish  Wish

	excluded release.Set
	pattern  *regexp.Regexp
	// minorsBehind becomes excluded once the newest minor version is known.
	minorsBehind int
}

// IsZero reports whether there is no pin.
func (p Pin) IsZero() bool { return p.Text == "" }

// Admits reports whether the pin leaves room for v.
func (p Pin) Admits(v release.Version) bool {
	if !p.Exact.IsZero() {
		return v == p.Exact
	}
	return !p.excluded.Contains(v) && (p.pattern == nil || p.pattern.MatchString(v.String()))
}

// OrNewest gives a pin the meaning that it has on the command line: the newest release that it admits,
// unless it asks for the oldest.
func (p Pin) OrNewest() Pin {
	if p.Wish == Any {
		p.Wish = Newest
	}
	return p
}

// MinorVersionsBehind is the pin that stays so many minor versions behind the newest.
func MinorVersionsBehind(count int, text, place string) Pin {
	return Pin{Text: text, Place: place, Wish: Newest, minorsBehind: count}
}

// ParsePin reads an exact version, a minor version, a constraint or a keyword.
// The place may be a file and line, a variable or a flag.
func ParsePin(text, place string) (Pin, error) {
	pin := Pin{Text: strings.TrimSpace(text), Place: place}
	keyword, expression, hasExpression := strings.Cut(pin.Text, ":")
	if exact, err := release.Parse(pin.Text); err == nil {
		return pin.exactly(exact)
	}
	if minor, ok := release.ParseMinorVersion(pin.Text); ok {
		pin.Wish, pin.excluded = Newest, release.All().Without(minor)
		return pin, nil
	}
	switch {
	case pin.Text == "latest" || pin.Text == "latest-stable" || pin.Text == "latest-allowed":
		pin.Wish = Newest
	case pin.Text == "min-required":
		pin.Wish = Oldest
	case hasExpression && (keyword == "latest" || keyword == "min"):
		pin.Wish = Newest
		if keyword == "min" {
			pin.Wish = Oldest
		}
		var err error
		pin.pattern, err = regexp.Compile(expression)
		if err != nil {
			return Pin{}, fmt.Errorf("%s: the regular expression does not compile: %w", place, err)
		}
	case strings.Contains(pin.Text, "+"):
		return ParseConstraintPin(pin.Text, place)
	default:
		constraint, err := ParseConstraintPin(pin.Text, place)
		if err != nil {
			return Pin{}, fmt.Errorf("%s: %.40q names no release\n"+
				"Give a version (1.12.6), a minor version (1.12), a constraint (~> 1.11), latest or min-required",
				place, pin.Text)
		}
		return constraint, nil
	}
	return pin, nil
}

// ParseConstraintPin reads a constraint, in which 1.8 means exactly 1.8.0.
func ParseConstraintPin(text, place string) (Pin, error) {
	pin := Pin{Text: text, Place: place}
	// go-version would drop the suffix, and whoever wrote it may believe that it is checked.
	if strings.Contains(text, "+") {
		return Pin{}, fmt.Errorf("%s: %.60q has a +suffix, which no OpenTofu release has\n"+
			"Leave it out. For a release and all later ones, write >= before it", place, text)
	}
	if exact, err := release.Parse(strings.Trim(text, "= ")); err == nil {
		return pin.exactly(exact)
	}
	allowed, err := release.ParseConstraint(text)
	if err != nil {
		return Pin{}, fmt.Errorf("%s: %w", place, err)
	}
	if exact, single := allowed.Single(); single {
		return pin.exactly(exact)
	}
	pin.excluded = release.All().Without(allowed)
	return pin, nil
}

func (p Pin) exactly(v release.Version) (Pin, error) {
	if !release.Since(release.First).Contains(v) {
		return Pin{}, fmt.Errorf("%s: there is no OpenTofu %s; the first release is %s\nUse that or a later one",
			p.Place, v, release.First)
	}
	p.Exact = v
	return p, nil
}
