package manyroots

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/preflight"
)

// StatusFormats lists the ways to write a status.
var StatusFormats = []finding.Format{finding.AsText, finding.AsMarkdown, finding.AsJSON}

// Write writes the status in a format. Unless all is set, text and Markdown fold what would fill more than a screen.
func (s Status) Write(w io.Writer, format finding.Format, screen Screen, all bool) error {
	out := bufio.NewWriter(w)
	switch format {
	case finding.AsJSON:
		if err := finding.WriteJSON(out, s.json()); err != nil {
			return err
		}
	case finding.AsMarkdown:
		s.markdown(out, all)
	default:
		s.text(newTextPage(out, screen), all)
	}
	return out.Flush()
}

func (s Status) isFolded(all bool) bool { return len(s.Rows) > finding.Screenful && !all }

// text puts the summary where the eye ends up: below a table of roots, and above the groups.
func (s Status) text(p *textPage, all bool) {
	const widestPin = 40
	s.isNarrow = p.isNarrow()
	folded := s.isFolded(all)
	if folded {
		p.sentences(s.summary(all))
		p.table(s.groupTable(p.Width))
	} else {
		p.table(s.rootTable(widestPin))
	}
	s.writeRehearsals(p, all)
	s.writeObstacles(p)
	if !folded {
		p.sentences(s.summary(all))
	}
}

func (s Status) markdown(w io.Writer, all bool) {
	const namesPerGroup = 200 // In characters.
	p, folded := &markdownPage{w, finding.MarkdownBudget}, s.isFolded(all)
	if all {
		p.room = math.MaxInt
	}
	p.write("<!-- tofuw-status -->\n### OpenTofu status\n")
	p.sentences(s.summary(all))
	if folded {
		p.table(s.groupTable(namesPerGroup))
	} else {
		s.Rows = slices.Clone(s.Rows)
		slices.SortStableFunc(s.Rows, func(a, b Row) int {
			return slices.Index(verdicts, a.Verdict) - slices.Index(verdicts, b.Verdict)
		})
		p.table(s.rootTable(0))
	}
	s.writeRehearsals(p, all)
	s.writeObstacles(p)
}

func (s Status) writeRehearsals(p page, all bool) {
	if t := s.environmentTable(all); len(t.rows) > 0 {
		p.table(t)
	}
}

// writeUnready lists the roots in groups, and the advice for each rule once. It is for migrate.
func (s Status) writeUnready(w io.Writer, screen Screen) {
	if len(s.Rows) == 0 {
		return
	}
	p := newTextPage(w, screen)
	p.started, s.isNarrow = true, p.isNarrow()
	t := s.groupTable(p.Width)
	t.caption = "Still to fix (tofuw status -all lists every root):"
	p.table(t)
	s.writeObstacles(p)
}

// writeObstacles counts, for each rule, the roots that it concerns.
// They are in the order of the verdicts, and then of that count.
func (s Status) writeObstacles(p page) {
	type kind struct {
		rule     string
		severity finding.Severity
	}
	kindOf := func(f finding.Finding) kind { return kind{f.Rule, f.Severity} }
	var onePerRoot []finding.Finding
	for _, row := range s.Rows {
		for _, same := range groupBy(finding.Where(row.Findings, needsAPerson), kindOf) {
			onePerRoot = append(onePerRoot, same[0])
		}
	}
	obstacles := groupBy(onePerRoot, kindOf)
	slices.SortStableFunc(obstacles, func(a, b []finding.Finding) int {
		return cmp.Or(slices.Index(verdicts, verdictFor(&a[0]))-slices.Index(verdicts, verdictFor(&b[0])), len(b)-len(a))
	})
	var items []item
	for _, o := range obstacles {
		items = append(items,
			item{
				fmt.Sprintf("%s %s, in %s", o[0].Severity, o[0].Rule, finding.Plural(len(o), "root")),
				gist(o[:1]) + ".", remedy(o[0]),
			})
	}
	if len(items) > 0 {
		p.list("Problems, with one example each (tofuw preflight -recursive lists every place):", items)
	}
}

func (s Status) verdictCounts() (counts []string) {
	for _, verdict := range []Verdict{Ready, Attention, Blocked, Unchecked} {
		switch n := s.count(func(r *Row) bool { return r.Verdict == verdict }); {
		case n == 1 && verdict == Attention:
			counts = append(counts, "1 needs attention")
		case n > 0 && verdict == Attention:
			counts = append(counts, fmt.Sprint(n, " need attention"))
		case n > 0:
			counts = append(counts, fmt.Sprint(n, " ", verdict))
		}
	}
	return counts
}

func headcount(roots int, counts []string) string {
	return strings.TrimSuffix(finding.Plural(roots, "root")+": "+strings.Join(counts, ", "), ": ")
}

