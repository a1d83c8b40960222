package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/causal/causal/ingest/internal/applog"
	"github.com/causal/causal/ingest/internal/clocklog"
	"github.com/causal/causal/ingest/internal/logtime"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/spantable"
)

// Options say how to read an input. The zero value recognises it by content.
type Options struct {
	// Format is one of Formats, or empty to recognise it.
	Format string
	// Pattern is a regular expression with the named groups host, clock and
	// event. It applies to the logs in which it matches, and to any text in no
	// other format. With the group message and no clock, it instead gives the
	// fields of each line of a text in no other format.
	Pattern string
	// Delimiter is a regular expression that separates a text log's executions.
	Delimiter string
	// Execution picks one execution, from 1. Zero takes the first, and reports
	// a problem if there are others.
	Execution int

	// Fields maps any of FieldMeanings to the key or column that holds it in a
	// structured log or a table of spans. An empty key says that no field does.
	// That of a span's time may end in a unit, as in "took:ms".
	Fields map[string]string
	// Zone is that of a log's times that name none. With nil they are read as
	// UTC, and a problem says so.
	Zone *time.Location
	// DateOrder is one of DateOrders, or empty to read only the dates that
	// leave no doubt.
	DateOrder string
	// Path stands for the process of log records that name none. It must be the
	// same whenever this file is read, and differ from any other file's. The
	// default is the name given to Read.
	Path string
}

// FieldMeanings lists the keys of Options.Fields.
func FieldMeanings() []string {
	return slices.Compact(slices.Sorted(slices.Values(append(applog.FieldMeanings(), spantable.FieldMeanings()...))))
}

// logFields leaves out the meanings that only a span has.
func (o Options) logFields() map[string]string {
	fields := maps.Clone(o.Fields)
	maps.DeleteFunc(fields, func(meaning, _ string) bool { return !slices.Contains(applog.FieldMeanings(), meaning) })
	return fields
}

// DateOrders lists the values of Options.DateOrder.
func DateOrders() []string { return logtime.DateOrders() }

// Validate reports what is wrong with the options, whatever the input.
func (o Options) Validate() error {
	if o.Format != "" && !slices.Contains(Formats(), strings.ToLower(o.Format)) {
		return fmt.Errorf("unknown input format %q: use one of %s", o.Format, strings.Join(Formats(), ", "))
	}
	if o.Execution < 0 {
		return fmt.Errorf("there is no execution %d: they count from 1", o.Execution)
	}
	patternFormat := "shiviz"
	if applog.LinePattern(o.Pattern) != nil {
		patternFormat = "text"
	} else if strings.EqualFold(o.Format, "text") {
		return cmp.Or(clocklog.ValidateExpressions(o.Pattern, o.Delimiter), errors.New("the input format text needs a pattern with the group message, and no clock"))
	}
	if o.Pattern != "" && o.Format != "" && !strings.EqualFold(o.Format, patternFormat) {
		return fmt.Errorf("this pattern is for the input format %s, not %s", patternFormat, o.Format)
	}
	if o.DateOrder != "" && !slices.Contains(DateOrders(), strings.ToLower(o.DateOrder)) {
		return fmt.Errorf("unknown date order %q: use one of %s", o.DateOrder, strings.Join(DateOrders(), ", "))
	}
	if patternFormat == "text" {
		o.Pattern = ""
	}
	for _, meaning := range slices.Sorted(maps.Keys(o.Fields)) {
		if !slices.Contains(FieldMeanings(), meaning) {
			return fmt.Errorf("a field cannot be mapped to %q: use one of %s", meaning, strings.Join(FieldMeanings(), ", "))
		}
	}
	return cmp.Or(applog.ValidateFields(o.logFields()), clocklog.ValidateExpressions(o.Pattern, o.Delimiter))
}

// resolve gives the options as the readers take them.
func (o Options) resolve() pipeline.Options {
	line := applog.LinePattern(o.Pattern)
	if line != nil {
		o.Pattern = ""
	}
	return pipeline.Options{
		Format: o.Format, Pattern: o.Pattern, Delimiter: o.Delimiter, Execution: o.Execution,
		Fields: o.logFields(), Columns: o.Fields, Zone: o.Zone, DateOrder: o.DateOrder, Path: o.Path, Line: line,
	}
}
