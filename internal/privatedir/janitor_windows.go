package privatedir

import (
	"cmp"
	"context"
	"os"
	osexec "os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// janitor has Windows end the programs if tofuw is killed. The next run's sweep then removes the folder.
type janitor struct{}

func startJanitor(string) *janitor { return &janitor{} }

// run puts a program and all that it starts in a job, which ends when its handle closes.
// Where jobs are not available, it runs without.
func (*janitor) run(command *osexec.Cmd) error {
	command.SysProcAttr = cmp.Or(command.SysProcAttr, &syscall.SysProcAttr{})
	command.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED // Or a shell could start its program before it is in the job.
	if err := command.Start(); err != nil {
		return err
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err == nil {
		defer windows.CloseHandle(job)
		limits := windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{
			BasicLimitInformation: windows.JOBOBJECT_BASIC_LIMIT_INFORMATION{
				LimitFlags: windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
			},
		}
		_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
			uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	}
	_ = command.Process.WithHandle(func(handle uintptr) {
		_ = windows.AssignProcessToJobObject(job, windows.Handle(handle))
		_, _, _ = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(handle)
	})
	return command.Wait()
}

func (*janitor) dismiss() {}

// Shell prepares a line for the system's shell, and for Folder.Run.
// cmd.exe takes the line as it is, not as a quoted argument.
func Shell(ctx context.Context, line string) *osexec.Cmd {
	command := osexec.CommandContext(ctx, cmp.Or(os.Getenv("COMSPEC"), "cmd.exe"))
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	return command
}
