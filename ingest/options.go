package ingest

import (
	"cmp"
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// readOptions are those of package ingest, which describes them, after validation.
type readOptions struct {
	Format    string
	Pattern   string
	Delimiter string
	Execution int
	Fields    map[string]string
	Zone      *time.Location
	DateOrder string
	Path      string
	// line takes the place of a Pattern that is for a plain text log.
	line *regexp.Regexp
}

// Package ingest exports these errors, and describes them.
var (
	errUnrecognized = errors.New("not a recognised trace or log format")
	errNoRecords    = errors.New("no spans or log records")
)

// settings are what all workers know of one file. They do not change once a
// chunk has been submitted.
type settings struct {
	file     string
	filePath []byte
	mapping  map[string]string
	calendar calendar
	// sporadic are the keys that lose their usual meaning in this file.
	sporadic []string
}

func newSettings(file string, options readOptions) *settings {
	return &settings{
		file: file, filePath: []byte(filepath.ToSlash(cmp.Or(options.Path, file))),
		mapping: options.Fields, calendar: calendar{options.Zone, strings.ToLower(options.DateOrder)},
	}
}
