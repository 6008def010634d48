package sandbox

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tofuw/lockfile"
)

// Pins is a lock file, by provider address.
type Pins map[string]lockfile.Locked

// ParsePins reads the text of a lock file.
func ParsePins(source []byte) (Pins, error) {
	entries, fault := lockfile.Parse(source)
	if fault.Text != "" {
		return nil, fmt.Errorf("%s:%d cannot be read; repair it, or delete it and run init", lockfile.Name, fault.Span.Line)
	}
	pins := Pins{}
	for _, entry := range entries {
		pins[entry.Address] = entry
	}
	return pins, nil
}

// Text writes the entries as a lock file.
func (p Pins) Text() []byte {
	var text bytes.Buffer
	for _, address := range slices.Sorted(maps.Keys(p)) {
		fmt.Fprintf(&text, "provider %q {\n  version = %q\n", address, p[address].Version)
		if hashes := p[address].Hashes; len(hashes) > 0 { // Terraform refuses an empty list.
			fmt.Fprintf(&text, "  hashes = [\"%s\"]\n", strings.Join(hashes, `", "`))
		}
		text.WriteString("}\n")
	}
	return text.Bytes()
}

// Verified returns the entries without their hashes, for providers that init has just checked.
// Otherwise every command would hash each provider again, which takes seconds for a large one.
func (p Pins) Verified() Pins {
	bare := Pins{}
	for address, pin := range p {
		pin.Hashes = nil
		bare[address] = pin
	}
	return bare
}
