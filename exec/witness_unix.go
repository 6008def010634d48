//go:build unix

package exec

import (
	"encoding/binary"
	"io"
	"os"
	osexec "os/exec"
	"os/signal"
	"syscall"
	"time"
)

const (
	witnessName = "signal-witness"
	// probe asks the witness to catch up. Signals that are pending together arrive lowest first,
	// so once it reports this one, it has reported those that were sent before.
	probe = syscall.SIGVTALRM
	// grace is a short wait for a signal that another thread of the witness is still reporting.
	grace    = 25 * time.Millisecond
	patience = 2 * time.Second
)

// witness is an idle copy of this program in the same process group. Nobody knows its process ID,
// so a signal that it receives was sent to the whole group. It also kills the child if tofuw is killed.
// A nil witness has seen nothing.
type witness struct {
	process *osexec.Cmd
	orders  io.WriteCloser
	reports *os.File
	seen    map[syscall.Signal]bool
}

// canWitness is set by Prepare. A program that does not call Prepare, such as a test, must not be started
// as a witness: it would run its own main again, and start witnesses without end.
var canWitness bool

func startWitness() *witness {
	path, err := selfPath()
	if err != nil || !canWitness {
		return nil
	}
	reports, reporter, err := os.Pipe()
	if err != nil {
		return nil
	}
	w := &witness{
		process: &osexec.Cmd{Path: path, Args: []string{witnessName}, Env: []string{}, Stdout: reporter}, reports: reports,
	}
	w.seen = map[syscall.Signal]bool{}
	Isolate(w.process)
	w.orders, err = w.process.StdinPipe()
	if err == nil {
		err = w.process.Start()
	}
	_ = reporter.Close()
	if err != nil {
		_ = reports.Close()
		return nil
	}
	w.await(probe, patience) // The witness sends this report once it is listening.
	return w
}

// await reads reports until one is of the signal, and uses that one up.
func (w *witness) await(s syscall.Signal, limit time.Duration) bool {
	_ = w.reports.SetReadDeadline(time.Now().Add(limit))
	for !w.seen[s] {
		var report [1]byte
		if _, err := w.reports.Read(report[:]); err != nil {
			return false
		}
		w.seen[syscall.Signal(report[0])] = true
	}
	delete(w.seen, s)
	return true
}

// saw reports whether the signal that tofuw has just received went to the whole group.
func (w *witness) saw(s syscall.Signal) bool {
	if w == nil {
		return false
	}
	_ = w.process.Process.Signal(probe)
	w.await(probe, patience)
	return w.await(s, grace)
}

// watchOver names the process to kill if tofuw dies; 0 names none.
func (w *witness) watchOver(pid int) {
	if w != nil {
		_ = binary.Write(w.orders, binary.BigEndian, int32(pid))
	}
}

func (w *witness) dismiss() {
	if w != nil {
		_ = w.process.Process.Kill()
		_ = w.process.Wait()
		_ = w.reports.Close()
	}
}

// serveWitness does not return in a process that was started as a witness.
func serveWitness() {
	canWitness = true
	if os.Args[0] != witnessName {
		return
	}
	signals := make(chan os.Signal, 2*len(relayed))
	signal.Notify(signals, append(relayed, probe)...)
	signal.Ignore(syscall.SIGPIPE)
	signals <- probe
	go func() {
		for s := range signals {
			_, _ = os.Stdout.Write([]byte{byte(s.(syscall.Signal))})
		}
	}()
	var pid, next int32
	for binary.Read(os.Stdin, binary.BigEndian, &next) == nil {
		pid = next
	}
	if pid > 0 {
		_ = syscall.Kill(int(pid), syscall.SIGKILL)
	}
	os.Exit(0)
}
