package memo

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"

	"tofuw/internal/safefile"
)

// basicInfo is Windows's FILE_BASIC_INFO.
type basicInfo struct {
	_, _, _    windows.Filetime // Created, read and written.
	changeTime windows.Filetime
	_          uint64 // Attributes. The type also gives the structure the alignment that Windows asks for.
}

// stampOf asks an open handle, since os.Stat gives neither the change time nor the file's id.
// A file system that keeps no change time, such as FAT, gives zero, and its files are compared by hash.
func stampOf(path string) (stamp, error) {
	file, err := safefile.Open(path)
	if err != nil {
		return stamp{}, err
	}
	defer file.Close()
	handle := windows.Handle(file.Fd())
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &info); err != nil {
		return stamp{}, &os.PathError{Op: "read", Path: path, Err: err}
	}
	now := stamp{
		size:     int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		modified: info.LastWriteTime.Nanoseconds(),
		inode:    uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
	}
	var basic basicInfo
	err = windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo,
		(*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	if err == nil && basic.changeTime != (windows.Filetime{}) {
		now.changed = basic.changeTime.Nanoseconds()
	}
	return now, nil
}
