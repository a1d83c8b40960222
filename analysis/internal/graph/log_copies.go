package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/causal/causal/event"
)

// proofOfCopy is how many digits of times two logs must share to be one. Replicas
// may well write the same lines, but not again and again at the same instants.
const proofOfCopy = 6

// A timedLog has a log's records by time. One without a time stays after the
// one before it, and those before the first time are left out.
type timedLog struct {
	*logFile
	byTime []timedRecord
}

type timedRecord struct {
	*event.Log
	at int64
}

func byTime(f *logFile) *timedLog {
	t, at := &timedLog{logFile: f, byTime: make([]timedRecord, 0, len(f.records))}, event.NoTime
	for _, log := range f.records {
		if log.Time != event.NoTime {
			at = log.Time
		}
		if at != event.NoTime {
			t.byTime = append(t.byTime, timedRecord{log, at})
		}
	}
	slices.SortStableFunc(t.byTime, func(x, y timedRecord) int { return cmp.Compare(x.at, y.at) })
	return t
}

// dropCopies joins the logs that have the same records for as long as both last.
// Only those whose file stands for their process need it: event.Merge knows the others.
func (b *builder) dropCopies(files []*logFile, origins origins) {
	if files = slices.DeleteFunc(files, func(f *logFile) bool { return !f.standsIn }); len(files) < 2 {
		return
	}
	var logs []*timedLog
	for _, f := range files {
		if t := byTime(f); len(t.byTime) > 0 {
			logs = append(logs, t)
		}
	}
	slices.SortFunc(logs, func(x, y *timedLog) int {
		return cmp.Or(cmp.Compare(x.byTime[0].at, y.byTime[0].at), cmp.Compare(len(y.records), len(x.records)), strings.Compare(x.name, y.name))
	})
	// places has, for the time of each log's first record, where earlier logs have that time.
	type place struct {
		*timedLog
		index int
	}
	const mostPlaces = 64 // keeps the search linear where thousands of logs begin alike
	places := map[int64][]place{}
	for _, t := range logs {
		places[t.byTime[0].at] = nil
	}
	for _, t := range logs {
		var alike *timedLog
		for _, p := range places[t.byTime[0].at] {
			shared, digits := sharedRun(p.byTime[p.index:], t.byTime, origins)
			if digits >= proofOfCopy {
				b.absorb(p.root(), t, shared, origins)
				alike = nil
				break
			} else if shared == len(t.byTime) && shared == len(p.byTime) {
				alike = p.timedLog
			}
		}
		if alike != nil {
			b.Warnings.Add("alike-logs", 1, func() string {
				return fmt.Sprintf("logs have the same lines as another, but too few times to tell a copy from a replica, and count as "+
					"processes of their own (first: %s and %s); leave out any copy", t.records[0].Source.File, alike.records[0].Source.File)
			})
		}
		for i, record := range t.byTime {
			if known, wanted := places[record.at]; wanted && len(known) < mostPlaces {
				places[record.at] = append(known, place{t, i})
			}
		}
	}
}

// sharedRun gives the length of the shorter list if the other begins with it, and
// the digits that their times share: one for each time, or those of its fraction.
func sharedRun(x, y []timedRecord, origins origins) (shared, digits int) {
	shared = min(len(x), len(y))
	for i := range shared {
		if origins.line(x[i].Log) != origins.line(y[i].Log) {
			return 0, 0
		}
		if i == 0 || x[i].at != x[i-1].at {
			fraction := 9
			for at := x[i].at; fraction > 1 && at%10 == 0; at /= 10 {
				fraction--
			}
			digits += fraction
		}
	}
	return shared, digits
}

// absorb gives a log the records that only its copy has.
func (b *builder) absorb(whole *logFile, twin *timedLog, shared int, origins origins) {
	repeated := map[*event.Log]bool{}
	for _, record := range twin.byTime[:shared] {
		repeated[record.Log] = true
	}
	for i, log := range twin.records[:len(twin.records)-len(twin.byTime)] {
		if i < len(whole.records) && origins.line(log) == origins.line(whole.records[i]) {
			repeated[log] = true
		}
	}
	b.warnOfCopy(len(repeated), twin.logFile, whole)
	for _, log := range twin.records {
		if !repeated[log] {
			whole.records = append(whole.records, log)
		}
	}
	twin.whole, whole.changed = whole, true
}

func (b *builder) warnOfCopy(records int, twin, whole *logFile) {
	if records > 0 {
		b.Warnings.Add("copied-log", records, func() string {
			return fmt.Sprintf("log records are copies of those in another file, and count once (first: %s, of %s)",
				twin.records[0].Source.File, whole.records[0].Source.File)
		})
	}
}
