package preflight

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

var update = flag.Bool("update", false, "rewrite the generated pages in docs")

const generated = "<!-- Generated from the rule table: go test ./preflight -run Docs -update -->\n"

func TestDocsMatchTheTable(t *testing.T) {
	for name, want := range map[string]string{"rules.md": rulesPage(), "matrix.md": matrixPage()} {
		path := filepath.Join(testtools.Top(), "docs", name)
		if *update {
			testtools.Must(t, os.WriteFile(path, []byte(want), 0o644))
		}
		if testtools.Read(t, path) != want {
			t.Errorf("docs/%s has drifted from the rule table; run go test ./preflight -run Docs -update", name)
		}
	}
}

func sortedRules(effects ...Effect) []*Rule {
	rules := slices.DeleteFunc(slices.Clone(Rules), func(rule *Rule) bool {
		return rule.ID == "" || !slices.Contains(effects, rule.Effect)
	})
	slices.SortStableFunc(rules, func(a, b *Rule) int { return cmp.Compare(a.ID, b.ID) })
	return rules
}

func cell(text string) string {
	if rest, leads := strings.CutPrefix(text, "OpenTofu {release}"); leads {
		text = "Such a release" + rest
	}
	return strings.NewReplacer(", here {}", "", " ({})", "", ": {}", "", "{}", "NAME", "OpenTofu {release}",
		"such a release", "{release}", "such a release",
		"|", `\|`, "$", `\$`, "*", `\*`).Replace(text)
}

func (r *Rule) acceptedBy() string {
	switch {
	case r.is(tabled):
		return "[by name](matrix.md#" + r.ID + ")"
	case r.is(constraint):
		return "those that meet it"
	case r.Accepts == release.Always:
		return "every release; only `-portable` reports it"
	}
	return r.Accepts.Set().String()
}

