package preflight

import (
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// commandRules is about the command line. They never steer the choice of release.
var commandRules = []*Rule{
	unknownCommand, unknownFlag, removedFlag, lateFlag, viewFlagSpelling, planWithVariables, prefixedTarget, missingHostname,
	directoryArgument,
}

var (
	unknownCommand = &Rule{ID: "command", What: "the {} command", Stage: CommandLine, traits: tabled}
	unknownFlag    = &Rule{ID: "flag", What: "the flag in {}", Stage: CommandLine, traits: tabled,
		Fix: "Leave the flag out, or use a release that has it."}
	removedFlag = &Rule{ID: "flag-removed", What: "the flag in {}", Stage: CommandLine, traits: tabled,
		Fix: "Leave the flag out."}
	lateFlag = &Rule{ID: "flag-after-argument", What: "{} after the file name", Accepts: "1.13+", Stage: CommandLine,
		Fix: "Put the flag first."}

	viewFlagSpelling = &Rule{ID: "flag-view-spelling", What: "the spelling {}", Accepts: "1.13+", Stage: CommandLine,
		Fix: "Write -compact-warnings."}

	planWithVariables = &Rule{ID: "apply-saved-plan-with-variables", What: "{} when applying a saved plan",
		Accepts: "1.11+", Terraform: release.Always, Stage: CommandLine,
		Fix: "Leave it out: the plan holds the values."}
	prefixedTarget = &Rule{ID: "address-resource-prefix", What: "the resource. prefix in {}", Accepts: release.Never,
		Terraform: "1.9+", Stage: CommandLine, Fix: "Delete the prefix."}
	missingHostname = &Rule{ID: "login-hostname", What: "{} without a hostname", Accepts: release.Never,
		Terraform: release.Always, Stage: CommandLine, Fix: "Name the host, such as app.terraform.io."}

	directoryArgument = &Rule{ID: "directory-argument", What: "a directory as the argument of {}",
		Accepts: release.Never, Terraform: "0.12-0.14", Stage: CommandLine,
		Fix: "Put -chdir=DIR before the command. The state and variable files are then looked for in DIR."}
)

// isViewFlag reports whether releases before 1.13 may pick the flag out of the arguments wherever it stands.
func isViewFlag(name string) bool {
	return slices.Contains([]string{
		"no-color", "compact-warnings", "concise", "consolidate-warnings", "consolidate-errors", "deprecation",
	}, name)
}

// namesDirectory reports whether the call names its configuration as it did before -chdir.
func namesDirectory(call *cmdline.Call) bool {
	switch call.Command {
	case cmdline.Init, cmdline.Get, cmdline.Plan, cmdline.Apply, cmdline.Destroy, cmdline.Refresh, "graph", "console":
		return call.FileOperand() != "" && safefile.IsDir(call.FileOperand())
	}
	return false
}

// commandUses is kept apart from the configuration's uses, so that one analysis can serve many calls.
func (a *Analysis) commandUses(call *cmdline.Call, view *config.View) []*use {
	sc := scope{&Analysis{skip: a.skip}, view.Root(), a.indexedView(view)}
	raise := func(rule *Rule, subject, origin string) {
		sc.add(use{
			rule: rule, subject: subject, place: finding.Place{File: origin}, refusedAt: CommandLine, certain: true,
			fromFlag: true,
		})
	}
	command, _, _ := strings.Cut(string(call.Spelled), " ")
	for _, name := range slices.Compact([]string{command, string(call.Spelled)}) {
		raise(unknownCommand, name, cmdline.Typed)
	}
	if (call.Command == cmdline.Logout || call.Command == "login") && len(call.Operands) == 0 {
		raise(missingHostname, string(call.Command), cmdline.Typed)
	}
	if namesDirectory(call) {
		raise(directoryArgument, string(call.Command), cmdline.Typed)
	}
	plans := call.Command == cmdline.Plan || call.Applies()
	for _, flag := range call.Flags {
		if flag.Late {
			if call.PlanFile() != "" && !isViewFlag(flag.Name) {
				raise(lateFlag, "-"+flag.Name, flag.Origin)
			}
			continue
		}
		raise(unknownFlag, string(call.Command)+" -"+flag.Name, flag.Origin)
		raise(removedFlag, string(call.Command)+" -"+flag.Name, flag.Origin)
		switch flag.Name {
		case "compact-warnings":
			if plans && flag.Word != "-compact-warnings" {
				raise(viewFlagSpelling, flag.Word, flag.Origin)
			}
		case "var", "var-file":
			if call.Command == cmdline.Apply && call.PlanFile() != "" {
				raise(planWithVariables, "-"+flag.Name, flag.Origin)
			}
		case "target", "exclude", "replace":
			if plans && !strings.Contains(flag.Value, `"`) && isResourcePrefixed(strings.Split(flag.Value, ".")) {
				raise(prefixedTarget, "-"+flag.Name, flag.Origin)
			}
		}
	}
	return sc.uses
}
