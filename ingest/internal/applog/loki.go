package applog

import (
	"bufio"
	"bytes"
	"slices"

	"github.com/go-faster/jx"

	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/otel"
	"github.com/causal/causal/ingest/internal/pipeline"
)

// IsLoki knows an answer to a query, its streams alone, and logcli's lines.
func IsLoki(head []byte, _ pipeline.Options) bool {
	return mostDocuments(head, func(c *jsoncursor.Cursor) bool { return isLokiObject(c, 0) })
}

// lokiDepth is that of a stream within an answer.
const lokiDepth = 2

func isLokiObject(c *jsoncursor.Cursor, depth int) bool {
	var labelled, line, timed, values, foreign bool
	for key := range c.Fields() {
		switch name, next := string(key), c.Next(); {
		case name == "resultType":
			return slices.Contains([]string{"streams", "matrix", "vector"}, string(c.Text()))
		case name == "data" && next == jx.Object && depth == 0:
			if isLokiObject(c, depth+1) {
				return true
			}
			foreign = true
			continue
		case (name == "result" || name == "streams") && next == jx.Array && depth < lokiDepth:
			return c.Take('[') && isLokiObject(c, lokiDepth)
		case (name == "stream" || name == "labels") && next == jx.Object:
			labelled = true
		case name == "values" && next == jx.Array:
			values = true
		case name == "line" && next == jx.String:
			line = true
		case name == "timestamp":
			timed = true
		default:
			foreign = true
		}
		if labelled && values && !foreign {
			return true
		}
		c.Skip()
	}
	return labelled && line && timed && !foreign
}

func ReadLoki(p *pipeline.Pipeline, in *bufio.Reader, _ pipeline.Options) error {
	return readStore(p, in, jsoncursor.CutList("streams"), func(d storeDecoder) { d.lokiObject(0) })
}

// lokiObject reads an answer, a stream or one of logcli's lines.
func (d storeDecoder) lokiObject(depth int) {
	c, e := d.c, entry{source: d.here()}
	var known, labelled, metric bool
	var early []storeDecoder // values that came before their labels
	for key := range c.Fields() {
		switch name := string(key); {
		case name == "data" && depth == 0:
			known = true
			d.lokiObject(depth + 1)
		case (name == "result" || name == "streams") && depth < lokiDepth:
			known = true
			for range c.Items() {
				if !c.TakeText("null") {
					d.lokiObject(lokiDepth)
				}
			}
		case name == "stream", name == "labels":
			e.labels, labelled = d.lokiLabels(e.labels, false), true
		case name == "values" && labelled:
			known = true
			d.lokiValues(e.labels)
		case name == "values":
			known = true
			line, later := c.Line(), &jsoncursor.Cursor{}
			later.Reset(c.Raw(), line)
			early = append(early, storeDecoder{d.logBuilder, later})
		case name == "timestamp":
			e.time = c.Scalar()
		case name == "line":
			e.line, e.hasLine = c.Text(), true
		default:
			metric = metric || name == "metric"
			c.Skip()
		}
	}
	switch {
	case c.Err != nil:
	case metric:
		d.Report(pipeline.CodeSignal, e.source, otel.OtherSignalMessage)
	case !known || e.hasLine || c.Fault != "":
		d.lokiRecord(e)
	default:
		for _, values := range early {
			values.lokiValues(e.labels)
		}
	}
}

func (d storeDecoder) lokiValues(stream labels) {
	c := d.c
	for range c.Items() {
		e, place := entry{source: d.here(), labels: slices.Clip(stream)}, 0
		for range c.Items() {
			switch place++; place {
			case 1:
				e.time = c.Scalar()
			case 2:
				e.line, e.hasLine = c.Text(), true
			default:
				e.labels = d.lokiLabels(e.labels, true)
			}
		}
		d.lokiRecord(e)
	}
}

// lokiLabels appends an object's members. An entry's own may come in categories.
func (d storeDecoder) lokiLabels(list labels, categories bool) labels {
	for key := range d.c.Fields() {
		name := d.Name(key)
		if categories && d.c.Next() == jx.Object {
			list = d.lokiLabels(list, false)
			continue
		}
		text := d.text()
		switch name {
		case "pod":
			name = "k8s.pod.name"
		case "host":
			name = "host.name"
		case "service_name":
			if bytes.HasPrefix(text, []byte("unknown_service")) { // what Loki fills in
				continue
			}
		}
		list = append(list, label{name, text})
	}
	return list
}

// lokiRecord goes by the labels that name a writer. Loki also begins a stream for
// each level, and for each value of metadata or of a parsed field.
func (d storeDecoder) lokiRecord(e entry) {
	origin := []label{{keyStream, e.labels.joined("instance", "container", "container_name", "unit", "filename")}}
	if e.labels.first("service_name", "service") == nil {
		origin = append(origin, label{"service.name", e.labels.first("app", "job")})
	}
	if level := e.labels.first("detected_level"); isLevel(level) {
		origin = append(origin, label{"level", level})
	}
	d.record(e, origin...)
}
