// Package otlp reads OTLP traces and logs, in JSON and in protobuf.
package otlp

import (
	"cmp"
	"math"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/otel"
	"github.com/causal/causal/ingest/internal/pipeline"
)

// This file holds what OTLP's two encodings share, so that both give the same
// records to the byte.

// logRecord is a log record with the fields that event.Log folds into others.
type logRecord struct {
	event.Log
	time, observed, severity int64
	eventName                string
}

// addLog adds a decoded log record, or reports its fault.
func addLog(w *pipeline.Worker, log *logRecord, fault string) {
	if log.eventName != "" {
		w.Attrs.Add("event.name", event.Value{Text: log.eventName})
	}
	log.Attrs, log.Time = w.Attrs.Build(), otel.Time(cmp.Or(log.time, log.observed))
	if log.Severity == "" && log.severity >= 1 && log.severity <= 4*int64(len(otel.SeverityBands)) {
		log.Severity = otel.SeverityBands[(log.severity-1)/4]
	}
	if fault != "" {
		w.Report(pipeline.CodeDamaged, log.Source, "log record: "+fault)
		return
	}
	w.Logs = append(w.Logs, log.Log)
}

func bodyText(valueType event.Type, text []byte) string {
	if valueType == event.JSON && string(text) == "null" {
		return ""
	}
	return string(text)
}

// A nestedList writes an array or an object as plain JSON.
type nestedList struct {
	jx.Encoder
	keyed bool
}

func newNestedList(keyed bool) *nestedList {
	list := &nestedList{keyed: keyed}
	if keyed {
		list.ObjStart()
	} else {
		list.ArrStart()
	}
	return list
}

func (l *nestedList) addField(key []byte, valueType event.Type, text []byte) {
	l.FieldStart(string(key))
	l.add(valueType, text)
}

func (l *nestedList) add(valueType event.Type, text []byte) {
	quoted := valueType == event.String || valueType == event.Bytes
	if valueType == event.Float {
		f, _ := strconv.ParseFloat(string(text), 64) // scan.AppendFloat wrote it
		quoted = math.IsNaN(f) || math.IsInf(f, 0)
	}
	if quoted {
		l.ByteStr(text)
	} else {
		l.Raw(text)
	}
}

func (l *nestedList) close() []byte {
	if l.keyed {
		l.ObjEnd()
	} else {
		l.ArrEnd()
	}
	return l.Bytes()
}
