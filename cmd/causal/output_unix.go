//go:build unix

package main

import (
	"io/fs"
	"os"
	"syscall"
)

// copyAccess gives file the owner, group and mode of old, as far as the user
// and the file system allow. Another group gains nothing that others lacked.
func copyAccess(file *os.File, old fs.FileInfo) {
	mode := old.Mode().Perm()
	if ids, ok := old.Sys().(*syscall.Stat_t); ok && file.Chown(int(ids.Uid), int(ids.Gid)) != nil && file.Chown(-1, int(ids.Gid)) != nil {
		mode &= 0o707 | mode<<3
	}
	_ = file.Chmod(mode)
}
