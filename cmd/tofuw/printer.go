package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"tofuw/internal/cmdline"
	"tofuw/internal/console"
	"tofuw/internal/finding"
	"tofuw/internal/project"
)

// manner is how a run's flags want it to print.
type manner struct {
	// silent is set for calls whose stderr may be parsed, or that must not be disturbed. Errors are still printed.
	silent bool
	// showsDownloads is set for a silent call that a person may well have typed, such as tofu version.
	showsDownloads bool
	// asJSON is set for a forwarded call whose output is a log of JSON lines.
	asJSON bool
	plain  bool
}

func mannerFor(call *cmdline.Call) manner {
	asJSON := call.Is("json", true)
	return manner{
		silent:         call.Silent(),
		showsDownloads: call.NeedsNoProject() && !asJSON,
		asJSON:         asJSON,
		plain:          call.Has("no-color"),
	}
}

// printer is all that a run writes to stderr. It is a catalog.Observer.
type printer struct {
	manner
	debug   bool
	started time.Time

	// A download can draw its bar while the preflight is printing.
	mu       sync.Mutex
	barDrawn time.Time
	barWidth int
}

func newPrinter(m manner, debug bool) *printer {
	return &printer{manner: m, debug: debug, started: time.Now()}
}

// printLines starts every line of a message with the program's name, so that none can pass for OpenTofu's.
// On a terminal, a long line is wrapped between words, and the rest of it is indented.
func printLines(message string) {
	var out strings.Builder
	width := console.Width(os.Stderr)
	for line := range strings.SplitSeq(strings.TrimRight(message, "\n"), "\n") {
		out.WriteString(strings.Join(finding.Wrap("tofuw: "+finding.Printable(line), width), "\n  ") + "\n")
	}
	fmt.Fprint(os.Stderr, out.String())
}

// alone calls write with no progress bar in its way.
func (p *printer) alone(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.barWidth > 0 {
		fmt.Fprintf(os.Stderr, "\r%*s\r", p.barWidth, "")
		p.barWidth = 0
	}
	write()
}

func (p *printer) Say(message string) {
	if !p.silent {
		p.alone(func() { printLines(message) })
	}
}

func (p *printer) warn(message string) {
	if message != "" {
		p.Say("warning: " + message)
	}
}

func (p *printer) Debugf(format string, args ...any) {
	if p.debug {
		elapsed := float64(time.Since(p.started).Microseconds()) / 1000
		p.alone(func() { printLines(fmt.Sprintf("debug: %7.2f ms  ", elapsed) + fmt.Sprintf(format, args...)) })
	}
}

func (p *printer) colours(stream *os.File) bool { return !p.plain && console.ShowsColour(stream) }

// tell prints a ruling, and returns its reason to stop. What stops a silent call is printed too.
func (p *printer) tell(ruling project.Ruling) error {
	for _, notice := range ruling.Notices {
		p.Say(notice)
	}
	if len(ruling.Findings) > 0 && (!p.silent || ruling.Stop != nil) {
		p.alone(func() { p.show(ruling.Findings) })
	}
	return ruling.Stop
}

// show prints findings, a few of each rule, errors last so that they end up on the screen.
func (p *printer) show(findings []finding.Finding) {
	const mostPerRule = 5
	text := finding.Text{Colour: p.colours(os.Stderr), Width: console.Width(os.Stderr)}
	left := 0
	for _, severity := range []finding.Severity{finding.Note, finding.Warning, finding.Error} {
		shown := map[string]int{}
		for _, f := range findings {
			if f.Severity != severity {
				continue
			}
			shown[f.Rule]++
			if shown[f.Rule] > mostPerRule && !f.Brief {
				left++
			} else {
				text.Write(os.Stderr, &f)
			}
		}
	}
	if left > 0 {
		printLines(fmt.Sprintf("and %d more like these; tofuw preflight lists them all", left))
	}
}

// Progress draws a bar after the label, on a terminal only.
func (p *printer) Progress(label string, done, total int64) {
	const width = 20
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.barDrawn) < 100*time.Millisecond {
		return
	}
	p.barDrawn = time.Now()
	// A program that parses a silent call reads its stdout through a pipe, and may have merged stderr with it.
	watched := !p.silent || p.showsDownloads && console.IsTerminal(os.Stdout)
	if !watched || !console.IsTerminal(os.Stderr) {
		return
	}
	line := "tofuw: " + label + " " + megabytes(done)
	if total > 0 {
		filled := int(min(done, total) * width / total)
		bar := strings.Repeat("#", filled) + strings.Repeat("-", width-filled)
		line = fmt.Sprintf("tofuw: %s [%s] %3d%%", label, bar, min(done, total)*100/total)
	}
	p.barWidth = max(p.barWidth, len(line))
	fmt.Fprintf(os.Stderr, "\r%-*s", p.barWidth, line)
}

func (p *printer) ProgressEnds() { p.alone(func() {}) }

func megabytes(size int64) string { return fmt.Sprintf("%.1f MB", float64(size)/1e6) }
