package applog

import (
	"bufio"
	"bytes"
	"strings"
	"time"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/jsonread"
	"github.com/causal/causal/ingest/internal/logtime"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// An entry is a line as a log store keeps it.
type entry struct {
	source     event.Source
	time, line []byte
	hasLine    bool
	labels     labels
}

type label struct {
	key  string
	text []byte
}

type labels []label

// first gives the text of the first of the keys that has any.
func (l labels) first(keys ...string) []byte {
	for _, key := range keys {
		for _, own := range l {
			if own.key == key && len(own.text) > 0 {
				return own.text
			}
		}
	}
	return nil
}

// joined gives the texts of the keys, with slashes between them.
func (l labels) joined(keys ...string) []byte {
	var parts [][]byte
	for _, key := range keys {
		if text := l.first(key); text != nil {
			parts = append(parts, text)
		}
	}
	return bytes.Join(parts, []byte{'/'})
}

// A storeDecoder is what the readers of log stores share.
type storeDecoder struct {
	*logBuilder
	c *jsoncursor.Cursor
}

// mostDocuments keeps one odd line from deciding a log's format.
func mostDocuments(head []byte, test func(*jsoncursor.Cursor) bool) bool {
	const enough = 16
	votes, seen := 0, 0
	jsoncursor.AnyDocument(head, func(c *jsoncursor.Cursor) bool {
		if seen++; test(c) {
			votes++
		}
		return seen == enough
	})
	return votes > 0 && 2*votes >= seen
}

func readStore(p *pipeline.Pipeline, in *bufio.Reader, findCut func([]byte) scan.Cut, decode func(storeDecoder)) error {
	return jsonread.Read(p, in, findCut, func(w *pipeline.Worker, c *jsoncursor.Cursor) func() {
		d := storeDecoder{&logBuilder{Worker: w}, c}
		return func() { decode(d) }
	})
}

func (d storeDecoder) here() event.Source {
	return event.Source{File: d.File, Line: uint32(d.c.Line())}
}

// text reads any value as text.
func (d storeDecoder) text() []byte {
	if d.c.Peek() == 'n' {
		return d.c.Text()
	}
	_, text := d.c.Value()
	return text
}

// record adds an entry. Its origin has what the store knows of the writer, by
// our names, and gives way to the labels and the line.
func (d storeDecoder) record(e entry, origin ...label) {
	fault := d.c.Fault
	if d.c.Fault = ""; d.c.Err != nil {
		return // the report on its document covers it
	}
	source := d.NextSource(int(e.source.Line))
	if fault == "" && !e.hasLine {
		fault = "an entry without a log line"
	}
	if fault != "" {
		d.Report(pipeline.CodeDamaged, source, fault)
		return
	}
	d.reset()
	for _, l := range e.labels {
		d.addLabel(l)
	}
	d.layer--
	for _, l := range origin {
		d.addLabel(l)
	}
	d.layer++
	d.add(d.role([]byte("log")), event.String, e.line)
	// A store's times are in UTC, whether they say so or not.
	at, doubt := logtime.Calendar{Zone: time.UTC}.ParseStamp(e.time)
	if d.stored = 0; doubt != logtime.Sure {
		d.add(d.role([]byte("timestamp")), event.String, e.time)
	} else if at != event.NoTime {
		d.stored = at
	}
	d.build(source)
}

// addLabel keeps a label from taking the place of the line or its time.
func (d storeDecoder) addLabel(l label) {
	if len(l.text) == 0 {
		return
	}
	role := d.role([]byte(dottedKey(l.key)))
	if m := role.meaning; role.mapped == "" && (m == meansMessage || m == meansTime || m == meansDate || m == meansNanos) {
		role = &fieldRole{name: role.name}
	}
	d.add(role, event.String, l.text)
}

// dottedKey restores our own keys, since Loki and the journal allow no dots.
func dottedKey(key string) string {
	const prefix = "causal_"
	if len(key) <= len(prefix) || !strings.EqualFold(key[:len(prefix)], prefix) {
		return key
	}
	name := strings.ToLower(key[len(prefix):])
	if variable, ok := strings.CutPrefix(name, "state_"); ok {
		return attr.StatePrefix + variable
	}
	return "causal." + name
}

// prefersStored reports whether the store's time is better than the line's own:
// that is missing or in doubt, or is the same time with fewer digits.
func (b *logBuilder) prefersStored(own int64, doubt logtime.Doubt) bool {
	if b.stored == 0 {
		return false
	}
	if own == event.NoTime || doubt != logtime.Sure {
		return true
	}
	for _, step := range []int64{1e9, 1e6, 1e3} {
		if b.stored-b.stored%step == own {
			return true
		}
	}
	return false
}
