//go:build linux || darwin

package store

import "syscall"

// freeBytes returns the room on the file system of path, if it is known.
func freeBytes(path string) (free int64, known bool) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(path, &disk); err != nil || disk.Blocks == 0 {
		return 0, false
	}
	return int64(disk.Bavail * uint64(disk.Bsize)), true
}
