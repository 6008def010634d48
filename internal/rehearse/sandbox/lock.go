package sandbox

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tofuw/lockfile"
)

// LockEntries is a lock file, by provider address.
type LockEntries map[string]lockfile.Locked

// ParseLockEntries reads the text of a lock file.
func ParseLockEntries(source []byte) (LockEntries, error) {
	entries, fault := lockfile.Parse(source)
	if fault.Text != "" {
		return nil, fmt.Errorf("%s:%d cannot be read; repair it, or delete it and run init", lockfile.Name, fault.Span.Line)
	}
	parsed := LockEntries{}
	for _, entry := range entries {
		parsed[entry.Address] = entry
	}
	return parsed, nil
}

// Text writes the entries as a lock file.
func (p LockEntries) Text() []byte {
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

// WithoutHashes returns the entries without their hashes, for providers that init has just checked.
// Otherwise every command would hash each provider again, which takes seconds for a large one.
func (p LockEntries) WithoutHashes() LockEntries {
	bare := LockEntries{}
	for address, entry := range p {
		entry.Hashes = nil
		bare[address] = entry
	}
	return bare
}
