package memo

import "golang.org/x/sys/unix"

// stampOfDirectory does not follow a link, so that a remembered listing also answers IsDirectory.
func stampOfDirectory(path string) (stamp, error) {
	return stampOfType(path, unix.S_IFDIR, unix.AT_SYMLINK_NOFOLLOW)
}

// stampsDirectories leaves out network, FUSE and overlay file systems, where entries can change while the stamp does not.
func stampsDirectories(dir string) bool {
	var info unix.Statfs_t
	if unix.Statfs(dir, &info) != nil {
		return false
	}
	switch uint32(info.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC:
		return true
	}
	return false
}
