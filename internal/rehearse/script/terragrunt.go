package script

import (
	"cmp"
	"path/filepath"

	"tofuw/exec"
	"tofuw/internal/environ"
	"tofuw/internal/onpath"
	"tofuw/internal/rehearse"
	"tofuw/internal/rehearse/standin"
	"tofuw/internal/terragrunt"
)

// The variables that name Terragrunt's program, in recent releases and in old ones. Both win over terraform_binary.
const programVariable, oldProgramVariable = "TG_TF_PATH", "TERRAGRUNT_TFPATH"

func withProgram(env environ.Variables, name string) environ.Variables {
	return env.Set(programVariable, name).Set(oldProgramVariable, name)
}

// namedProgram is the program that the variables give Terragrunt. If they disagree, one that bypasses the stand-ins wins.
func namedProgram(env environ.Variables) string {
	given, old := env.Get(programVariable), env.Get(oldProgramVariable)
	if given == "" || bypassesStandIns(old, env) && !bypassesStandIns(given, env) {
		return old
	}
	return given
}

// redirectNamed has Terragrunt call a stand-in, if a variable names a program by its path or by another name.
// That program becomes the old one.
func redirectNamed(m *rehearse.Move, env environ.Variables) environ.Variables {
	given := namedProgram(env)
	if !bypassesStandIns(given, env) {
		return env
	}
	if given != filepath.Base(given) {
		given, _ = filepath.Abs(given)
	}
	if m.Base == "" {
		m.From = cmp.Or(m.From, standin.LookPath(given, env), given)
	}
	return withProgram(env, standin.Terraform)
}

// redirectTerragrunt does that before the commands start. Where the old program is known, the variables also
// take the place of any terraform_binary, which might go round the stand-ins.
func redirectTerragrunt(m *rehearse.Move, env environ.Variables) environ.Variables {
	env = redirectNamed(m, env)
	if given := namedProgram(env); given != "" || m.From != "" {
		return withProgram(env, cmp.Or(given, standin.Terraform))
	}
	return env
}

// startTerragrunt is the stand-in for Terragrunt. Only here can tofuw see a program that the user's command names
// in a variable or a flag. The real Terragrunt gets new stand-ins, with none for itself, so that a version manager's
// shim cannot lead back here.
func startTerragrunt(p standin.Process, told orders, args []string) (exec.Result, error) {
	env := p.Env
	args, flagged := terragrunt.CutProgramFlag(args)
	if flagged != "" {
		env = withProgram(env, flagged)
	}
	env = redirectNamed(&told.RunSettings.Options.Move, env)
	told.BelowTerragrunt = true
	standIns, err := standin.Make(p.Set, told, standin.Terraform, standin.Tofu)
	if err != nil {
		return exec.Result{}, err
	}
	env, err = p.Set.Notes.Watch(standIns.Enclose(env))
	if err != nil {
		return exec.Result{}, err
	}
	return exec.Replace(exec.Command{Path: told.Programs.Terragrunt, Args: args, Env: env})
}

// bypassesStandIns reports whether running a program by this name or path would miss the stand-ins.
func bypassesStandIns(name string, env environ.Variables) bool {
	return name != "" && name != standin.Terraform && name != standin.Tofu &&
		!onpath.IsSelf(cmp.Or(standin.LookPath(name, env), name))
}
