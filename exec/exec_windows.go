package exec

import (
	"os"
	osexec "os/exec"
	"os/signal"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Replace runs the command as a child, since a Windows process cannot become another.
func Replace(command Command) (Result, error) { return Supervise(command) }

func resultOf(state *os.ProcessState) Result { return Result{Code: state.ExitCode()} }

// Exit ends this process as the child ended.
func (r Result) Exit() { os.Exit(r.Code) }

// serveWitness does nothing: the console sends Ctrl-C to every process attached to it.
func serveWitness() {}

// surviveClosedStderr does nothing: a write to a broken pipe only fails.
func surviveClosedStderr() {}

// Isolate does nothing: a child is given only the handles that are named for it.
func Isolate(*osexec.Cmd) {}

// relay keeps console events from ending tofuw. The child receives them directly.
type relay struct{ signals chan os.Signal }

func newRelay(*osexec.Cmd) *relay {
	r := &relay{signals: make(chan os.Signal, 1)}
	signal.Notify(r.signals, os.Interrupt, syscall.SIGTERM)
	return r
}

// start puts the child in a job that Windows ends when tofuw's handle to it closes. The child's
// own children stay outside it. If no job can be made, the child runs without one.
func (*relay) start(child *os.Process) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		_ = child.WithHandle(func(handle uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	}
}

func (r *relay) stop() (interrupted bool) {
	signal.Stop(r.signals)
	return len(r.signals) > 0
}
