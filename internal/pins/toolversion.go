package pins

import (
	"fmt"
	"strconv"
	"strings"

	"tofuw/resolve"
)

// systemPin leaves the choice to whatever is installed.
const systemPin = "system"

func isTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%")
}

func cannotFollow(place, text string) error {
	return fmt.Errorf("%s: tofuw cannot follow %.60q, since it runs only published releases and evaluates no templates\n"+
		"Write a version there, or put one in %s beside the file", place, text, VersionFile)
}

// parseToolVersion reads a version as mise and asdf write it. What only tofuw and tenv take, such as a constraint, works too.
func parseToolVersion(text, place string) (resolve.Pin, error) {
	scope, rest, _ := strings.Cut(text, ":")
	amount, isSub := strings.CutPrefix(scope, "sub-")
	kind, _, _ := strings.Cut(scope, "-")
	plain := text
	switch {
	case isTemplate(text), kind == "ref", kind == "tag", kind == "branch", kind == "rev", kind == "path":
		return resolve.Pin{}, cannotFollow(place, text)
	case text == systemPin:
		return resolve.Pin{Text: text, Place: place}, nil // It admits any release, so the tofu on PATH is used.
	case scope == "prefix", scope == "latest" && numbers(rest) != nil:
		plain = strings.TrimSuffix(rest, ".")
	case isSub && rest == "latest":
		if by := numbers(amount); len(by) == 2 && by[0] == 0 {
			return resolve.MinorVersionsBehind(by[1], text, place), nil
		}
		plain = ""
	case isSub:
		plain = subtract(numbers(rest), numbers(amount))
	}
	if isSub && plain == "" {
		return resolve.Pin{}, fmt.Errorf("%s: tofuw cannot follow %.60q\n"+
			"Write a version there, or sub-0.1:latest for the minor version before the newest", place, text)
	}
	if major := numbers(plain); len(major) == 1 {
		plain = fmt.Sprintf(`latest:^%d\.`, major[0])
	}
	pin, err := resolve.ParsePin(plain, place)
	if err == nil {
		pin.Text = text
	}
	return pin, err
}

// numbers reads 1.9 as 1 and 9. It is nil for anything but dotted numbers.
func numbers(text string) (list []int) {
	for part := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(text, "v"), "."), ".") {
		n, err := strconv.ParseUint(part, 10, 16)
		if err != nil {
			return nil
		}
		list = append(list, int(n))
	}
	return list
}

// subtract keeps as many places as the amount has, as mise does: 0.1 from 1.11.5 is 1.10.
// It is empty if a place would go below zero.
func subtract(version, amount []int) string {
	var places []string
	for i := range min(len(version), len(amount)) {
		if version[i] < amount[i] {
			return ""
		}
		places = append(places, strconv.Itoa(version[i]-amount[i]))
	}
	return strings.Join(places, ".")
}
