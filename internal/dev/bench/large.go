//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"tofuw/lockfile"
)

// large times one generated file of each kind at two sizes.
func (b *bench) large() {
	fmt.Print("\nOne generated file: preflight with nothing remembered\n\n" +
		"| File | 1 MB | 10 MB | Ratio | Memory at 10 MB |\n|---|---|---|---|---|\n")
	for _, kind := range []struct{ name, start, item, separator, end string }{
		{name: "main.tf", item: sample},
		{"main.tf.json", `{"resource":{"terraform_data":{`,
			`"%[1]s":{"input":{"name":"%[1]s","tags":{"a":"b","c":"${var.x}"},"l":[1,2,3]}}`, ",", "}}}"},
		{name: lockfile.Name, item: "provider \"registry.terraform.io/acme/%s\" {\n  version = \"1.0.0\"\n  hashes = [\n" +
			strings.Repeat("    \"zh:"+strings.Repeat("0123456789abcdef", 4)+"\",\n", 12) + "  ]\n}\n"},
	} {
		var runs [2]process
		for i, size := range []int{1e6, 1e7} {
			var text strings.Builder
			for n, separator := 0, kind.start; text.Len() < size; n, separator = n+1, kind.separator {
				fmt.Fprintf(&text, separator+kind.item, fmt.Sprint("n", n))
			}
			dir := b.path("large", kind.name, fmt.Sprint(size))
			write(filepath.Join(dir, "empty.tf"), "")
			write(filepath.Join(dir, kind.name), text.String()+kind.end)
			runs[i] = b.wrapper(dir, "preflight")
		}
		ms := race(b.runs/60, job{b.forget, runs[0].run}, job{b.forget, runs[1].run})
		b.forget()
		fmt.Printf("| `%s` | %.0f ms | %.0f ms | %.1f | %s |\n", kind.name, ms[0], ms[1], ms[1]/ms[0], b.peak(runs[1]))
	}
}
