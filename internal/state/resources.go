package state

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"unique"

	"tofuw/internal/safefile"
)

// Resource is what a state says of one resource, leaving out its attributes.
type Resource struct {
	// Module is the address of its module instance, and empty in the root.
	Module    string     `json:"module"`
	Mode      string     `json:"mode"`
	Type      string     `json:"type"`
	Name      string     `json:"name"`
	Instances []Instance `json:"instances"`
}

// Instance is one object of a resource.
type Instance struct {
	// Key is a JSON number or string, or empty for a resource with neither count nor for_each.
	Key json.RawMessage `json:"index_key"`
	// Deposed is set for an object that a replacement has left behind.
	Deposed     string `json:"deposed"`
	SkipDestroy bool   `json:"skip_destroy"`
	// Dependencies is the resources that it depended on when it was last applied, without instance keys.
	Dependencies []Dependency `json:"dependencies"`
}

// Dependency is a resource's address. A large state repeats each one thousands of times, so they are interned.
type Dependency struct{ unique.Handle[string] }

// UnmarshalText interns the address.
func (d *Dependency) UnmarshalText(text []byte) error {
	d.Handle = unique.Make(string(text))
	return nil
}

// ReadResources lists the resources of a state.
func ReadResources(state io.Reader) ([]Resource, error) {
	r := &reader{Decoder: json.NewDecoder(state)}
	var resources []Resource
	encrypted := false
	err := r.object(func(key string) error {
		encrypted = encrypted || key == "encryption_version"
		if key != "resources" {
			return r.skip()
		}
		return r.array(func() error {
			resources = append(resources, Resource{})
			return r.Decode(&resources[len(resources)-1])
		})
	})
	switch {
	case errors.Is(err, io.EOF) && r.InputOffset() == 0:
		return nil, nil // OpenTofu takes an empty file for an empty state.
	case err != nil:
		return nil, errNotState
	case encrypted:
		return nil, ErrEncrypted
	}
	return resources, nil
}

// ResourcesIn is ReadResources for a local file. One that does not exist has none.
func ResourcesIn(path string) ([]Resource, error) {
	file, err := safefile.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadResources(file)
}
