package script

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/cmdline"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
	"tofuw/internal/privatedir"
	"tofuw/internal/project"
	"tofuw/internal/rehearse"
	"tofuw/internal/rehearse/report"
)

func TestAnAddedFlagWinsAndChangesNothingElse(t *testing.T) {
	words := []string{"-lock", "-lock=true", "-lock=false", "-var", "-out", "--", "a=b", "-input=false", ""}
	random, placed := rand.New(rand.NewPCG(1, 2)), 0
	some := func() (picked []string) {
		for range random.IntN(4) {
			picked = append(picked, words[random.IntN(len(words))])
		}
		return picked
	}
	for range 2000 {
		env := environ.Variables{"TF_CLI_ARGS_plan=" + cmdline.Quote(some()...)}
		call := cmdline.Parse(append([]string{"-chdir=a", "plan"}, some()...), env.Get)
		args, err := withFlag(&call, env, "lock", "false")
		if err != nil {
			continue
		}
		placed++
		got := cmdline.Parse(args, env.Get)
		if !got.Is("lock", false) || !slices.Equal(got.Flags[:len(call.Flags)], call.Flags) ||
			!slices.Equal(got.Operands, call.Operands) {
			t.Fatalf("%q under %q became %q", call.Args, env, args)
		}
	}
	if placed < 500 {
		t.Errorf("only %d calls had a place for the flag", placed)
	}
}

func TestLastWordsAreExchangedHoweverTheyArrive(t *testing.T) {
	printed, usual := lastWords(rehearse.Program{Product: "Terraform"}, "/a/plan")
	wrapped := strings.Replace(printed, "to: ", "to:\n", 1)
	random := rand.New(rand.NewPCG(3, 4))
	for output, want := range map[string]string{
		"Saved the\n" + printed:    "Saved the\n" + usual,
		"a\n" + wrapped + "Saved":  "a\n" + usual + "Saved",
		"Saved the plan to: /a/pl": "Saved the plan to: /a/pl",
	} {
		for range 50 {
			var got strings.Builder
			r := &rewording{to: &got, printed: printed, usual: usual}
			for piece := range slices.Chunk([]byte(output), 1+random.IntN(len(output))) {
				_, _ = r.Write(piece)
			}
			r.flush()
			if got.String() != want {
				t.Fatalf("got %q, want %q", got.String(), want)
			}
		}
	}
}

func TestAQuestionIsNotHeldBack(t *testing.T) {
	var got strings.Builder
	printed, _ := lastWords(rehearse.Program{}, "plan")
	_, _ = (&rewording{to: &got, printed: printed}).Write([]byte("Enter a value: "))
	if got.String() != "Enter a value: " {
		t.Errorf("got %q", got.String())
	}
}

func TestTheOldProgramIsWhatRunsTheRootToday(t *testing.T) {
	var (
		both     = programs{Terraform: "/bin/terraform", HasTofu: true}
		linked   = programs{Terraform: "/bin/terraform", HasTofu: true, HasLink: true}
		onlyOld  = programs{Terraform: "/bin/terraform"}
		moving   = project.Today{Program: project.Terraform, Evidence: project.ByLockFile, Pinned: true}
		moved    = project.Today{Program: project.OpenTofu, Evidence: project.ByLockFile, Pinned: true}
		onlyAPin = project.Today{Program: project.OpenTofu, Evidence: project.ByPin, Pinned: true}
	)
	for _, c := range []struct {
		found        programs
		name         string
		byTerragrunt bool
		today        project.Today
		isTerraforms bool
	}{
		{both, "terraform", false, moved, true},
		{linked, "terraform", false, moving, true},
		{linked, "terraform", false, onlyAPin, true},
		{linked, "terraform", false, moved, false},
		{both, "tofu", true, moving, true},
		{both, "tofu", false, moving, true},
		{both, "tofu", true, moved, false},
		{both, "tofu", true, project.Today{}, false},
		{linked, "tofu", true, project.Today{}, true},
		{linked, "tofu", true, moved, false},
		{onlyOld, "tofu", true, project.Today{}, true},
		{onlyOld, "tofu", false, project.Today{}, false},
		{programs{HasTofu: true}, "tofu", true, moving, false},
	} {
		if got := c.found.isTerraforms(c.name, c.byTerragrunt, c.today); got != c.isTerraforms {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAPlanFailsOnWhatTheNewProgramLacks(t *testing.T) {
	t.Parallel()
	program := rehearse.Program{Product: "OpenTofu", Version: "1.11.5", Path: testtools.Need(t, "tofu-1.11.5")}
	folder, err := privatedir.New()
	testtools.Must(t, err)
	defer func() { testtools.Must(t, folder.Remove()) }()
	used := func(dir, line string) usage {
		call := cmdline.Parse(strings.Fields(line), environ.Variables{}.Get)
		return usageOf(dir, &call)
	}
	check := func(want map[string]string, usages ...usage) {
		t.Helper()
		plans := []planNote{{NotInBase: "added"}, {SameProgram: "staying"}}
		for dir := range want {
			plans = append(plans, planNote{Row: &report.Row{Dir: dir, Verdict: report.Same}, Proposed: program})
		}
		testtools.Must(t, failLacking(t.Context(), folder, plans, usages))
		for _, plan := range plans[2:] {
			if row := plan.Row; row.Reason != want[row.Dir] || (row.Verdict == report.Fails) != (row.Reason != "") {
				t.Errorf("%s is %s (%s), want %q", row.Dir, row.Verdict, row.Reason, want[row.Dir])
			}
		}
	}
	check(map[string]string{
		"a": "OpenTofu 1.11.5 has no flag -get-plugins for init and no flag -verify-plugins for init",
		"b": "",
		"c": "OpenTofu 1.11.5 has no command state identities",
	},
		used("a", "init -verify-plugins=false -backend-config key=a --get-plugins"),
		used("b", "plan -no-color -var a=b -json -lock-timeout 1s -out saved"), used("c", "state identities -json"))
	check(map[string]string{"a": "OpenTofu 1.11.5 has no command modules"}, used(".", "modules"))
	check(map[string]string{"a": ""}, used("staying", "modules"))

	row := &report.Row{Dir: "a", Verdict: report.Unchecked}
	failedToday := []planNote{{Row: row, Proposed: program, OldFailed: true}}
	testtools.Must(t, failLacking(t.Context(), folder, failedToday, []usage{used("a", "plan -nonsense")}))
	if row.Verdict != report.Unchecked {
		t.Errorf("a plan that fails on the old program too is %s (%s)", row.Verdict, row.Reason)
	}
}
