// Package lockfile finds the provider pins that OpenTofu would drop because Terraform wrote them, and carries them over.
package lockfile

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/finding"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

const (
	// Name is the lock file's name in a root module.
	Name = ".terraform.lock.hcl"
	// Rule identifies a mismatch.
	Rule = "lock-file-terraform-registry"
	// ReadOnlyRule identifies one that init may not mend.
	ReadOnlyRule = "lock-file-terraform-registry-readonly"

	terraformHost = "registry.terraform.io"
	openTofuHost  = "registry.opentofu.org"
)

// File is a lock file. One that is missing or does not parse has no mismatches.
type File struct {
	path       string
	source     []byte
	mismatches []mismatch
	fault      syntax.Fault
	// carried is the contents after Carry.
	carried []byte
}

// mismatch is an entry under Terraform's registry with no twin of the same version under OpenTofu's.
type mismatch struct {
	provider, version string
	block             *hclsyntax.Block
	span              syntax.Span
	// rival is the version that OpenTofu's own entry pins, if there is one.
	rival string
}

// Read loads dir's lock file. sources lists the provider sources of the configuration, and is called only if needed.
func Read(dir string, sources func() []string) *File {
	f := &File{path: filepath.Join(dir, Name)}
	f.source, _ = safefile.Read(f.path, syntax.MaxSize)
	if !bytes.Contains(f.source, []byte(terraformHost)) {
		return f
	}
	parsed := syntax.Parse(f.source, syntax.Native)
	if f.fault = parsed.Fault; f.fault.Text != "" {
		return f
	}
	versions := map[string]string{}
	entries := syntax.Blocks(parsed.Body, "provider")
	for _, entry := range entries {
		versions[syntax.Label(entry)], _ = syntax.Text(syntax.Argument(entry, "version"))
	}
	spelledOut := sources()
	for _, entry := range entries {
		address := syntax.Label(entry)
		provider, ofTerraform := strings.CutPrefix(address, terraformHost+"/")
		version, rival := versions[address], versions[openTofuHost+"/"+provider]
		delete(versions, address) // A repeated entry must not get two twins.
		if ofTerraform && version != "" && version != rival && isProviderName(provider) &&
			!slices.ContainsFunc(spelledOut, func(source string) bool { return strings.EqualFold(source, address) }) {
			f.mismatches = append(f.mismatches, mismatch{provider, version, entry, parsed.Span(entry.DefRange()), rival})
		}
	}
	return f
}

func isProviderName(name string) bool {
	return strings.Count(name, "/") == 1 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_/") == ""
}

// KnowsOpenTofu reports whether OpenTofu has ever written the file.
func (f *File) KnowsOpenTofu() bool { return bytes.Contains(f.source, []byte(openTofuHost)) }

// Faults reports a file that names Terraform's registry and does not parse.
func (f *File) Faults() []finding.Finding {
	if f.fault.Text == "" {
		return nil
	}
	return []finding.Finding{finding.OfFault(f.path, f.fault)}
}

// Outlook is what is about to happen to the file.
type Outlook uint8

const (
	// Untouched is any command that does not write the file.
	Untouched Outlook = iota
	// Carried means that Carry will be called.
	Carried
	// Upgraded means that the pins are about to be dropped.
	Upgraded
	// ReadOnly is init -lockfile=readonly, which fails on a mismatch.
	ReadOnly
)

// Findings reports the mismatches. With unseenModules, a module that is not at hand may yet spell the host out.
func (f *File) Findings(outlook Outlook, unseenModules bool) []finding.Finding {
	var findings []finding.Finding
	for _, m := range f.mismatches {
		found := finding.Finding{
			Rule: Rule, Severity: finding.Warning, Place: finding.Place{File: f.path, Span: m.span}, Subject: m.provider, Brief: true,
			Title: m.provider + " " + m.version + " is pinned under " + terraformHost + ", which OpenTofu does not use",
			Fix:   "Run init through tofuw, which carries the pin over, and commit the lock file.",
		}
		switch {
		case m.rival != "":
			found.Fix = "OpenTofu will use its own entry, " + m.rival + "; delete that entry to carry this one over."
		case outlook == Carried:
			found.Fix = "Carrying the pin over to " + openTofuHost + "; commit the lock file afterwards."
		case outlook == Upgraded:
			found.Fix = "This init drops the pin, and may upgrade the provider."
		}
		if outlook == ReadOnly {
			found.Rule, found.Fix = ReadOnlyRule, "Run init once without -lockfile=readonly, and commit the lock file."
			if !unseenModules {
				found.Severity = finding.Error
			}
		}
		findings = append(findings, found)
	}
	return findings
}

// Carry appends the missing twins. It removes nothing: init prunes the entries that it does not use.
func (f *File) Carry() error {
	text := f.withTwins()
	if len(text) == len(f.source) {
		return nil
	}
	if err := safefile.Rewrite(f.path, text); err != nil {
		return err
	}
	f.carried = text
	return nil
}

func (f *File) withTwins() []byte {
	newline := "\n"
	if bytes.Contains(f.source, []byte("\r\n")) {
		newline = "\r\n"
	}
	text := slices.Clone(f.source)
	for _, m := range f.mismatches {
		if m.rival != "" {
			continue
		}
		if !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, newline...)
		}
		text = append(text, newline+`provider "`+openTofuHost+"/"+m.provider+`" {`+newline...)
		for _, attribute := range syntax.Attributes(m.block.Body) {
			// OpenTofu builds the hashicorp providers itself, so their hashes differ.
			if attribute.Name != "hashes" || !strings.HasPrefix(m.provider, "hashicorp/") {
				text = append(text, "  "+string(attribute.SrcRange.SliceBytes(f.source))+newline...)
			}
		}
		text = append(text, "}"+newline...)
	}
	return text
}

// Restore undoes Carry, unless something has rewritten the file since.
func (f *File) Restore() (restored bool, err error) {
	if f.carried == nil {
		return false, nil
	}
	if now, _ := safefile.Read(f.path, 2*syntax.MaxSize); !bytes.Equal(now, f.carried) {
		return false, nil
	}
	return true, safefile.Rewrite(f.path, f.source)
}
