package manyroots

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"

	"tofuw/internal/finding"
)

// page lays a report out, as text or as Markdown. It takes users' text as it is, and escapes it.
type page interface {
	sentences(list []string)
	table(t table)
	list(heading string, items []item)
}

// item is a problem, an example of it, and the advice, which may be empty.
type item struct{ title, example, advice string }

type table struct {
	caption string
	columns []column
	rows    []tableRow
}

type column struct {
	// suffix follows the name, and is never put in capitals.
	name, suffix string
	// isMinorVersion marks the narrow column of a minor version such as 1.12,
	// and isVerdict one whose cells start with a verdict.
	isMinorVersion, isVerdict bool
	// isOptional is set if a narrow screen can do without the column.
	isOptional bool
}

type tableRow struct {
	cells []string
	// briefs has ever shorter forms of the last cell, for where it does not fit.
	// With none, the cell is wrapped and never cut.
	briefs []string
	// below is remarks on the row.
	below []string
}

// Screen is what text is written for.
type Screen struct {
	// Width is 0 for a file or a pipe.
	Width  int
	Colour bool
}

type textPage struct {
	Screen
	w       io.Writer
	started bool
}

// newTextPage gives a file or a pipe the width of a wide terminal, since a table needs one.
func newTextPage(w io.Writer, screen Screen) *textPage {
	screen.Width = cmp.Or(screen.Width, 160)
	return &textPage{Screen: screen, w: w}
}

func (p *textPage) isNarrow() bool { return p.Width < 110 }

// section sets the next part off from the one before.
func (p *textPage) section() {
	if p.started {
		fmt.Fprintln(p.w)
	}
	p.started = true
}

func (p *textPage) paragraph(indent int, text string) {
	fmt.Fprintln(p.w, padded("", indent)+p.wrapped(indent, finding.Printable(text)))
}

// wrapped breaks text that starts in a column, so that it goes on below itself.
func (p *textPage) wrapped(indent int, text string) string {
	const narrowest, widest = 20, 120
	return strings.ReplaceAll(wordwrap.WrapString(text, uint(max(min(p.Width, widest)-indent, narrowest))), "\n",
		"\n"+padded("", indent))
}

func (p *textPage) sentences(list []string) {
	p.section()
	for _, sentence := range list {
		p.paragraph(0, sentence)
	}
}

func (p *textPage) list(heading string, items []item) {
	p.sentences([]string{heading})
	for _, item := range items {
		p.paragraph(2, item.title)
		p.paragraph(4, item.example)
		if item.advice != "" {
			p.paragraph(4, item.advice)
		}
	}
}

// lastWidth is the room that a table's last column should get.
const lastWidth = 36

// starts says where each column starts, and whether that leaves the last one enough room.
// A column that is left out has no width.
func (p *textPage) starts(columns []column, rows []tableRow, withOptional bool) (starts []int, fits bool) {
	widest := func(i, limit int) (n int) {
		for _, row := range rows {
			if w := width(row.cells[i]); w <= limit {
				n = max(n, w)
			}
		}
		return n
	}
	starts = make([]int, len(columns))
	for i := 1; i < len(columns)-1; i++ {
		starts[i+1] = starts[i]
		switch {
		case columns[i].isMinorVersion && columns[i+1].isMinorVersion:
			starts[i+1] += widest(i, math.MaxInt) + 1
		case withOptional || !columns[i].isOptional:
			starts[i+1] += widest(i, math.MaxInt) + 2
		}
	}
	// The first column gives way, so that the last one has room.
	const narrowestFirst = 16
	first := widest(0, max(p.Width-starts[len(starts)-1]-lastWidth-2, narrowestFirst)) + 2
	for i := range starts[1:] {
		starts[i+1] += first
	}
	return starts, p.Width-starts[len(starts)-1] >= lastWidth*3/4
}

