package rehearse

import (
	osexec "os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// janitor has Windows end the programs if tofuw is killed. The next run's sweep then removes the folder.
type janitor struct{}

func startJanitor(string) *janitor { return &janitor{} }

// run puts a program and its providers in a job, which ends when its handle closes. Where jobs are not to be had, it runs without.
func (*janitor) run(command *osexec.Cmd) error {
	if err := command.Start(); err != nil {
		return err
	}
	if job, err := windows.CreateJobObject(nil, nil); err == nil {
		defer windows.CloseHandle(job)
		limits := windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{
			BasicLimitInformation: windows.JOBOBJECT_BASIC_LIMIT_INFORMATION{LimitFlags: windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE},
		}
		_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
		_ = command.Process.WithHandle(func(handle uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	}
	return command.Wait()
}

func (*janitor) dismiss() {}
