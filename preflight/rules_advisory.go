package preflight

import (
	"slices"
	"strings"
	"sync"

	"tofuw/internal/cliconfig"
	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// advisoryRules finds what exposes a configuration to an advisory. support.tsv lists the advisories
// of each, and under "support" those that nothing in a configuration points to.
var advisoryRules = []*Rule{
	ociAdvisory,
	{ID: "advisory-git", on: "module.source", Effect: Advisory, What: "a hostile git module source can read local files",
		match: func(c *cursor) bool { return c.startsWith("git::", "git@", "github.com/", "bitbucket.org/") }},
	{ID: "advisory-ssh", on: connections, Effect: Advisory,
		What:    "a hostile SSH server can hang provisioners or send raw bytes to the terminal",
		examine: func(c *cursor) answer { return c.connectsBy("ssh", "local-exec") }},
	{ID: "advisory-bastion", on: inConnections("bastion_host"), Effect: Advisory,
		What: "provisioners do not check the bastion against bastion_host_key", match: isSet},
	{ID: "advisory-script-path", on: inConnections("script_path"), Effect: Advisory,
		What: "the remote shell runs any command that is put into script_path", match: needsScope},
	{ID: "advisory-validation", on: "variable.validation", Effect: Advisory,
		What:  "a failed validation prints a sensitive variable's value",
		match: func(c *cursor) bool { return c.expr == nil && syntax.Is(syntax.Argument(c.top(), "sensitive"), true) }},
	{ID: "advisory-base64gunzip", on: "call:base64gunzip", Effect: Advisory,
		What:  "base64gunzip prints a sensitive value that it cannot decode",
		match: func(c *cursor) bool { return slices.ContainsFunc(c.call.Args, syntax.NeedsScope) }},
	openBaoAdvisory,
	{ID: "advisory-tar", on: "module.source", Effect: Advisory, What: "a crafted tar module package can exhaust memory",
		match: func(c *cursor) bool { return c.isArchive("tar.gz", "tgz", "tar.xz", "txz", "tar.bz2", "tar.tbz2") }},
	{ID: "advisory-zip", on: "module.source", Effect: Advisory, What: "a crafted zip module package can stall init",
		match: func(c *cursor) bool { return c.isArchive("zip") }},
	supportRule,
}

var (
	ociAdvisory = &Rule{ID: "advisory-oci", on: "module.source", Effect: Advisory,
		What:  "OCI registry credentials can follow a redirect to another host",
		match: func(c *cursor) bool { return c.startsWith("oci://") }}
	openBaoAdvisory = &Rule{ID: "advisory-openbao", on: keyProvider + "[openbao]", Effect: Advisory, traits: rootOnly,
		What: "a crafted reply can crash or hang the OpenBao key provider"}
	supportRule = &Rule{ID: "support", Effect: Advisory,
		What: "the release is out of support, lacks security fixes or may, or has a bug that nearly every root meets"}
)

// inConnections spells the triggers for an argument of a connection block.
func inConnections(argument string) string {
	return "resource.connection." + argument + " resource.provisioner.connection." + argument
}

func isSet(c *cursor) bool { return c.expr != nil && !syntax.IsNull(c.expr) }

func (c *cursor) isArchive(formats ...string) bool {
	path, query, _ := strings.Cut(c.text(), "?")
	return !strings.HasPrefix(path, ".") && slices.ContainsFunc(formats, func(format string) bool {
		return strings.HasSuffix(path, "."+format) || strings.Contains(path, "."+format+"//") ||
			strings.Contains(query, "archive="+format)
	})
}

// environmentExposure finds what exposes a run from outside the module files.
func (a *Analysis) environmentExposure(v release.Version) []*use {
	var uses []*use
	if strings.Contains(a.getenv("TF_ENCRYPTION"), `"openbao"`) {
		uses = append(uses, &use{rule: openBaoAdvisory, place: finding.Place{File: "TF_ENCRYPTION"}})
	}
	if lacked, _ := unfixed(ociAdvisory, v); len(lacked) == 0 {
		return uses
	}
	for _, path := range cliconfig.Files(a.getenv) {
		text, _ := safefile.Read(path, 1<<20) // OpenTofu reports a file that it cannot read.
		for i, line := range strings.Split(string(text), "\n") {
			if strings.HasPrefix(strings.TrimSpace(line), "oci_mirror") {
				place := finding.WholeFile(path)
				place.Line, place.Private = i+1, true
				uses = append(uses, &use{rule: ociAdvisory, place: place})
			}
		}
	}
	return uses
}

// unfixed lists a rule's advisories that a release lacks the fix for, and the releases that have them all.
func unfixed(rule *Rule, v release.Version) (names []string, fixed release.Set) {
	fixed = release.All()
	for advisory := range rule.Table() {
		if set := advisory.Accepts.Set(); surelyLacks(v, set) {
			names = append(names, advisory.Name)
			fixed = fixed.And(set)
		}
	}
	return names, fixed
}

// surelyLacks reports whether a release is known to lack a fix. For a release that is newer than tofuw's data,
// a fix from a later minor version may have been backported.
func surelyLacks(v release.Version, fixed release.Set) bool {
	next, _ := fixed.Next(v)
	return !fixed.Contains(v) && (release.HasNotes(v) || next.MinorVersion() == v.MinorVersion())
}

// Advisories names every advisory whose fix the release is known to lack, whatever a configuration is exposed to.
// The result is shared, and must not be changed.
func Advisories(v release.Version) []string {
	if known, found := advisoriesOf.Load(v); found {
		return known.([]string)
	}
	var names []string
	for _, rule := range advisoryRules {
		lacked, _ := unfixed(rule, v)
		names = append(names, lacked...)
	}
	slices.Sort(names)
	names = slices.Clip(slices.Compact(names))
	advisoriesOf.Store(v, names)
	return names
}

// advisoriesOf has the answers so far, since every root of a repository asks about the same few releases.
var advisoriesOf sync.Map

// IsAboutSupport reports whether a rule is the note on support, or an advisory.
func IsAboutSupport(ruleID string) bool {
	return slices.ContainsFunc(advisoryRules, func(rule *Rule) bool { return rule.ID == ruleID })
}

// advisories gives one line for each exposure, and one about the release as a whole,
// with the bugs that nearly every root meets.
// The call may be nil.
func (a *Analysis) advisories(target Target, call *cmdline.Call) []finding.Finding {
	v := target.Release
	exposures := append(slices.DeleteFunc(slices.Clone(a.uses), func(u *use) bool {
		return u.rule.Effect != Advisory || !u.readers.Contains(v)
	}), a.environmentExposure(v)...)

	var findings []finding.Finding
	for _, rule := range advisoryRules {
		i := slices.IndexFunc(exposures, func(u *use) bool { return u.rule == rule && !u.ignored() })
		if i < 0 || a.disabled(rule) {
			continue
		}
		if names, fixed := unfixed(rule, v); len(names) > 0 {
			patch, _ := fixed.Next(v)
			findings = append(findings, finding.Finding{
				Rule: rule.ID, Severity: finding.Warning, Place: exposures[i].place, Release: v.String(), Brief: true,
				Accepts: fixed.String(),
				Title:   "On OpenTofu " + v.String() + ", " + rule.What + " (" + strings.Join(names, ", ") + ")",
				Fix:     "Fixed in " + patch.String() + ".",
			})
		}
	}
	if title, fix := supportNote(target, a.notedBugs(v, call)); title != "" && !a.disabled(supportRule) {
		findings = append(findings, finding.Finding{Rule: supportRule.ID, Release: v.String(), Subject: v.String(),
			Brief: true, Title: title, Fix: fix})
	}
	return findings
}

func supportNote(target Target, noted []bug) (title, fix string) {
	v := target.Release
	index := target.listed()
	standing := release.StandingOf(v, target.Today, index)

	var parts []string
	switch standing.Support {
	case release.Ended:
		parts = append(parts, "is out of support")
	case release.SupportUnknown:
		parts = append(parts, "belongs to a minor version whose support is unknown to this tofuw")
	case release.Supported:
	}
	if missing := len(Advisories(v)); missing > 0 {
		parts = append(parts, "lacks "+finding.Plural(missing, "security update"))
	} else if standing.FixesUnknown {
		parts = append(parts, "is not the newest patch")
	}
	if len(parts) == 0 && len(noted) > 0 {
		parts = append(parts, "is supported")
	}
	if len(parts) > 0 {
		fix = "Move to the newest release."
		if !standing.Advised.IsZero() {
			fix = "Move to " + standing.Advice() + "."
		}
	}
	if target.Platform.Is32Bit() && release.Spec("1.13").Contains(v) {
		parts = append(parts, "belongs to the last minor version that is built for "+target.Platform.String())
	}
	if standing.Support == release.Supported && release.Unmeasured.Contains(v) {
		parts = append(parts, "is newer than this tofuw's rules, so what it refuses is unknown")
	}
	if len(parts) == 0 {
		return "", ""
	}
	title = "OpenTofu " + v.String() + " " + strings.Join(parts, " and ")
	for _, b := range noted {
		title += ". Known bug: " + b.what
		if next, found := b.fixed().Next(v); found {
			title += " (fixed in " + next.String() + ")"
		}
	}
	if standing.FixesUnknown {
		title += ". Some of the fixes up to " + standing.NewestPatch.String() + " are unknown to this tofuw"
	}
	return title, fix
}
