// Package lockfile finds the locked provider versions that OpenTofu would drop because Terraform wrote them,
// and copies their entries to OpenTofu's registry.
package lockfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/memo"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
	"tofuw/internal/wire"
)

const (
	// Name is the lock file's name in a root module.
	Name = ".terraform.lock.hcl"

	// TerraformHost is the registry that Terraform takes a short provider name to mean.
	TerraformHost = "registry.terraform.io"
	// OpenTofuHost is the one that OpenTofu takes it to mean.
	OpenTofuHost = "registry.opentofu.org"
)

// File is what a lock file says. One that is missing or does not parse has no mismatches.
type File struct {
	Path  string
	Fault syntax.Fault
	// Mismatches is every entry of Terraform's that has not been copied, whether or not the configuration needs one.
	Mismatches []Mismatch
	// TerraformProviders names every provider that has an entry under Terraform's registry.
	TerraformProviders []string
	// NamesTerraform and NamesOpenTofu say whose registries the text mentions.
	NamesTerraform, NamesOpenTofu bool
	Ignores                       []config.Ignore
}

// Mismatch is an entry under Terraform's registry that has no entry of the same version under OpenTofu's.
type Mismatch struct {
	// Provider is a name such as hashicorp/aws.
	Provider, Version string
	Span              syntax.Span
	// HasOtherVersion is set if OpenTofu's registry has an entry for another version.
	HasOtherVersion bool

	// arguments is where the arguments to copy stand in the file, as pairs of offsets.
	arguments []int
}

func (f *File) code(c *wire.Coder) {
	wire.String(&f.Fault.Text, c)
	wire.Number(&f.Fault.Span.Line, c)
	wire.Number(&f.Fault.Span.Column, c)
	wire.Bool(&f.Fault.Syntax, c)
	wire.Bool(&f.NamesTerraform, c)
	wire.Bool(&f.NamesOpenTofu, c)
	wire.Slice(&f.TerraformProviders, c, wire.String)
	wire.Slice(&f.Mismatches, c, func(m *Mismatch, c *wire.Coder) {
		wire.String(&m.Provider, c)
		wire.String(&m.Version, c)
		wire.Number(&m.Span.Line, c)
		wire.Number(&m.Span.Column, c)
		wire.Number(&m.Span.Length, c)
		wire.Bool(&m.HasOtherVersion, c)
	})
	wire.Slice(&f.Ignores, c, (*config.Ignore).Code)
}

// Read loads dir's lock file. It is parsed only if it has changed since table last saw it.
func Read(table *memo.Table, dir string) File {
	path := filepath.Join(dir, Name)
	answer, err := table.Answer(memo.Key{Path: path, Question: "lock"}, func(contents io.Reader, size int64) (string, error) {
		if size > syntax.MaxSize {
			return "", fmt.Errorf("larger than %d MiB", syntax.MaxSize>>20)
		}
		source, err := safefile.ReadAll(contents, size)
		f := parse(source)
		return wire.Encode(f.code), err
	})
	f := File{Path: path}
	if err == nil {
		wire.Decode(answer, f.code)
	} else if !errors.Is(err, fs.ErrNotExist) {
		f.Fault = syntax.FaultOf(err)
	}
	return f
}

func parse(source []byte) File {
	f := File{
		NamesTerraform: bytes.Contains(source, []byte(TerraformHost)),
		NamesOpenTofu:  bytes.Contains(source, []byte(OpenTofuHost)),
	}
	if !f.NamesTerraform {
		return f
	}
	var terraforms []Mismatch
	openTofus, seen := map[string]string{}, map[string]bool{}
	for piece := range syntax.Pieces(source, syntax.Native) {
		f.Fault = piece.Fault
		if f.Fault.Text != "" {
			return f
		}
		f.Ignores = append(f.Ignores, config.Ignores(piece)...)
		for _, entry := range syntax.Blocks(piece.Body, "provider") {
			host, provider, _ := strings.Cut(syntax.Label(entry), "/")
			version, _ := syntax.Text(syntax.Argument(entry, "version"))
			switch {
			case host == OpenTofuHost:
				openTofus[provider] = version
			case host == TerraformHost && version != "" && isProviderName(provider) && !seen[provider]:
				seen[provider] = true
				terraforms = append(terraforms, Mismatch{
					Provider: provider, Version: version, Span: piece.Span(entry.DefRange()),
					arguments: argumentsToCopy(provider, entry),
				})
			}
		}
	}
	for _, m := range terraforms {
		f.TerraformProviders = append(f.TerraformProviders, m.Provider)
		var version string
		version, m.HasOtherVersion = openTofus[m.Provider]
		if version != m.Version {
			f.Mismatches = append(f.Mismatches, m)
		}
	}
	return f
}

// SharesHashes reports whether both registries serve the same packages of a provider.
// OpenTofu builds the hashicorp ones itself.
func SharesHashes(provider string) bool { return !strings.HasPrefix(provider, "hashicorp/") }

func argumentsToCopy(provider string, entry *hclsyntax.Block) []int {
	var offsets []int
	for _, attribute := range syntax.Attributes(entry.Body) {
		if attribute.Name != "hashes" || SharesHashes(provider) {
			offsets = append(offsets, attribute.SrcRange.Start.Byte, attribute.SrcRange.End.Byte)
		}
	}
	return offsets
}

func isProviderName(name string) bool {
	return strings.Count(name, "/") == 1 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_/") == ""
}