func (p *textPage) table(t table) {
	p.section()
	if t.caption != "" {
		p.paragraph(0, t.caption)
	}
	var heading tableRow
	for _, c := range t.columns {
		heading.cells = append(heading.cells, strings.ToUpper(c.name)+c.suffix)
	}
	rows, last := append([]tableRow{heading}, t.rows...), len(t.columns)-1
	for _, row := range rows {
		for i := range row.cells {
			row.cells[i] = finding.Printable(row.cells[i])
		}
	}
	starts, fits := p.starts(t.columns, rows, true)
	if !fits {
		starts, _ = p.starts(t.columns, rows, false)
	}
	for _, row := range rows {
		// A name is never cut, since it is what the user looks for. One that does not fit gets a line of its own.
		if width(row.cells[0])+2 > starts[1] {
			fmt.Fprintln(p.w, row.cells[0])
			row.cells[0] = ""
		}
		for i, cell := range row.cells[:last] {
			if room := starts[i+1] - starts[i]; room > 0 {
				fmt.Fprint(p.w, p.painted(t.columns[i], padded(cell, room)))
			}
		}
		cell, room := row.cells[last], max(p.Width-starts[last], lastWidth/2)
		for _, brief := range row.briefs {
			if width(cell) > room {
				cell = finding.Printable(brief)
			}
		}
		if len(row.briefs) > 0 {
			cell = finding.Shortened(cell, room)
		} else if width(cell) > room {
			cell = p.wrapped(starts[last], cell)
		}
		fmt.Fprintln(p.w, p.painted(t.columns[last], cell))
		for _, remark := range row.below {
			p.paragraph(2, remark)
		}
	}
}

// painted colours the verdict that a cell starts with.
func (p *textPage) painted(c column, cell string) string {
	if !p.Colour || !c.isVerdict {
		return cell
	}
	word := cell[:strings.IndexAny(cell+" ", ": ")]
	colour, found := map[string]string{
		"ready": "32", "same": "32", "attention": "33", "blocked": "31", "differs": "31", "fails": "31", "unchecked": "36",
	}[word]
	if !found {
		return cell
	}
	return "\x1b[" + colour + "m" + word + "\x1b[0m" + cell[len(word):]
}

func width(text string) int { return utf8.RuneCountInString(text) }

func padded(text string, columns int) string {
	return text + strings.Repeat(" ", max(columns-width(text), 0))
}

type markdownPage struct {
	w io.Writer
	// room is how many more bytes may be written.
	room int
}

// write drops all that follows the first text for which there is no room, and says so.
func (p *markdownPage) write(parts ...string) {
	text, hadRoom := strings.Join(parts, ""), p.room >= 0
	p.room -= len(text)
	if p.room >= 0 {
		fmt.Fprint(p.w, text)
	} else if hadRoom {
		fmt.Fprint(p.w, "\nThe rest is left out, to fit a comment. Run `tofuw status -all` to see everything.\n")
	}
}

func (p *markdownPage) sentences(list []string) {
	p.write("\n")
	for _, sentence := range list {
		p.write("- ", finding.MarkdownText(sentence), "\n")
	}
}

func (p *markdownPage) list(heading string, items []item) {
	p.write("\n", heading, "\n\n")
	for _, item := range items {
		p.write("- **", finding.MarkdownText(item.title), "**: ",
			finding.MarkdownText(strings.TrimSpace(item.example+" "+item.advice)), "\n")
	}
}

func (p *markdownPage) table(t table) {
	p.write("\n")
	if t.caption != "" {
		p.write(finding.MarkdownText(t.caption), "\n\n")
	}
	var heading tableRow
	for _, c := range t.columns {
		heading.cells = append(heading.cells, c.name+c.suffix)
	}
	p.row(heading)
	p.write("|", strings.Repeat("---|", len(t.columns)), "\n")
	for _, row := range t.rows {
		p.row(row)
	}
}

func (p *markdownPage) row(row tableRow) {
	cells := slices.Clone(row.cells)
	for i := range cells {
		cells[i] = finding.MarkdownText(cells[i])
	}
	for _, remark := range row.below {
		cells[len(cells)-1] += "<br>" + finding.MarkdownText(remark)
	}
	p.write("| ", strings.Join(cells, " | "), " |\n")
}
