package standin

import (
	"bufio"
	"cmp"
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
// The second is variables that make Terraform and OpenTofu fail before they open the state, however they are started.
// They also log each call, which tells of a failure that the script hides. The stand-ins take all of that out again.

// explanation is what the program's error shows.
const explanation = "tofuw-rehearse-refuses-a-call-that-bypasses-its-PATH"

// The programs read debugVariable before any command, and fail on blockingValue. It is meant for debugging providers,
// so scripts leave it alone, whereas they replace TF_CLI_ARGS_plan, or set it only if it is unset.
const (
	debugVariable = "TF_REATTACH_PROVIDERS"
	blockingValue = `{"tofuw":{"Addr":{"Network":"` + explanation + `"}}}`
)

// BlockingFlag goes in the TF_CLI_ARGS variable of each writer too, since only those variables are promised to stay
// in later releases. A program fails on a flag that it does not know.
const BlockingFlag = "-" + explanation

// writers is every command that is there to change state, in each of its spellings.
const writers = "apply,destroy,refresh,import,taint,untaint,test,force-unlock," +
	"state push,state rm,state remove,state mv,state move,state replace-provider," +
	"workspace new,workspace delete,env new,env delete"

func block(env environ.Variables) environ.Variables {
	for command := range strings.SplitSeq(writers, ",") {
		env = prepend(env, cmdline.Command(command).Variable(), BlockingFlag)
	}
	return prepend(env, debugVariable, blockingValue)
}

// prepend puts a word before the user's own, among which there may be an operand.
func prepend(env environ.Variables, name, word string) environ.Variables {
	if own := env.Get(name); own != "" {
		word += " " + own
	}
	return env.Set(name, word)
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
		case name == debugVariable && strings.Contains(value, explanation):
			_, own, _ := strings.Cut(value, " ") // A script that hands its variables on may have lost the quotes.
			if own == "" {
				continue
			}
			pair = name + "=" + own
		case value == BlockingFlag, name == "TF_LOG" && value == logLevel, filepath.Base(value) == logName:
			continue
		default:
			pair = strings.NewReplacer(BlockingFlag+" ", "", BlockingFlag, "").Replace(pair)
		}
		kept = append(kept, pair)
	}
	return kept
}

// Bypasses returns each command that a program has logged. It holds none of their arguments.
func (n Notes) Bypasses() (commands []cmdline.Command, err error) {
	log, err := os.Open(filepath.Join(string(n), logName))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if command := commandIn(line); command != "" && !slices.Contains(commands, command) {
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
	call := cmdline.Parse(args[1:], environ.Variables{}.Get)
	return cmp.Or(call.Spelled, call.Command)
}
