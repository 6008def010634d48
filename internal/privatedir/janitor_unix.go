//go:build unix

package privatedir

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	osexec "os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"tofuw/exec"
)

// janitorScript reads the process groups that are running, one list to a line, until tofuw is gone.
// Linux also shows the processes that have left their group, by the variable that they inherited.
const janitorScript = `trap '' HUP INT TERM
while read -r line; do running=$line; done
for group in $running; do kill -s KILL -- "-$group"; done
for file in $(command -p grep -lF "` + folderVariable + `=$FOLDER" /proc/[0-9]*/environ </dev/null); do
  file=${file%/*}; kill -s KILL "${file##*/}"
done
command -p rm -rf "$FOLDER" && exit
command -p sleep 1
command -p find "$FOLDER" -type d -exec chmod u+rwx {} \;
command -p rm -rf "$FOLDER"`

// janitor is a shell that ends the programs and removes the folder, even if tofuw is killed. It has a session of its own,
// so a signal to tofuw's group misses it. Where there is no shell, the next run's sweep removes the folder.
type janitor struct {
	shell   *osexec.Cmd
	orders  io.WriteCloser
	mutex   sync.Mutex
	running map[string]bool
}

func startJanitor(folder string) *janitor {
	j := &janitor{shell: osexec.Command("/bin/sh", "-c", janitorScript), running: map[string]bool{}}
	j.shell.Dir = "/"
	j.shell.Env = []string{"FOLDER=" + folder}
	j.shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	exec.Isolate(j.shell)
	if orders, err := j.shell.StdinPipe(); err == nil && j.shell.Start() == nil {
		j.orders = orders
	}
	return j
}

// run gives a program a session of its own, so that its providers can be ended with it, and so that git or ssh fails
// where it would have asked on the terminal.
// Without a janitor, the program stays in the session that this process was given.
func (j *janitor) run(command *osexec.Cmd) error {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: j != nil}
	dieWithParent(command.SysProcAttr)
	if j == nil {
		command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
		return command.Run()
	}
	var deadline time.Time
	command.Cancel = func() error {
		deadline = time.Now().Add(patience)
		return syscall.Kill(-command.Process.Pid, syscall.SIGINT) // As the terminal does.
	}
	if err := command.Start(); err != nil {
		return err
	}
	group := command.Process.Pid
	j.note(group, true)
	defer j.note(group, false)
	err := command.Wait()
	// An interrupted shell ends before the programs that it started.
	for time.Now().Before(deadline) && syscall.Kill(-group, 0) == nil {
		time.Sleep(lockPoll)
	}
	_ = syscall.Kill(-group, syscall.SIGKILL) // Usually nothing is left of it.
	return err
}

func (j *janitor) note(group int, running bool) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if running {
		j.running[strconv.Itoa(group)] = true
	} else {
		delete(j.running, strconv.Itoa(group))
	}
	if j.orders != nil {
		fmt.Fprintln(j.orders, strings.Join(slices.Collect(maps.Keys(j.running)), " "))
	}
}

func (j *janitor) dismiss() {
	if j.orders != nil {
		_ = j.orders.Close()
		_ = j.shell.Wait()
	}
}

// Shell prepares a line for the system's shell, and for Folder.Run.
func Shell(ctx context.Context, line string) *osexec.Cmd {
	return osexec.CommandContext(ctx, "/bin/sh", "-c", line)
}
