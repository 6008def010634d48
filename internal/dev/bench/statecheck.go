//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// stateCheck times what reading remote state adds to a command on a release before 1.12. It needs a real 1.12.
func (b *bench) stateCheck() {
	if b.newTofu == "" {
		fmt.Println("\nThe state check: not measured; name a real OpenTofu 1.12 with -state-check-tofu.")
		return
	}
	const old, resources = "1.11.0", 1000
	resource := `{"mode":"managed","type":"terraform_data","name":"r%d","provider":"provider[\"terraform.io/builtin/terraform\"]",` +
		`"instances":[{"schema_version":0,"attributes":{"id":"` + strings.Repeat("x", 1000) + `"}}]}`
	var items []string
	for i := range resources {
		items = append(items, fmt.Sprintf(resource, i))
	}
	state := `{"version":4,"terraform_version":"1.11.0","serial":1,"lineage":"a","outputs":{},"resources":[` +
		strings.Join(items, ",") + "]}"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, state)
	}))
	defer server.Close()
	check(b.mirror.Publish(old, must(os.ReadFile(b.noop))))
	dir, path := b.path("checked"), b.path("new-tofu")
	write(filepath.Join(dir, "main.tf"), "terraform {\n  backend \"http\" {\n    address = \""+server.URL+"\"\n  }\n}\n")
	check(os.Mkdir(path, 0o755))
	check(os.Symlink(b.newTofu, filepath.Join(path, "tofu")))

	checked := b.wrapper(dir, "apply")
	checked.env = append(checked.env, "PATH="+path, "TOFUW_CACHE_DIR="+b.path("state-check-cache"),
		"TOFUW_VERSION="+old, "TOFUW_PREFLIGHT=strict", "CHECKPOINT_DISABLE=1")
	process{dir: dir, env: checked.env, args: []string{b.newTofu, "init"}}.run()
	unchecked := checked
	unchecked.env = append(slices.Clone(checked.env), "TOFUW_DISABLE=skip-destroy")
	ms := race(b.runs/15, checked.job(), unchecked.job())
	fmt.Printf("\nThe state check adds %.0f ms to an apply on 1.11, for %d resources (%.1f MB) in a loopback http backend.\n",
		ms[0]-ms[1], resources, float64(len(state))/1e6)
}
