package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"tofuw/internal/catalog"
	"tofuw/internal/console"
	"tofuw/internal/download"
	"tofuw/internal/finding"
	"tofuw/internal/onpath"
	"tofuw/internal/project"
	"tofuw/internal/safefile"
	"tofuw/internal/settings"
	"tofuw/preflight"
)

type doctorReport struct {
	Version          string `json:"version"`
	Platform         string `json:"platform"`
	Path             string `json:"path"`
	FirstTofu        string `json:"first_tofu_on_path"`
	FirstIsTofuw     bool   `json:"first_tofu_is_tofuw"`
	RealTofu         string `json:"opentofu_on_path,omitempty"`
	FirstTerraform   string `json:"first_terraform_on_path"`
	TerraformIsTofuw bool   `json:"first_terraform_is_tofuw"`
	// TerraformRuns is what the name terraform runs in this directory, if that name leads to tofuw.
	TerraformRuns  string `json:"terraform_runs,omitempty"`
	Pin            string `json:"pin,omitempty"`
	DefaultVersion string `json:"default_version,omitempty"`
	// DefaultPlace is the variable or the file that has the default.
	DefaultPlace string        `json:"default_version_from,omitempty"`
	Today        project.Today `json:"today"`
	Require      string        `json:"require,omitempty"`
	Source       string        `json:"source"`
	// SourceAnswer is what came of asking for the index. It is empty offline.
	SourceAnswer string      `json:"source_answer,omitempty"`
	HasToken     bool        `json:"mirror_token_set"`
	SigningKey   string      `json:"signing_key"`
	Offline      bool        `json:"offline"`
	Preflight    string      `json:"preflight"`
	Disabled     []string    `json:"disabled"`
	Cache        cacheReport `json:"cache"`
	Problems     []string    `json:"problems"`
	Advice       []string    `json:"advice"`
}

func defineDoctor(flags *flag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print the report as JSON")
	return func(a *app, dir string, operands []string) error {
		if err := atMost(0, operands); err != nil {
			return err
		}
		report := a.examine(dir)
		if !*asJSON {
			report.print()
		} else if err := finding.WriteJSON(os.Stdout, report); err != nil {
			return err
		}
		if len(report.Problems) > 0 {
			return exitError{code: 1}
		}
		return nil
	}
}

func (a *app) examine(dir string) doctorReport {
	s := a.catalog.Settings
	r := doctorReport{
		Version: version, Platform: a.catalog.Cache.Platform.String(), Require: s.Require.Text, HasToken: s.MirrorToken != "",
		SigningKey: cmp.Or(s.SigningKey, "built in"), Offline: s.Offline,
		Preflight: string(s.Preflight), Disabled: append([]string{}, s.Disable...),
		Cache: a.cacheContents(), Problems: []string{}, Advice: []string{},
	}
	r.Path, _ = ownPath()
	r.problem(a.fault)
	r.examineSource(a.catalog)
	r.examineDefault(a.catalog)
	if _, err := safefile.Read(s.SigningKey, 1<<20); s.SigningKey != "" && err != nil {
		r.problem(fmt.Errorf("TOFUW_SIGNING_KEY: cannot %w", err))
	}
	if found := a.catalog.OnPath(); found.Path != "" {
		r.RealTofu = found.Version.String() + " (" + found.Path + ")"
	}
	r.examineTofu()
	r.examineTerraform(dir)
	r.examineRoot(a.tree(dir), dir)
	if s.CacheDir == "" {
		r.Advice = append(r.Advice, "there is no cache directory, so nothing can be installed; set TOFUW_CACHE_DIR")
	}
	for _, id := range s.Disable {
		if id != settings.LockCarry && id != settings.DestroyExitCode && !slices.Contains(preflight.RuleIDs(), id) {
			r.Advice = append(r.Advice, "TOFUW_DISABLE names "+id+", which is not a rule")
		}
	}
	r.Advice = append(r.Advice, settings.Unread(os.Getenv)...)
	return r
}

func (r *doctorReport) examineTofu() {
	r.FirstTofu, r.FirstIsTofuw = firstOnPath("tofu")
	switch {
	case r.FirstTofu == "":
		r.Advice = append(r.Advice, "PATH has no tofu, so Terragrunt and editors will not find tofuw; "+
			"run tofuw shim DIR, with a directory that is on PATH")
	case !r.FirstIsTofuw:
		r.Advice = append(r.Advice, "PATH finds "+r.FirstTofu+" first, which is not this tofuw; "+
			"put the directory that has tofuw's link earlier on PATH")
	}
}

func (r *doctorReport) examineTerraform(dir string) {
	program, err := project.BehindTerraformLink(dir, os.Environ())
	r.problem(err)
	hasMoved := program == project.OpenTofu
	if advice, applies := terragruntAdvice(); applies {
		r.Advice = append(r.Advice, advice)
	}
	r.FirstTerraform, r.TerraformIsTofuw = firstOnPath("terraform")
	if !r.TerraformIsTofuw {
		if r.FirstTerraform != "" && hasMoved {
			r.Advice = append(r.Advice,
				"this directory has an OpenTofu pin, but scripts that call terraform get "+r.FirstTerraform+
					"; run tofuw shim -terraform with a directory that comes before it on PATH")
		}
		return
	}
	if hasMoved {
		r.TerraformRuns = "OpenTofu"
		return
	}
	next, err := onpath.PassOn(nil, os.Environ())
	r.TerraformRuns = next.Path
	if err != nil {
		r.Advice = append(r.Advice, "terraform fails here, because there is no pin and "+finding.Sentences(err))
	}
}

