package load

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const stdinName = "-"

// The causes for which a part of a folder or archive is not opened.
const (
	skipHidden    = "a hidden folder"
	skipIrregular = "not a regular file"
)

// source is one file to read, or standard input.
type source struct {
	name string
	// folder is the input under which it was found, or empty if it was named itself.
	folder string
	// skip says why it is not to be opened.
	skip string
}

// listSources expands the folders, and lists each file once.
func listSources(options Options) ([]source, error) {
	var sources []source
	for _, input := range options.Inputs {
		if input == stdinName {
			sources = append(sources, source{name: stdinName})
			continue
		}
		info, err := os.Stat(input)
		switch {
		case err != nil:
			return nil, fileError(input, err)
		case isDatabase(input, options.DB):
			return nil, fmt.Errorf("%s: the database cannot also be an input", input)
		case !info.IsDir():
			sources = append(sources, source{name: cleanName(input)})
			continue
		}
		found, err := listFolder(input, options.DB)
		if err != nil {
			return nil, err
		}
		sources = append(sources, found...)
	}
	// A hidden folder or a link is not skipped if its folder is read by another name.
	kept := slices.DeleteFunc(slices.Clone(sources), func(s source) bool {
		return s.skip != "" && slices.ContainsFunc(options.Inputs, func(input string) bool { return reaches(input, s.name) })
	})
	if len(kept) == 0 {
		return sources, nil // for the error that there is nothing to read
	}
	return kept, nil
}

// reaches reports whether reading the folder input takes in the folder at path.
func reaches(input, path string) bool {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return false
	}
	path, err := filepath.EvalSymlinks(path)
	for ; err == nil && !sameFile(path, input); path = filepath.Dir(path) {
		if strings.HasPrefix(filepath.Base(path), ".") || path == filepath.Dir(path) {
			return false
		}
	}
	return err == nil
}

func listFolder(folder, db string) ([]source, error) {
	var found []source
	// With the separator, a link to a folder is walked too.
	root := cleanName(folder) + string(filepath.Separator)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fileError(path, err)
		}
		s := source{name: cleanName(path), folder: folder}
		if entry.IsDir() {
			if path == root || !strings.HasPrefix(entry.Name(), ".") {
				return nil
			}
			s.skip = skipHidden
			found = append(found, s)
			return fs.SkipDir
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			s.skip = skipIrregular
		}
		if !isDatabase(path, db) {
			found = append(found, s)
		}
		return nil
	})
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s: the folder holds no files to read", folder)
	}
	return found, err
}

// cleanName gives each file one spelling, unless that would name another file.
func cleanName(path string) string {
	clean := filepath.Clean(path)
	if clean == stdinName || slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") && !sameFile(path, clean) {
		return path
	}
	return clean
}

// wholePath is the same from any working folder. A link to the file itself is
// not followed, since its name is the one that the user knows.
func wholePath(name string) string {
	if name == stdinName {
		return "stdin"
	}
	// A file that is open has a folder; were that gone, its name must do.
	folder, base := filepath.Split(name)
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(name) {
		folder = here + string(filepath.Separator) + folder
	}
	if real, err := filepath.EvalSymlinks(folder); err == nil {
		return filepath.Join(real, base)
	}
	return name
}

// isDatabase reports whether path is the database or one of its journals.
// Closing such a file would drop the locks that SQLite holds on it.
func isDatabase(path, db string) bool {
	return db != "" && slices.ContainsFunc([]string{"", "-wal", "-shm", "-journal"}, func(ending string) bool {
		return sameFile(path, db+ending)
	})
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

// fileError gives the name and the cause, without the system call.
func fileError(name string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}
