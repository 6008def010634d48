package main

import (
	"encoding/json"
	"os"
	"strings"
	"time"

	"tofuw/internal/project"
)

// logLine has the form of the lines that OpenTofu prints with -json, so that a caller which merges
// stderr and stdout can parse it.
type logLine struct {
	Level      string         `json:"@level"`
	Message    string         `json:"@message"`
	Module     string         `json:"@module"`
	Timestamp  string         `json:"@timestamp"`
	Diagnostic *logDiagnostic `json:"diagnostic,omitempty"`
	Type       string         `json:"type"`
}

type logDiagnostic struct {
	Severity string `json:"severity"`
	Summary  string `json:"summary"`
	Detail   string `json:"detail"`
}

// tellAsJSON gives a -json call the notices and warnings about its state, which it must not miss.
// Other calls get them from tell.
func (p *printer) tellAsJSON(ruling project.Ruling) {
	if !p.asJSON {
		return
	}
	write := func(line logLine) {
		line.Module = "tofuw"
		line.Timestamp = time.Now().Format("2006-01-02T15:04:05.000000Z07:00")
		_ = json.NewEncoder(os.Stderr).Encode(line) // A stderr that nobody reads does not stop the command.
	}
	for _, notice := range ruling.Notices {
		write(logLine{Level: "info", Message: notice, Type: "log"})
	}
	for _, f := range ruling.Findings {
		diagnostic := &logDiagnostic{Severity: "warning", Summary: f.Title, Detail: strings.TrimSpace(f.Detail + " " + f.Fix)}
		write(logLine{Level: "warn", Message: "Warning: " + f.Title, Diagnostic: diagnostic, Type: "diagnostic"})
	}
}
