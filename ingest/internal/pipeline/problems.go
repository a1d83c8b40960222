package pipeline

import (
	"github.com/causal/causal/event"
	"github.com/causal/causal/event/secret"
	"github.com/causal/causal/ingest/internal/logtime"
	"github.com/causal/causal/ingest/internal/scan"
)

// The codes of the problems that readers report.
const (
	CodeDamaged    = "damaged-record"
	CodeUnmatched  = "unmatched-text"
	CodeSignal     = "other-signal"
	CodePartial    = "partial-trace"
	CodePartialLog = "partial-log"
	CodeRelative   = "relative-time"
	CodeExecutions = "other-executions"
	CodeTime       = "unreadable-time"
	codeZone       = "time-without-zone"
	codeDate       = "ambiguous-date"
	CodeAdjusted   = "adjusted-time"
	CodeID         = "unreadable-id"
	CodeMessage    = "broken-message"
	CodeAttributes = "no-attributes"
	codeField      = "missing-field"
)

// listedProblems is how many of one code are listed for one file. The rest are
// only counted.
const listedProblems = 100

func newProblem(code string, source event.Source, message string) event.Problem {
	return event.Problem{Code: code, Message: message, Source: source, Count: 1, Skipped: code == CodeDamaged}
}

// A problemCap lets through the first listedProblems of each code whose every
// place matters, and sums all others into one for each code.
type problemCap struct {
	listed   map[string]int
	overflow []event.Problem
}

func (c *problemCap) admit(problem event.Problem) bool {
	if c.listed == nil {
		c.listed = map[string]int{}
	}
	listable := problem.Code == CodeDamaged || problem.Code == CodeUnmatched
	if listable && c.listed[problem.Code] < listedProblems {
		c.listed[problem.Code]++
		return true
	}
	for i := range c.overflow {
		if c.overflow[i].Code == problem.Code {
			c.overflow[i].Count += problem.Count
			return false
		}
	}
	if listable {
		problem.Message += " (later ones are counted here, not listed)"
	}
	c.overflow = append(c.overflow, problem)
	return false
}

// PassOver counts a line of text, such as a banner or a stack trace, that is no
// record. Lines with no record between them make one problem.
func (w *Worker) PassOver(number int, line []byte) {
	if line = scan.TrimLine(line); len(line) == 0 {
		return
	}
	if last := len(w.Problems) - 1; last >= 0 && w.Problems[last].Code == CodeUnmatched && w.passedAt == w.numbered {
		w.Problems[last].Count++
		return
	}
	w.passedAt = w.numbered
	w.Report(CodeUnmatched, event.Source{File: w.File, Line: uint32(number)}, "text that is part of no record: "+scan.Quote(secret.Beginning(line)))
}

// ReportDoubt names the cause and the flag that settles it.
func (w *Worker) ReportDoubt(doubt logtime.Doubt, text []byte, source event.Source) {
	code, message := CodeTime, ""
	switch doubt {
	case logtime.Sure:
		return
	case logtime.NoZone:
		code, message = codeZone, "has no time zone and was read as UTC; --time-zone names another"
	case logtime.RepeatedHour:
		code, message = codeZone, "falls where the zone's clocks changed, and may be an hour off; --time-zone also takes an offset such as +01:00"
	case logtime.AmbiguousDate:
		code, message = codeDate, "does not show which number is the day, so its record has none; give --date-order dmy, mdy or ymd"
	case logtime.Rounded:
		message = "has lost its seconds, perhaps in a spreadsheet, so its record has none"
	case logtime.CountsDays:
		message = "seems to be a spreadsheet's count of days, so its record has none; format the column as a date and time"
	case logtime.Relative:
		code, message = CodeRelative, "seems to count from some start and not from 1970, so its record has none and keeps its place in the file"
	case logtime.Unreadable:
		message = "is not a date with a time of day or an epoch time, so its record has none"
	}
	w.Report(code, source, "the time "+scan.Quote(text)+" "+message)
}
