package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/spf13/cobra"
)

// addOutputFlag adds -o to a command that has its RunE.
func addOutputFlag(cmd *cobra.Command) {
	path, run := cmd.Flags().StringP("output", "o", "-", "write to this `FILE`; - is standard output"), cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *path == "-" {
			return run(cmd, args)
		}
		if isInput(*path, cmd, args) {
			return fmt.Errorf("%s: it is an input, so it cannot be the output", *path)
		}
		return writeFile(*path, func(w io.Writer) error {
			cmd.SetOut(w)
			return run(cmd, args)
		})
	}
}

// isInput reports whether path is a file that the command reads.
func isInput(path string, cmd *cobra.Command, inputs []string) bool {
	output, err := os.Stat(path)
	if err != nil || !output.Mode().IsRegular() {
		return false
	}
	db, _ := cmd.Flags().GetString("db")
	for _, name := range append([]string{db}, inputs...) {
		if input, err := os.Stat(name); err == nil && os.SameFile(input, output) {
			return true
		}
	}
	return false
}

// writeFile is how every command writes a file. The file is replaced only once
// write has succeeded and all is on the disk. A device, a pipe or an open
// descriptor is written as it stands.
func writeFile(path string, write func(io.Writer) error) error {
	target := followLinks(path)
	old, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = replaceFile(target, nil, write)
	case err != nil:
	case old.Mode().IsRegular() && !descriptorPath.MatchString(target):
		err = replaceFile(target, old, write)
	default:
		err = writeStream(path, old, write)
	}
	// The user knows neither the system call nor the temporary name.
	if failed, ok := errors.AsType[*fs.PathError](err); ok && (failed.Path == path || failed.Path == target || partPath.MatchString(failed.Path)) {
		return fmt.Errorf("%s: %w", path, failed.Err)
	}
	return err
}

var (
	descriptorPath = regexp.MustCompile(`^/(dev|proc/.+)/fd/\d+$`)
	partPath       = regexp.MustCompile(`\.causal-\w+\.part$`)
)

// followLinks gives the name that path leads to, whether or not a file has it.
// It stops at an open descriptor, such as the one behind /dev/stdout.
func followLinks(path string) string {
	const mostLinks = 255 // the system refuses a longer chain
	for range mostLinks {
		// Cleaning the path first would misread ".." after a link.
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(cmp.Or(folder, "."))
		if err != nil {
			break
		}
		path = filepath.Join(folder, name)
		next, err := os.Readlink(path)
		if err != nil || descriptorPath.MatchString(path) {
			break
		}
		if path = next; !filepath.IsAbs(next) {
			path = folder + string(filepath.Separator) + next
		}
	}
	return path
}

func writeStream(path string, info fs.FileInfo, write func(io.Writer) error) error {
	// Opened anew, these would not share their position with the shell.
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if own, err := stream.Stat(); err == nil && os.SameFile(own, info) {
			return write(stream)
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return cmp.Or(write(file), file.Close())
}

// replaceFile writes beside path, and renames. old is nil if there is no file yet.
func replaceFile(path string, old fs.FileInfo, write func(io.Writer) error) error {
	mode := fs.FileMode(0o666)
	if old != nil {
		// Renaming alone would also replace a file that is write-protected.
		probe, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_ = probe.Close()
		mode = old.Mode().Perm() & 0o700
	}
	folder, _ := filepath.Split(path)
	part, err := os.OpenFile(folder+".causal-"+rand.Text()[:8]+".part", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if old != nil {
		copyAccess(part, old)
	}
	if err = write(part); err == nil {
		err = part.Sync() // some file systems tell only now that they are full
	}
	if err = cmp.Or(err, part.Close()); err == nil {
		err = os.Rename(part.Name(), path)
	}
	if err != nil {
		_ = os.Remove(part.Name())
	}
	return err
}
