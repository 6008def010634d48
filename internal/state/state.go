// Package state finds what in a state bears on the release, above all the resources with destroy = false.
// It reads state as a stream, and retains nothing but addresses.
package state

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"tofuw/internal/memo"
	"tofuw/internal/wire"
)

// ErrEncrypted means that only OpenTofu can read the state.
var ErrEncrypted = errors.New("the state is encrypted")

// errNotState replaces the JSON decoder's errors, which can quote the input.
var errNotState = errors.New("not a state file")

// Summary is all that tofuw takes from a state.
type Summary struct {
	// SkipDestroy is the resources that have an instance with "skip_destroy": true, which is how OpenTofu
	// saves destroy = false. An attribute of that name, which some providers have, does not count.
	SkipDestroy []string
	// Ephemerals is the ephemeral resources whose conditions have a result in the state.
	Ephemerals []string
	// Providers is the full addresses of the resources' providers.
	Providers []string
	// Version is that of the program that wrote the state. Terraform and OpenTofu spell it alike.
	Version string
}

// Read summarises a state. If that is damaged, it also returns what came before the damage.
func Read(state io.Reader) (Summary, error) {
	r := &reader{Decoder: json.NewDecoder(state)}
	encrypted := false
	err := r.object(func(key string) error {
		switch key {
		case "resources":
			return r.array(r.resource)
		case "check_results":
			return r.array(r.checkResult)
		case "terraform_version":
			return r.Decode(&r.Version)
		case "encryption_version":
			encrypted = true
		}
		return r.skip()
	})
	switch {
	case err != nil:
		return r.Summary, errNotState
	case encrypted:
		return Summary{}, ErrEncrypted
	}
	return r.Summary, nil
}

type reader struct {
	*json.Decoder
	Summary
}

func (r *reader) resource() error {
	var module, resourceType, name, provider string
	skipsDestroy := false
	err := r.object(func(key string) error {
		switch key {
		case "module":
			return r.Decode(&module)
		case "type":
			return r.Decode(&resourceType)
		case "name":
			return r.Decode(&name)
		case "provider":
			return r.Decode(&provider)
		case "instances":
			return r.array(func() error {
				var instance struct {
					SkipDestroy bool `json:"skip_destroy"`
				}
				err := r.Decode(&instance)
				skipsDestroy = skipsDestroy || instance.SkipDestroy
				return err
			})
		}
		return r.skip()
	})
	if skipsDestroy {
		r.SkipDestroy = append(r.SkipDestroy, strings.TrimPrefix(module+"."+resourceType+"."+name, "."))
	}
	if address := providerAddress(provider); address != "" && !slices.Contains(r.Providers, address) {
		r.Providers = append(r.Providers, address)
	}
	return err
}

// LegacyNamespace starts the address of a provider that Terraform 0.12 knew only by its name.
const LegacyNamespace = "-/"

// providerAddress reads module.a.provider["ADDRESS"].alias, and Terraform 0.12's module.a.provider.NAME.alias.
func providerAddress(configuration string) string {
	if parts := strings.Split(configuration, `"`); len(parts) >= 3 {
		return parts[1]
	}
	steps := withinModule(configuration)
	if len(steps) < 2 || steps[0] != "provider" {
		return ""
	}
	return LegacyNamespace + steps[1]
}

// withinModule splits an address at its dots, and leaves out the module calls that lead to it.
func withinModule(address string) []string {
	steps := strings.Split(address, ".")
	for len(steps) > 2 && steps[0] == "module" {
		steps = steps[2:]
	}
	return steps
}

func (r *reader) checkResult() error {
	var result struct {
		Address string `json:"config_addr"`
	}
	err := r.Decode(&result)
	steps := withinModule(result.Address)
	if len(steps) == 3 && steps[0] == "ephemeral" { // With two steps, that word is a resource's type.
		r.Ephemerals = append(r.Ephemerals, result.Address)
	}
	return err
}

// items calls each until the value that starts with open ends. A null has no items.
func (r *reader) items(open json.Delim, each func() error) error {
	token, err := r.Token()
	if err != nil || token == nil {
		return err
	}
	if token != open {
		return errNotState
	}
	for r.More() {
		if err := each(); err != nil {
			return err
		}
	}
	_, err = r.Token()
	return err
}

func (r *reader) array(each func() error) error { return r.items('[', each) }

func (r *reader) object(each func(key string) error) error {
	return r.items('{', func() error {
		token, err := r.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		return each(key)
	})
}

type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

func (r *reader) skip() error { return r.Decode(&skipped{}) }

// ReadFile is Read for a local file, remembered until the file changes.
// Damaged state is no error here, since OpenTofu will report it.
func ReadFile(table *memo.Table, path string) (Summary, error) {
	var summary Summary
	var encrypted bool
	code := func(c *wire.Coder) {
		wire.Bool(&encrypted, c)
		wire.Slice(&summary.SkipDestroy, c, wire.String)
		wire.Slice(&summary.Ephemerals, c, wire.String)
		wire.Slice(&summary.Providers, c, wire.String)
		wire.String(&summary.Version, c)
	}
	answer, err := table.Answer(memo.Key{Path: path, Question: "state"}, func(contents io.Reader, _ int64) (string, error) {
		var err error
		summary, err = Read(contents)
		encrypted = errors.Is(err, ErrEncrypted)
		return wire.Encode(code), nil
	})
	wire.Decode(answer, code)
	if encrypted {
		err = ErrEncrypted
	}
	return summary, err
}
