package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/causal/causal/ingest/internal/logtime"
)

// Options are those of package ingest, which describes them, after validation.
type Options struct {
	Format    string
	Pattern   string
	Delimiter string
	Execution int
	Fields    map[string]string
	Zone      *time.Location
	DateOrder string
	Path      string
	// Columns are all of ingest's Fields, and Fields only those that a log can have.
	Columns map[string]string
	// Line takes the place of a Pattern that is for a plain text log.
	Line *regexp.Regexp
}

// Package ingest exports these errors, and describes them.
var (
	ErrUnrecognized = errors.New("not a recognised trace or log format")
	ErrNoRecords    = errors.New("no spans or log records")
	ErrOtherSignals = fmt.Errorf("%w, only metrics or profiles", ErrNoRecords)
)

// settings are what all workers know of one file. They do not change once a
// chunk has been submitted.
type settings struct {
	File     string
	FilePath []byte
	Mapping  map[string]string
	Calendar logtime.Calendar
	// Sporadic are the keys that lose their usual meaning in this file.
	Sporadic []string
}

func newSettings(file string, options Options) *settings {
	return &settings{
		File: file, FilePath: []byte(filepath.ToSlash(cmp.Or(options.Path, file))),
		Mapping: options.Fields, Calendar: logtime.Calendar{Zone: options.Zone, Order: strings.ToLower(options.DateOrder)},
	}
}
