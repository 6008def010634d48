package standin

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
)

// PATH is only the first defence, since a script may call a program by its path or set a PATH of its own.
// But however Terraform and OpenTofu are started, they add TF_CLI_ARGS_<command> to their arguments, and they fail on
// a flag that they do not know before they open the state. They also log each call, which tells of a failure that the
// script hides. The stand-ins take the flag and the log out again.

// BlockingFlag is that flag. The program's error shows its name.
const BlockingFlag = "-tofuw-rehearse-refuses-a-call-that-bypasses-its-PATH"

// blocked is every command that may write or lock state, in each of its spellings.
// Those that only read it are here too, since most backends create a workspace when it is first opened.
const blocked = "apply,destroy,refresh,import,taint,untaint,test,force-unlock,init,plan,query,console,graph,output,show," +
	"providers,providers schema,state push,state rm,state remove,state mv,state move,state replace-provider," +
	"state list,state ls,state show,state pull,state identities," +
	"workspace new,workspace delete,workspace select,env new,env delete,env select"

func isBlocked(command cmdline.Command) bool {
	return slices.Contains(strings.Split(blocked, ","), string(command))
}

// block puts the flag before the user's own, among which there may be an operand.
func block(env environ.Variables) environ.Variables {
	for command := range strings.SplitSeq(blocked, ",") {
		name := cmdline.GeneralVariable + "_" + strings.NewReplacer(" ", "_", "-", "_").Replace(command)
		value := BlockingFlag
		if own := env.Get(name); own != "" {
			value += " " + own
		}
		env = env.Set(name, value)
	}
	return env
}

const (
	logName = "tofuw-calls.log"
	// logLevel is INFO to the programs, in a spelling that tells it from the user's own.
	logLevel = "iNFo"
)

// Watch returns variables under which a program that is not started by a stand-in logs its call for Bypasses.
func (n Notes) Watch(env environ.Variables) (environ.Variables, error) {
	log := filepath.Join(string(n), logName)
	// This one leaves the user's own logging alone, but Terraform sets it for itself before 1.1.
	if env.Get("TF_TEMP_LOG_PATH") == "" {
		env = env.Set("TF_TEMP_LOG_PATH", log)
	}
	if env.Get("TF_LOG_PATH") == "" {
		env = env.Set("TF_LOG_PATH", log)
		if env.Get("TF_LOG") == "" {
			env = env.Set("TF_LOG", logLevel)
		}
	}
	file, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	return env, file.Close()
}

// unblock undoes block and Watch, and keeps what the script has added to their variables meanwhile.
func unblock(env environ.Variables) (kept environ.Variables) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case !strings.HasPrefix(name, "TF_"):
		case value == BlockingFlag, name == "TF_LOG" && value == logLevel, filepath.Base(value) == logName:
			continue
		default:
			pair = strings.NewReplacer(BlockingFlag+" ", "", BlockingFlag, "").Replace(pair)
		}
		kept = append(kept, pair)
	}
	return kept
}

// Bypasses returns each blocked command that a program has logged. It holds none of their arguments.
func (n Notes) Bypasses() (commands []cmdline.Command, err error) {
	log, err := os.Open(filepath.Join(string(n), logName))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if command := commandIn(line); isBlocked(command) && !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
		if errors.Is(err, io.EOF) {
			return commands, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// commandIn reads the line in which a program logs its arguments, as Go spells a list.
func commandIn(line string) cmdline.Command {
	var entry struct {
		Message string `json:"@message"`
	}
	if json.Unmarshal([]byte(line), &entry) == nil { // So it is under TF_LOG=JSON.
		line = entry.Message
	}
	_, list, _ := strings.Cut(line, "CLI args: []string{")
	var args []string
	for {
		quoted, err := strconv.QuotedPrefix(list)
		if err != nil {
			break
		}
		arg, _ := strconv.Unquote(quoted) // It has just been checked.
		args = append(args, arg)
		list = strings.TrimPrefix(list[len(quoted):], ", ")
	}
	if len(args) == 0 {
		return ""
	}
	return cmdline.Parse(args[1:], environ.Variables{}.Get).Spelled
}
