package store

import (
	"errors"
	"io/fs"
	"os"
	"sync"
)

// ownerOnly is the mode of a new database. SQLite gives the -wal, -shm and
// journal files the mode of their database.
const ownerOnly = 0o600

// creating keeps this process from using a file that create still has open:
// closing any descriptor of a file drops all the process's locks on it.
var creating sync.Mutex

// create makes sure of a file at path. One without content is for its owner alone.
func create(path string) error {
	creating.Lock()
	defer creating.Unlock()
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		var file *os.File
		if file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, ownerOnly); err == nil {
			err = file.Close()
		}
	case err == nil && info.Mode().IsRegular() && info.Size() == 0:
		err = os.Chmod(path, ownerOnly)
	}
	return errors.Unwrap(err) // the caller names the file
}
