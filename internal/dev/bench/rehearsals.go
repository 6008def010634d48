//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"tofuw/internal/finding"
	"tofuw/internal/rehearse/compare"
	"tofuw/internal/rehearse/report"
)

// rehearsals times status -rehearsals beside a plain status, on the reports that a CI matrix leaves: one for
// each root and environment.
func (b *bench) rehearsals() {
	fmt.Print("\nstatus -rehearsals, warm. One plan in ten differs\n\n",
		"| Roots | Reports | Differences in such a plan | Size | status alone | -rehearsals | "+
			"With -all, as Markdown | As JSON | Memory, as JSON |\n|---|---|---|---|---|---|---|---|---|\n")
	for _, size := range []struct{ roots, environments, differences int }{{10, 2, 1}, {1500, 3, 1}, {1500, 3, 100}} {
		top, bytes := b.path(fmt.Sprint("rehearsed-", size.roots, "-", size.differences)), 0
		write(filepath.Join(top, ".opentofu-version"), stubRelease)
		for root := range size.roots {
			dir := fmt.Sprintf("live/team%d/root%d", root/20, root)
			write(filepath.Join(top, dir, "main.tf"), fmt.Sprintf(sample, "part"))
			for environment := range size.environments {
				differences := 0
				if (root*size.environments+environment)%10 == 0 {
					differences = size.differences
				}
				text := rehearsalReport(dir, environment, differences)
				write(filepath.Join(top, ".reports", fmt.Sprint("job", environment), fmt.Sprint(root, ".json")), text)
				bytes += len(text)
			}
		}
		time.Sleep(100 * time.Millisecond) // Until then tofuw does not trust the files' times.
		gather := func(flags ...string) process {
			return b.wrapper(top, append([]string{"status", "-rehearsals", ".reports"}, flags...)...)
		}
		ms := race(b.runs/30, b.wrapper(top, "status").job(), gather().job(),
			gather("-all", "-format", "markdown").job(), gather("-json").job())
		fmt.Printf("| %d | %d | %d | %d kB | %.0f ms | %.0f ms | %.0f ms | %.0f ms | %s |\n",
			size.roots, size.roots*size.environments, size.differences,
			bytes/1000, ms[0], ms[1], ms[2], ms[3], b.peak(gather("-json")))
	}
}

func rehearsalReport(dir string, environment, differences int) string {
	resources := 200
	row := report.Row{Dir: dir, From: "Terraform 1.15.5", To: "OpenTofu " + stubRelease, Verdict: report.Same}
	row.Coverage = report.Coverage{
		Workspace: "default", State: fmt.Sprintf("s3 state/%s/%d.tfstate", dir, environment), Resources: &resources,
	}
	for i := range differences {
		row.Verdict = report.Differs
		row.Differences = append(row.Differences, compare.Difference{
			Address: fmt.Sprintf("example_service.part[%d]", i), From: tfjson.Actions{tfjson.ActionNoop},
			To: tfjson.Actions{tfjson.ActionUpdate}, Attributes: []string{"tags"},
		})
	}
	var text strings.Builder
	check(report.Report{Roots: []report.Row{row}}.Write(&text, finding.AsJSON))
	return text.String()
}
