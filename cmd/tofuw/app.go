package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"tofuw/cache"
	"tofuw/internal/console"
	"tofuw/internal/finding"
	"tofuw/internal/memo"
	"tofuw/internal/onpath"
	"tofuw/internal/release"
	"tofuw/internal/settings"
)

// app is what every part of one run shares.
type app struct {
	settings.Settings
	cache   cache.Cache
	started time.Time
	// silent is set for calls whose stderr may be parsed, or that must not be disturbed.
	silent  bool
	noColor bool

	releases releaseList
	onPath   func() onpath.Binary
}

func newApp() (*app, error) {
	a := &app{started: time.Now()}
	var err error
	a.Settings, err = settings.Read(os.Getenv)
	a.cache = cache.Cache{Dir: a.CacheDir, Platform: release.Host()}
	a.onPath = sync.OnceValue(func() onpath.Binary {
		var remembered *memory
		found := onpath.Find(func() *memo.Table {
			if remembered == nil {
				remembered = a.recall("PATH")
			}
			return remembered.Table
		})
		remembered.save()
		a.debugf("the first real tofu on PATH is %q", found.Path)
		return found
	})
	return a, err
}

// memory is a table of remembered results, and where it goes back to.
type memory struct {
	*memo.Table
	cache       cache.Cache
	name, build string
}

func (a *app) recall(name string) *memory {
	m := &memory{name: name}
	var err error
	if m.build, err = memo.Build(); err == nil {
		m.cache = a.cache
	}
	m.Table = memo.Open(m.cache.Recall(cache.Results, name, m.build))
	return m
}

func (m *memory) save() {
	if m == nil {
		return
	}
	if data, changed := m.Save(); changed {
		m.cache.Remember(cache.Results, m.name, m.build, data)
	}
}

// print writes a message to stderr. Every line starts with the program's name, so that none can pass for another's.
func (a *app) print(label, message string) {
	var out strings.Builder
	if label != "" {
		message = label + ": " + message
	}
	for line := range strings.SplitSeq(strings.TrimRight(message, "\n"), "\n") {
		out.WriteString("tofuw: " + finding.Printable(line) + "\n")
	}
	fmt.Fprint(os.Stderr, out.String())
}

func (a *app) sayf(format string, args ...any) {
	if !a.silent {
		a.print("", fmt.Sprintf(format, args...))
	}
}

func (a *app) debugf(format string, args ...any) {
	if a.Debug {
		a.print("debug", fmt.Sprintf("%7.2f ms  ", float64(time.Since(a.started).Microseconds())/1000)+fmt.Sprintf(format, args...))
	}
}

func (a *app) colours(file *os.File) bool {
	return !a.noColor && console.ShowsColour(file)
}

// progressBar returns a function that draws a download's progress, and one that wipes it. Both do nothing off a terminal.
func (a *app) progressBar() (draw func(name string, done, total int64), wipe func()) {
	if a.silent || !console.IsTerminal(os.Stderr) {
		return nil, func() {}
	}
	const width = 20
	var drawn time.Time
	var length int
	draw = func(name string, done, total int64) {
		if time.Since(drawn) < 100*time.Millisecond {
			return
		}
		line := "tofuw: " + name + " " + megabytes(done)
		if total > 0 {
			filled := int(min(done, total) * width / total)
			line = fmt.Sprintf("tofuw: %s [%s%s] %3d%%", name, strings.Repeat("#", filled), strings.Repeat("-", width-filled), min(done, total)*100/total)
		}
		drawn, length = time.Now(), max(length, len(line))
		fmt.Fprintf(os.Stderr, "\r%-*s", length, line)
	}
	return draw, func() {
		if length > 0 {
			fmt.Fprintf(os.Stderr, "\r%*s\r", length, "")
		}
	}
}

func megabytes(size int64) string { return fmt.Sprintf("%.1f MB", float64(size)/1e6) }
