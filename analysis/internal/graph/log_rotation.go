package graph

import (
	"cmp"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/causal/causal/event"
)

const rotationDate = `(20\d\d-?[01]\d-?[0-3]\d(?:[-_T.]?\d\d(?:[-_:.]?\d\d){0,2}(?:\.\d{3})?)?|1\d{9})`

// rotatedNames have the groups stem, date, number and extension.
var rotatedNames = []*regexp.Regexp{
	regexp.MustCompile(`^(.*?[^/])[-_.]` + rotationDate + `(?:[-_.](\d{1,4}))?(\.[a-zA-Z]+)?$`),
	regexp.MustCompile(`^(.*[^/])()\.(\d{1,4})()$`),
}

// A part is a file that may be one of a rotated log.
type part struct {
	*logFile
	date string
	// number is -1 if the name has none.
	number int
	// own are the records that no older part has, and from and to their period.
	own      []*event.Log
	from, to int64
}

func (p *part) isLive() bool { return p.date == "" && p.number < 0 }

// partOf gives the name that a file had before it was rotated.
func partOf(f *logFile) (string, *part) {
	name, p := strings.TrimSuffix(strings.TrimSuffix(f.name, ".gz"), ".zst"), &part{logFile: f, number: -1}
	for _, pattern := range rotatedNames {
		if m := pattern.FindStringSubmatch(name); m != nil {
			if p.date = m[2]; m[3] != "" {
				p.number, _ = strconv.Atoi(m[3])
			}
			return m[1] + m[4], p
		}
	}
	return name, p
}

// olderName has dates rise, and numbers fall unless they count within a date.
func olderName(x, y *part) int {
	switch {
	case x.date != "" && y.date != "":
		return cmp.Or(strings.Compare(x.date, y.date), cmp.Compare(x.number, y.number), strings.Compare(x.name, y.name))
	case x.date != y.date:
		return strings.Compare(y.date, x.date)
	}
	return cmp.Or(cmp.Compare(y.number, x.number), strings.Compare(x.name, y.name))
}

// joinRotated returns the logs that the files make.
func (b *builder) joinRotated(files []*logFile, origins origins) (logs []*logFile) {
	type key struct {
		name     string
		standsIn bool
	}
	var keys []key
	families := map[key][]*part{}
	for _, f := range files {
		name, p := partOf(f)
		k := key{name, f.standsIn}
		if families[k] == nil {
			keys = append(keys, k)
		}
		families[k] = append(families[k], p)
	}
	for _, k := range keys {
		parts := families[k]
		if len(parts) == 1 || !arrange(k.name, parts, origins) {
			for _, p := range parts {
				logs = append(logs, p.logFile)
			}
			continue
		}
		whole := &logFile{name: k.name, standsIn: k.standsIn, changed: true}
		for _, p := range parts {
			p.whole, whole.records = whole, append(whole.records, p.own...)
			b.warnOfCopy(len(p.records)-len(p.own), p.logFile, whole)
		}
		logs = append(logs, whole)
	}
	return logs
}

var hasExtension = regexp.MustCompile(`\.(log|txt|out|err|json|jsonl|ndjson|csv)$`)

// arrange puts the parts in order, and reports whether they are one log. Files
// that were written at the same time are not, such as replicas' node.log.1 and node.log.2.
func arrange(name string, parts []*part, origins origins) bool {
	slices.SortFunc(parts, olderName)
	live := parts[len(parts)-1].isLive()
	if !live && parts[0].date == "" && !hasExtension.MatchString(path.Base(name)) {
		return false
	}
	// A file that was loaded before and after its rotation has each line in the same place.
	type placed struct {
		line
		record uint32
	}
	older, timed := map[placed]bool{}, true
	var periods []*part
	for i, p := range parts {
		p.own = p.records
		if from, to := period(p.records); slices.ContainsFunc(parts[:i], func(q *part) bool { return q.reaches(from, to) }) {
			clear(older)
			for _, q := range parts[:i] {
				for j := 0; j < len(q.own) && q.reaches(from, to); j++ {
					older[placed{origins.line(q.own[j]), q.own[j].Source.Record}] = true
				}
			}
			p.own = slices.DeleteFunc(slices.Clone(p.records), func(log *event.Log) bool {
				return log.Time != event.NoTime && older[placed{origins.line(log), log.Source.Record}]
			})
		}
		if p.from, p.to = period(p.own); p.from <= p.to {
			periods = append(periods, p)
		} else if len(p.own) > 0 {
			timed = false
		}
	}
	if !inTurns(periods) {
		return false
	}
	if timed { // some loggers count upwards
		slices.SortStableFunc(parts, func(x, y *part) int { return cmp.Or(cmp.Compare(x.to, y.to), cmp.Compare(x.from, y.from)) })
	}
	return timed || live || parts[0].date != ""
}

func (p *part) reaches(from, to int64) bool { return p.from <= to && from <= p.to }

// period has from after to if no record has a time.
func period(records []*event.Log) (from, to int64) {
	from, to = math.MaxInt64, event.NoTime
	for _, log := range records {
		if log.Time != event.NoTime {
			from, to = min(from, log.Time), max(to, log.Time)
		}
	}
	return from, to
}

// inTurns reports whether each part began when the one before it had ended. Threads
// may overlap a little, as they take the time before they take their turn to write.
func inTurns(parts []*part) bool {
	for _, p := range parts {
		// A database may hold several files that had this name in turn. The last one counts.
		for _, log := range p.own[1:] {
			if log.Source.Record == p.own[0].Source.Record {
				p.from = max(p.from, p.own[0].Time, log.Time)
			}
		}
	}
	slices.SortFunc(parts, func(x, y *part) int { return cmp.Or(cmp.Compare(x.from, y.from), cmp.Compare(x.to, y.to)) })
	for i := 1; i < len(parts); i++ {
		x, y := parts[i-1], parts[i]
		if elapsed(y.from, x.to) > min(int64(time.Second), elapsed(x.from, x.to)/10, elapsed(y.from, y.to)/10) {
			return false
		}
	}
	return true
}
