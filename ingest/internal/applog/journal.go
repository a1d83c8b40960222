package applog

import (
	"bufio"
	"bytes"

	"github.com/go-faster/jx"

	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// IsJournal goes by the time, which journalctl prints whatever fields are asked for.
func IsJournal(head []byte, _ pipeline.Options) bool {
	return mostDocuments(head, func(c *jsoncursor.Cursor) bool { return jsoncursor.HasKeys(c, "__REALTIME_TIMESTAMP") })
}

func ReadJournal(p *pipeline.Pipeline, in *bufio.Reader, _ pipeline.Options) error {
	return readStore(p, in, jsoncursor.CutList(), storeDecoder.journalEntry)
}

var syslogLevels = map[string]string{
	"0": "emerg", "1": "alert", "2": "crit", "3": "error", "4": "warning", "5": "notice", "6": "info", "7": "debug",
}

func (d storeDecoder) journalEntry() {
	e := entry{source: d.here()}
	var own labels // the fields that the record keeps in another form
	withheld := false
	for key := range d.c.Fields() {
		name := d.Name(key)
		withheld = withheld || name == "MESSAGE" && d.c.Next() == jx.Null
		switch text := d.journalValue(true); name {
		case "MESSAGE":
			e.line, e.hasLine = text, true
		case "__REALTIME_TIMESTAMP", "_SOURCE_REALTIME_TIMESTAMP", "_HOSTNAME", "_PID", "PRIORITY":
			own, e.hasLine = append(own, label{name, text}), true
		default:
			e.labels = append(e.labels, label{name, text})
		}
	}
	if withheld {
		d.Report(pipeline.CodePartialLog, e.source, "journalctl left out a long message; export it with --all")
	}
	e.time = own.first("_SOURCE_REALTIME_TIMESTAMP", "__REALTIME_TIMESTAMP")
	origin := []label{{"host.name", own.first("_HOSTNAME")}, {"level", []byte(syslogLevels[string(own.first("PRIORITY"))])}}
	if container := e.labels.first("CONTAINER_NAME"); container != nil {
		// The unit and the process id are those of Docker's daemon.
		d.record(e, append(origin, label{"service.name", container}, label{keyStream, e.labels.first("CONTAINER_ID")})...)
		return
	}
	d.record(e, append(origin, label{"service.name", journalService(e.labels)}, label{"process.pid", own.first("_PID")})...)
}

// journalService prefers the unit, since the program is often just an interpreter.
func journalService(fields labels) []byte {
	if unit, ok := bytes.CutSuffix(fields.first("_SYSTEMD_USER_UNIT", "_SYSTEMD_UNIT"), []byte(".service")); ok {
		template, _, _ := bytes.Cut(unit, []byte{'@'})
		return template
	}
	return fields.first("SYSLOG_IDENTIFIER", "_COMM")
}

// journalValue reads text, or a list of its bytes. The values of a field that an
// entry has several times become lines.
func (d storeDecoder) journalValue(several bool) []byte {
	c := d.c
	if c.Next() != jx.Array {
		return c.Scalar()
	}
	var text []byte
	for range c.Items() {
		if several && c.Next() != jx.Number {
			if len(text) > 0 {
				text = append(text, '\n')
			}
			text = append(text, d.journalValue(false)...)
		} else if n, ok := scan.ParseDigits(c.Raw()); ok && n <= 0xFF {
			text = append(text, byte(n))
		} else {
			c.Faultf("%.40q holds a list that is not one of bytes", c.Key)
		}
	}
	return bytes.ToValidUTF8(text, []byte("\uFFFD"))
}