// legend explains the columns of the minor versions.
func (s Status) legend(isGrouped bool) string {
	switch {
	case s.isNarrow:
		return "FITS lists the minor versions of OpenTofu with no known incompatibility."
	case isGrouped:
		return fmt.Sprintf("A minor version has no known incompatibility with all of them (%s), some (%s) or none (%s), "+
			"or was not checked (%s).",
			cellRuns, cellRunsSome, cellRuledOut, cellUnknown)
	}
	legend := "A " + cellRuns + " is a minor version of OpenTofu with no known incompatibility"
	if s.count(func(r *Row) bool { return len(r.RunsOn)+len(r.ruledOut) < len(s.MinorVersions) }) > 0 {
		legend += ", and a " + cellUnknown + " one that could not be checked"
	}
	return legend + "."
}

func (s Status) summary(all bool) []string {
	counts := headcount(len(s.Rows), s.verdictCounts()) + "."
	sentences := []string{counts + " " + s.legend(false), s.progress()}
	if s.isFolded(all) {
		sentences = []string{counts, s.progress(), "Similar roots share a row; -all lists each. " + s.legend(true)}
	}
	if i := slices.IndexFunc(s.MinorVersions, isUnmeasured); i >= 0 {
		sentences = append(sentences, "OpenTofu "+s.MinorVersions[i]+
			" and later are newer than this tofuw's rules, so what they refuse is unknown. Upgrade tofuw.")
	}
	if s.rehearsals != nil {
		sentences = append(sentences, s.rehearsalSummary(all)...)
	}
	if advice := s.supportAdvice(); advice != "" {
		sentences = append(sentences, advice)
	}
	sentences = append(sentences, s.patchAdvice()...)
	if advice := s.pinAdvice(); advice != "" {
		sentences = append(sentences, advice)
	}
	sentences = append(sentences, s.fetchShortfall()...)
	if s.Guessed {
		sentences = append(sentences,
			"The release index is not downloaded, so the versions of unpinned roots are guesses. Run tofuw list to fetch it.")
	}
	if n := s.count(func(r *Row) bool { return r.providersUnasked }); n > 0 {
		sentences = append(sentences, finding.ProvidersUnasked(n))
	}
	return sentences
}

func isUnmeasured(minorVersion string) bool {
	first, _ := release.Parse(minorVersion + ".0") // It comes from a release.
	return release.Unmeasured.Contains(first)
}

// fetchShortfall says once what every root's findings say, if -fetch did less than it was asked to.
func (s Status) fetchShortfall() []string {
	for _, row := range s.Rows {
		for _, f := range row.Findings {
			if f.Rule == preflight.FetchIncomplete.ID {
				return []string{headline(f) + ". [" + f.Rule + "]"}
			}
		}
	}
	return nil
}

// patchAdvice is the preflight's advice for the roots whose release is not out of support, but may lack fixes.
func (s Status) patchAdvice() (sentences []string) {
	type advice struct {
		problem string
		to      string
	}
	var all []advice
	for i := range s.Rows {
		switch row := &s.Rows[i]; {
		case !row.Supported || row.Today.StaysOnTerraform() || row.standing.Advised.IsZero():
		case len(preflight.Advisories(row.Release)) > 0:
			all = append(all, advice{"Lacking security updates", row.standing.Advice()})
		case row.standing.Support == release.SupportUnknown:
			all = append(all, advice{"On a minor version whose support is unknown", row.standing.Advice()})
		case row.standing.FixesUnknown:
			all = append(all, advice{"Lacking a newer patch, whose fixes are unknown", row.standing.Advice()})
		}
	}
	for _, same := range groupBy(all, func(a advice) advice { return a }) {
		count := finding.Plural(len(same), "root")
		sentences = append(sentences, fmt.Sprintf("%s: %s. Move to %s.", same[0].problem, count, same[0].to))
	}
	return sentences
}

// supportAdvice names the release that the preflight advises too. It is the same for every root that is out of support.
func (s Status) supportAdvice() string {
	ended := (*Row).isOutOfSupport
	i := slices.IndexFunc(s.Rows, func(r Row) bool { return ended(&r) })
	if i < 0 {
		return ""
	}
	text := "! Out of support: " + finding.Plural(s.count(ended), "root") + "."
	next := s.Rows[i].standing.Advised
	if next.IsZero() {
		return text + " Move to the newest release."
	}
	text += " Move to " + s.Rows[i].standing.Advice()
	movable := s.count(func(r *Row) bool { return ended(r) && slices.Contains(r.RunsOn, next.MinorVersion()) })
	switch {
	case movable == 0 || s.isWhatIf:
		return text + "."
	case s.count(func(r *Row) bool {
		return !r.Today.StaysOnTerraform() && release.Compare(r.Release, next) > 0 && r.Release.MinorVersion() != next.MinorVersion()
	}) > 0:
		// -recursive would downgrade the roots that are on a later minor version.
		return fmt.Sprintf("%s, which can run %d of them, with tofuw pin %s in each.", text, movable, next.MinorVersion())
	}
	return fmt.Sprintf("%s: tofuw pin -recursive %s moves %d of them.", text, next.MinorVersion(), movable)
}