func (r *doctorReport) problem(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			r.problem(err)
		}
	} else if err != nil {
		r.Problems = append(r.Problems, finding.Sentences(err))
	}
}

// examineSource tries the mirror. A TOFUW_MIRROR that cannot be reached is a problem.
// One that only lacks an index gets advice, since exact pins still work.
func (r *doctorReport) examineSource(c *catalog.Catalog) {
	var err error
	r.Source, err = c.Source()
	if err != nil || c.Settings.Offline {
		return
	}
	r.SourceAnswer = "no index"
	switch err := c.Refresh(); {
	case err == nil:
		r.SourceAnswer = finding.Plural(len(c.Known()), "release")
	case c.Settings.Mirror == "" || errors.Is(err, download.ErrNotFound):
		r.Advice = append(r.Advice, "the release index is not available: "+finding.Sentences(err))
	default:
		r.problem(fmt.Errorf("TOFUW_MIRROR: %w", err))
	}
}

// examineRoot also tries the next commands, unless a faulty setting has shown already that they would fail.
func (r *doctorReport) examineRoot(tree *project.Tree, dir string) {
	defer tree.Save()
	root, err := tree.OpenDir(dir)
	if err != nil {
		r.problem(err)
		return
	}
	if pin := root.Pin(); !pin.IsZero() {
		r.Pin = pin.Text + " (" + pin.Place + ")"
	}
	r.Today = root.Today()
	choice, _ := root.Choose(catalog.NoDownload) // Foresee reports the error below.
	for _, warning := range root.ChoiceWarnings(choice.Version) {
		r.Advice = append(r.Advice, warning.Place.String()+": "+warning.Message())
	}
	if len(r.Problems) > 0 && root.PinFault == nil {
		return
	}
	staysOnTerraform := r.TerraformIsTofuw && r.Today.StaysOnTerraform()
	if staysOnTerraform && r.TerraformRuns == "" {
		r.problem(errors.New("this directory runs on Terraform, but PATH has none\nInstall Terraform, or run tofuw migrate"))
	}
	switch err := root.Foresee(); {
	case err == nil:
	case staysOnTerraform:
		r.Advice = append(r.Advice, "Terraform runs this directory, and tofu would fail in it: "+finding.Sentences(err))
	default:
		r.problem(err)
	}
}

// examineDefault names the default. One that cannot be read gets only advice here,
// because a root with a pin never uses it.
func (r *doctorReport) examineDefault(c *catalog.Catalog) {
	pin, err := c.Default()
	r.DefaultVersion, r.DefaultPlace = pin.Text, pin.Place
	if err != nil {
		r.Advice = append(r.Advice, "the default version cannot be read: "+finding.Sentences(err))
	}
}

// doctorRow wraps a value between words, within its own column. A width of 0 leaves it on one line.
func doctorRow(label, value string, width int) string {
	const labelWidth = 18
	if width > 0 {
		width = max(width-labelWidth, 1)
	}
	lines := finding.Wrap(finding.Printable(cmp.Or(value, "none")), width)
	return fmt.Sprintf("%-*s%s", labelWidth, label, strings.Join(lines, "\n"+strings.Repeat(" ", labelWidth)))
}

func (r doctorReport) print() {
	var installed []string
	for _, entry := range r.Cache.Releases {
		installed = append(installed, entry.Version)
	}
	if r.FirstIsTofuw {
		r.FirstTofu += " (tofuw)"
	}
	if r.TerraformIsTofuw {
		r.FirstTerraform += " (tofuw, which here runs " + cmp.Or(r.TerraformRuns, "nothing") + ")"
	}
	if r.DefaultPlace != "" {
		r.DefaultVersion += " (" + r.DefaultPlace + ")"
	}
	if r.HasToken {
		r.Source += " (with a token)"
	}
	if r.SourceAnswer != "" {
		r.Source += " (" + r.SourceAnswer + ")"
	}
	if r.Offline {
		r.Source += " (offline)"
	}
	width := console.Width(os.Stdout)
	row := func(label, value string) { fmt.Println(doctorRow(label, value, width)) }
	row("tofuw", r.Version+" for "+r.Platform+" ("+r.Path+")")
	row("tofu on PATH", r.FirstTofu)
	row("OpenTofu on PATH", r.RealTofu)
	row("terraform on PATH", r.FirstTerraform)
	row("Runs today", r.Today.String())
	row("Pin", r.Pin)
	row("Default version", r.DefaultVersion)
	row("TOFUW_REQUIRE", r.Require)
	row("Source", r.Source)
	row("Signing key", r.SigningKey)
	row("Preflight", r.Preflight)
	row("Disabled", strings.Join(r.Disabled, ", "))
	row("Cache", r.Cache.Dir+" ("+megabytes(r.Cache.Bytes)+")")
	row("Installed", strings.Join(installed, ", "))
	for _, advice := range r.Advice {
		row("Advice", advice)
	}
	for _, problem := range r.Problems {
		row("Problem", problem)
	}
}
