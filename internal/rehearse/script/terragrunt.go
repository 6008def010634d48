package script

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/exec"
	"tofuw/internal/environ"
	"tofuw/internal/onpath"
	"tofuw/internal/rehearse"
	"tofuw/internal/rehearse/standin"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// The variables that name Terragrunt's program, in recent releases and in old ones. Both win over terraform_binary.
const programVariable, oldProgramVariable = "TG_TF_PATH", "TERRAGRUNT_TFPATH"

func withProgram(env environ.Variables, name string) environ.Variables {
	return env.Set(programVariable, name).Set(oldProgramVariable, name)
}

// namedProgram is the program that the variables give Terragrunt. Of two, it is one that would go round the stand-ins.
func namedProgram(env environ.Variables) string {
	given, old := env.Get(programVariable), env.Get(oldProgramVariable)
	if given == "" || goesRound(old, env) && !goesRound(given, env) {
		return old
	}
	return given
}

// redirectNamed has Terragrunt call a stand-in, if a variable names a program by its path or by another name. That program becomes the old one.
func redirectNamed(m *rehearse.Move, env environ.Variables) (_ environ.Variables, redirected bool) {
	given := namedProgram(env)
	if !goesRound(given, env) {
		return env, false
	}
	if given != filepath.Base(given) {
		given, _ = filepath.Abs(given)
	}
	if m.Base == "" {
		m.From = cmp.Or(m.From, standin.LookPath(given, env), given)
	}
	return withProgram(env, standin.Terraform), true
}

// redirectTerragrunt does that before the commands start, and also keeps a terraform_binary from going round the stand-ins.
func redirectTerragrunt(m *rehearse.Move, env environ.Variables) (environ.Variables, error) {
	env, redirected := redirectNamed(m, env)
	if redirected || standin.LookPath(standin.Terragrunt, env) == "" {
		return env, nil
	}
	given, place := namedProgram(env), binarySetting(m.Dir, env)
	switch {
	case place == "":
		return env, nil
	case given == "" && m.From == "":
		return nil, fmt.Errorf("terraform_binary (%s) would have Terragrunt go round the stand-ins, which keep it from writing state\n"+
			"Name that program with -from, or in %s", place, programVariable)
	}
	return withProgram(env, cmp.Or(given, standin.Terraform)), nil
}

// startTerragrunt is the stand-in for Terragrunt. Only there does a program show that the command itself names, in a variable or a flag.
// The real one gets stand-ins of its own, with none for itself, so that a version manager's shim cannot lead back here.
func startTerragrunt(p standin.Process, told orders, args []string) (exec.Result, error) {
	env := p.Env
	path := standin.LookPath(standin.Terragrunt, env)
	if path == "" {
		return exec.Result{}, errors.New("terragrunt is not on PATH")
	}
	args, flagged := cutProgramFlag(args)
	if flagged != "" {
		env = withProgram(env, flagged)
	}
	env, _ = redirectNamed(&told.Terms.Options.Move, env)
	standIns, err := standin.Make(p.Set, told, standin.Terraform, standin.Tofu)
	if err != nil {
		return exec.Result{}, err
	}
	return exec.Replace(exec.Command{Path: path, Args: args, Env: standIns.Enclose(env)})
}

// cutProgramFlag takes the flag that names Terragrunt's program out of its arguments.
func cutProgramFlag(args []string) (rest []string, program string) {
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return append(rest, args[i:]...), program
		}
		name, value, joined := strings.Cut(args[i], "=")
		switch isIt := slices.Contains([]string{"--tf-path", "-tf-path", "--terragrunt-tfpath", "-terragrunt-tfpath"}, name); {
		case isIt && joined:
			program = value
		case isIt && i+1 < len(args):
			i++
			program = args[i]
		default:
			rest = append(rest, args[i])
		}
	}
	return rest, program
}

// goesRound reports whether running a program by this name or path would miss the stand-ins.
func goesRound(name string, env environ.Variables) bool {
	return name != "" && name != standin.Terraform && name != standin.Tofu && !onpath.IsSelf(cmp.Or(standin.LookPath(name, env), name))
}

// binarySetting returns the place of a terraform_binary that goes round the stand-ins, in a file above or below dir.
func binarySetting(dir string, env environ.Variables) (place string) {
	var files []string
	for above := dir; above != filepath.Dir(above); {
		above = filepath.Dir(above)
		entries, _ := os.ReadDir(above)
		for _, entry := range entries {
			files = append(files, filepath.Join(above, entry.Name()))
		}
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path != dir && entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		files = append(files, path)
		return nil
	})
	for _, path := range files {
		if filepath.Ext(path) != ".hcl" {
			continue
		}
		const name = "terraform_binary"
		text, _ := safefile.Read(path, syntax.MaxSize) // Terragrunt could not read it either.
		if !bytes.Contains(text, []byte(name)) {
			continue
		}
		file := syntax.Parse(text, syntax.Native)
		if setting := file.Body.Attributes[name]; setting != nil {
			// Of an expression, all that shows is whether it spells a path.
			if value, plain := syntax.Text(setting.Expr); plain && goesRound(value, env) || !plain && bytes.ContainsRune(setting.Range().SliceBytes(text), '/') {
				shown, _ := filepath.Rel(dir, path)
				return fmt.Sprintf("%s:%d", shown, file.Span(setting.NameRange).Line)
			}
		}
	}
	return ""
}
