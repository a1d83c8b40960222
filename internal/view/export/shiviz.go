package export

import (
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/internal/view/text"
)

// ErrNothingShown means that a filter left nothing to write.
var ErrNothingShown = errors.New("the filters match no event, so there is nothing to export")

// shiVizHeader is GoVector's pattern, and an empty line for no delimiter.
const shiVizHeader = `(?<host>\S*) (?<clock>{.*})\n(?<event>.*)` + "\n\n"

// ShiViz writes the events that filter shows as a log that ShiViz opens
// without settings. Each host's counters run 1, 2, … as it demands.
func ShiViz(w io.Writer, run *analysis.Run, filter analysis.Filter) error {
	var (
		hosts    = hostNames{map[string]string{}, map[string]bool{}}
		lines    = []byte(shiVizHeader)
		writeErr error
	)
	err := run.EachClock(filter, func(e analysis.Event, clock analysis.Frontier) {
		if writeErr != nil {
			return
		}
		lines = append(lines, hosts.of(e.Process)...)
		separator := " {"
		for _, process := range slices.Sorted(maps.Keys(clock)) {
			lines = append(append(append(append(lines, separator...), '"'), hosts.of(process)...), `":`...)
			lines, separator = strconv.AppendInt(lines, int64(clock[process]), 10), ", "
		}
		lines = append(append(append(lines, "}\n"...), shiVizMessage(e)...), '\n')
		_, writeErr = w.Write(lines)
		lines = lines[:0]
	})
	if err == nil && len(lines) > 0 {
		return ErrNothingShown
	}
	return errors.Join(err, writeErr)
}

// stampLike matches a message that could be taken for the line above one.
var stampLike = regexp.MustCompile(`^\s*(\d+\s+)?\S*\s+\{.*\}\s*$`)

// shiVizMessage is one line, with the time and trace to search for.
func shiVizMessage(e analysis.Event) string {
	message := text.Text(text.What(e))
	if e.TraceID != "" {
		message += " trace=" + text.Text(e.TraceID)
	}
	if e.Time != analysis.NoTime {
		message += " time=" + e.Time.String()
	}
	if stampLike.MatchString(message) {
		message += " ."
	}
	return message
}

// hostNames gives each process a distinct name that needs no quoting.
type hostNames struct {
	names map[string]string
	taken map[string]bool
}

func (h hostNames) of(process string) string {
	name, known := h.names[process]
	if known {
		return name
	}
	plain := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || !unicode.IsPrint(r) || strings.ContainsRune(`"\{}`, r) {
			return '_'
		}
		return r
	}, process)
	name = plain
	for n := 2; h.taken[name]; n++ {
		name = plain + "~" + strconv.Itoa(n)
	}
	h.names[process], h.taken[name] = name, true
	return name
}
