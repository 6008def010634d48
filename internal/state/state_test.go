package state

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/memo"
)

func TestTheStateIsFoundInWhatAPullPrints(t *testing.T) {
	const protected = `{"resources": [{"instances": [{"skip_destroy": true}], "name": "b", "type": "a"}]}`
	for name, test := range map[string]struct {
		output string
		want   []string
		err    error
	}{
		"fields in any order": {protected, []string{"a.b"}, nil},
		"after a warning":     {"\x1b[33m╷\x1b[0m\n│ Warning: {\n╵\n\x1b[0m" + protected, []string{"a.b"}, nil},
		"no state yet":        {"\n", nil, nil},
		"an attribute":        {`{"resources": [{"instances": [{"attributes": {"skip_destroy": true}}]}]}`, nil, nil},
		"nulls":               {`{"outputs": null, "resources": [{"instances": null}]}`, nil, nil},
		"encrypted":           {`{"encrypted_data": "x", "encryption_version": "v0"}`, nil, ErrEncrypted},
		"cut short":           {`{"outputs": {"secret": hunter2`, nil, errNotState},
	} {
		var summary Summary
		var err error
		if state, found := stateIn(strings.NewReader(test.output)); found {
			summary, err = Read(state)
		}
		if got := summary.SkipDestroy; !slices.Equal(got, test.want) || !errors.Is(err, test.err) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

// TestSkipDestroyCountsWhereverItStands sets skip_destroy on random instances of random resources.
func TestSkipDestroyCountsWhereverItStands(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var resources, want []string
		for i := range random.IntN(5) {
			var instances []string
			for range random.IntN(4) {
				instances = append(instances,
					[]string{`{}`, `{"skip_destroy": false}`, `{"deposed": "1", "skip_destroy": true}`}[random.IntN(3)])
			}
			module := []string{"", "module.m[0]"}[random.IntN(2)]
			resource := fmt.Sprintf(`{"module": %q, "type": "a", "name": "r%d", "instances": [%s]}`,
				module, i, strings.Join(instances, ","))
			resources = append(resources, resource)
			if strings.Contains(resource, "true") {
				want = append(want, strings.TrimPrefix(fmt.Sprintf("%s.a.r%d", module, i), "."))
			}
		}
		text := `{"resources": [` + strings.Join(resources, ",") + `], "serial": 1}`
		if got, err := Read(strings.NewReader(text)); err != nil || !slices.Equal(got.SkipDestroy, want) {
			t.Fatalf("%s gives %q, %v", text, got.SkipDestroy, err)
		}
	}
}

func TestAFileIsSummarisedAlikeWhenItIsRemembered(t *testing.T) {
	dir, table := t.TempDir(), memo.Open("")
	testtools.Write(t, dir, "encrypted", `{"encryption_version": "v0"}`, "damaged",
		`{"resources": [{"type": "a", "name": "b", "instances": [{"skip_destroy": true}]}, `,
		"whole", `{"terraform_version": "1.5.7", "resources": [
			{"provider": "module.m.provider[\"registry.terraform.io/acme/a\"].eu"}, {"provider": "provider[\"registry.terraform.io/acme/a\"]"},
			{"provider": "provider[\"registry.opentofu.org/acme/b\"].each[\"eu\"]"}],
		"check_results": [{"config_addr": "ephemeral.a.b"}, {"config_addr": "module.x.module.y.ephemeral.a.b"},
			{"config_addr": "ephemeral.b"}, {"config_addr": "module.ephemeral.a.b"}, {"config_addr": "data.ephemeral.b"}, {"config_addr": "module.x.ephemeral.b"}]}`)
	for name, want := range map[string]string{
		"encrypted": "{[] [] [] } " + ErrEncrypted.Error(),
		"damaged":   "{[a.b] [] [] } <nil>",
		"whole":     "{[] [ephemeral.a.b module.x.module.y.ephemeral.a.b] [registry.terraform.io/acme/a registry.opentofu.org/acme/b] 1.5.7} <nil>",
	} {
		for range 2 {
			if got := fmt.Sprint(ReadFile(table, filepath.Join(dir, name))); got != want {
				t.Errorf("%s: got %s", name, got)
			}
		}
	}
}