func rulesPage() string {
	var page strings.Builder
	page.WriteString(generated + "# Rules\n\n[The preflight](preflight.md) says when a finding is an error. " +
		"NAME stands for what the finding names, such as an argument or a provider.\n")

	page.WriteString("\n## Refusals\n\n| Rule | Construct | Accepted by | First refused at | Fix |\n|---|---|---|---|---|\n")
	for _, rule := range sortedRules(Refused) {
		stage, fix := rule.Stage.String(), cell(rule.Fix)
		if rule.is(unsure) {
			stage += " (always a warning)"
		}
		if rule.is(forwarded) {
			stage += " (never stops a command)"
		}
		if rule.edit != nil {
			fix += map[bool]string{false: " `-fix`", true: " `-fix -unsafe-fixes`"}[rule.is(unsafeFix)]
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s | %s | %s |\n", rule.ID, cell(rule.What), rule.acceptedBy(), stage, fix)
	}

	page.WriteString("\n## Runs, but differently\n\n| Rule | Releases | What happens | Fix |\n|---|---|---|---|\n")
	for _, rule := range sortedRules(Differs) {
		affected := release.All().Without(rule.Accepts.Set()).String()
		switch rule {
		case functionInsideTry:
			affected = "those without the function"
		case lowFloor:
			affected = "only `-portable` reports it"
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", rule.ID, affected, cell(rule.What), cell(rule.Fix))
	}

	page.WriteString("\n## Changes between minor versions\n\n" +
		"These are reported when a root moves from one side of the change to the other. " +
		"Those marked † are also reported on the newer side when the previous release is unknown.\n\n" +
		"| Rule | What changes | Fix |\n|---|---|---|\n")
	for _, rule := range sortedRules(Changed) {
		fmt.Fprintf(&page, "| `%s`%s | %s | %s |\n", rule.ID, map[bool]string{true: " †"}[rule.is(unprompted)],
			cell(rule.What), cell(rule.Fix))
	}

	page.WriteString("\n## Lock file, state, pins and modules\n\nThese are about what a root needs beside its own files. " +
		"Rows that share a name differ in what is about to happen.\n\n| Rule | What is wrong | Fix |\n|---|---|---|\n")
	for _, rule := range sortedRules(Setup) {
		what := cmp.Or(rule.about, rule.What)
		if rest, leads := strings.CutPrefix(what, "OpenTofu {release}"); leads {
			what = "The chosen release" + rest
		}
		what = strings.ReplaceAll(what, "OpenTofu {release}", "the chosen release")
		page.WriteString(tableRow("`"+rule.ID+"`", cell(what), cell(rule.Fix)))
	}

	page.WriteString(bugsSection())

	page.WriteString("\n## Advisories\n\nThe names are CVE, GHSA and Go identifiers, " +
		"or OpenTofu's own pull requests and issues. " +
		"A release counts as affected unless a changelog or its Go version shows the fix.\n\n" +
		"| Rule | Exposure | Advisory | Not affected |\n|---|---|---|---|\n")
	for _, rule := range sortedRules(Advisory) {
		what := cell(rule.What)
		for row := range rule.Table() {
			fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", rule.ID, what, row.Name, row.Accepts.Set())
			what = ""
		}
	}
	return page.String()
}

func tableRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func matrixRow(name string, accepts, terraform release.Spec) string {
	signs := map[bool]string{false: "–", true: "✓"}
	cells := []string{name}
	for _, newest := range release.NewestPatches(nil) {
		whole, _ := release.ParseMinorVersion(newest.MinorVersion())
		if within := whole.And(accepts.Set()); within.Empty() || slices.Equal(within, whole) {
			cells = append(cells, signs[!within.Empty()])
		} else {
			cells = append(cells, within.String())
		}
	}
	return tableRow(append(cells, terraformCell(terraform))...)
}

func terraformCell(accepts release.Spec) string {
	switch accepts {
	case release.Never:
		return "–"
	case release.Always:
		return "✓"
	}
	if !strings.HasSuffix(string(accepts), "+") {
		return "until " + string(accepts[strings.LastIndex(string(accepts), "-")+1:])
	}
	return "from " + strings.TrimSuffix(string(accepts), "+")
}

func matrixPage() string {
	titles := []string{""}
	for _, newest := range release.NewestPatches(nil) {
		titles = append(titles, newest.MinorVersion())
	}
	header := tableRow(append(titles, "Terraform "+newestTerraform.MinorVersion())...) +
		strings.Repeat("|---", len(titles)+1) + "|\n"

	var page strings.Builder
	page.WriteString(generated +
		"# What runs where\n\nWhatever is not listed here behaves alike on every minor version and on Terraform, " +
		"as far as is known. " +
		"The last column gives the first or last version of Terraform that accepts a construct, where its changelogs name one.\n")
	page.WriteString("\n## Configuration and command line\n\n" + header)
	rules := sortedRules(Refused)
	for _, rule := range rules {
		if !rule.is(tabled) && !rule.is(constraint) {
			page.WriteString(matrixRow(cell(rule.What)+" (`"+rule.ID+"`)", rule.Accepts, rule.Terraform))
		}
	}
	page.WriteString("\n## Older than OpenTofu\n\nEvery OpenTofu has these. " +
		"`-portable` compares them too with the version that a module declares.\n\n" +
		"| Construct | Terraform |\n|---|---|\n")
	for _, rule := range earlyFeatures {
		var names []string
		for trigger := range strings.FieldsSeq(rule.on) {
			names = append(names, trigger[strings.LastIndexAny(trigger, ".:")+1:])
		}
		page.WriteString(tableRow(strings.ReplaceAll(rule.What, "{}",
			strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")), terraformCell(rule.Terraform)))
	}
	page.WriteString(tableRow("the terraform_data resource type", terraformCell(hasTerraformData)))
	for _, rule := range rules {
		if !rule.is(tabled) {
			continue
		}
		page.WriteString("\n## " + rule.ID + "\n\n" + header)
		// One row serves all the commands or backends in which a name has the same support.
		var groups []Support
		owners := map[Support][]string{}
		for row := range rule.Table() {
			owner := ""
			if i := strings.LastIndex(row.Name, " "); i >= 0 && rule != unknownCommand {
				owner, row.Name = row.Name[:i], row.Name[i+1:]
			}
			owners[row] = append(owners[row], owner)
			if len(owners[row]) == 1 {
				groups = append(groups, row)
			}
		}
		for _, row := range groups {
			page.WriteString(matrixRow(strings.TrimSuffix("`"+row.Name+"` in "+strings.Join(owners[row], ", "), " in ")+
				strings.TrimSuffix(". "+cell(row.Fix), ". "), row.Accepts, row.Terraform))
		}
	}
	return page.String()
}
