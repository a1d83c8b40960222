package ingest

import (
	"bufio"
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
)

const keyServiceName = "service.name"

// isZipkin counts, since a log's line may have the two required keys as well.
func isZipkin(head []byte, _ readOptions) bool {
	if !bytes.Contains(head, []byte(`"traceId"`)) {
		return false
	}
	isLog, votes := newJSONProbe(readOptions{}), 0
	anyDocument(head, func(c *cursor) bool {
		complete := hasKeys(&cursor{data: c.data}, "traceId", "id")
		if isLog(c) {
			votes--
		} else if complete {
			votes++
		}
		return false
	})
	return votes > 0
}

func readZipkin(p *pipeline, in *bufio.Reader, _ readOptions) error {
	return readJSON(p, in, cutList(), func(w *worker, c *cursor) func() {
		return (&zipkin{jsonWorker: jsonWorker{w, c}}).record
	})
}

// zipkin reads both versions, whose keys do not clash. Its slices hold the
// parts of the record at hand.
type zipkin struct {
	jsonWorker
	annotations []zipkinNote
	tags        []zipkinNote
}

type endpoint struct {
	service, address string
	port             int64
}

// A zipkinNote is an annotation, or with a key a tag. Only version 1 gives each
// an endpoint.
type zipkinNote struct {
	key, value []byte
	time       int64
	endpoint   endpoint
}

// A zipkinHalf is one process's part of a record.
type zipkinHalf struct {
	event.Span
	local, remote endpoint
	annotations   []zipkinNote
	tags          []zipkinNote
}

func (d *zipkin) record() {
	c, source := d.c, d.nextSource(d.c.line())
	half := zipkinHalf{Span: event.Span{Start: event.NoTime, Source: source}}
	duration, version1 := event.NoTime, false
	d.annotations, d.tags = d.annotations[:0], d.tags[:0]
	for key := range c.fields() {
		switch string(key) {
		case "traceId":
			half.Trace = event.ParseTraceID(c.text())
		case "id":
			half.ID = event.ParseSpanID(c.text())
		case "parentId":
			half.Parent = event.ParseSpanID(c.text())
		case "name":
			half.Name = d.name(c.text())
		case "kind":
			half.Kind = knownEnum(d.enum(kindNames), event.Consumer)
		case "timestamp":
			half.Start = otlpTime(c.microseconds())
		case "duration":
			duration = otlpTime(c.microseconds())
		case "shared":
			half.Shared = string(c.scalar()) == "true"
		case "localEndpoint":
			half.local = d.endpoint()
		case "remoteEndpoint":
			half.remote = d.endpoint()
		case "annotations":
			d.annotations = d.notes(d.annotations)
		case "binaryAnnotations":
			d.tags, version1 = d.notes(d.tags), true
		case "tags":
			for key := range c.fields() {
				_, value := c.value()
				d.tags = append(d.tags, zipkinNote{key: key, value: value})
			}
		default:
			c.skip()
		}
	}
	half.End, half.annotations, half.tags = c.endOf(half.Start, duration), d.annotations, d.tags
	if half.Start == event.NoTime && duration != event.NoTime {
		half.tags = append(half.tags, zipkinNote{key: []byte("zipkin.duration"), value: strconv.AppendInt(nil, duration/1000, 10)})
	}
	version1 = version1 || slices.ContainsFunc(d.annotations, func(n zipkinNote) bool { return n.endpoint != endpoint{} })
	if !version1 || c.fault != "" || half.local != (endpoint{}) {
		d.add(&half)
		return
	}
	for _, half := range splitVersion1(half) {
		if !d.add(&half) {
			return
		}
	}
}

func (d *zipkin) endpoint() (e endpoint) {
	for key := range d.c.fields() {
		switch string(key) {
		case "serviceName":
			e.service = d.name(d.c.text())
		case "ipv4":
			e.address = cmp.Or(d.name(d.c.text()), e.address)
		case "ipv6":
			e.address = cmp.Or(e.address, d.name(d.c.text()))
		case "port":
			e.port = d.c.integer()
		default:
			d.c.skip()
		}
	}
	if e.address == "0.0.0.0" { // what old tracers write for an unknown one
		e.address = ""
	}
	return e
}

func (d *zipkin) notes(list []zipkinNote) []zipkinNote {
	for range d.c.items() {
		note := zipkinNote{time: event.NoTime}
		for key := range d.c.fields() {
			switch string(key) {
			case "key":
				note.key = d.c.text()
			case "value":
				_, note.value = d.c.value()
			case "timestamp":
				note.time = otlpTime(d.c.microseconds())
			case "endpoint":
				note.endpoint = d.endpoint()
			default:
				d.c.skip()
			}
		}
		list = append(list, note)
	}
	return list
}

// isProcessTag knows the resource attributes that tell processes apart. Zipkin
// has no resources, so OpenTelemetry repeats them among each span's tags.
func isProcessTag(key []byte) bool {
	switch string(key) {
	case "service.namespace", "service.instance.id", "container.id", "k8s.pod.uid", "k8s.pod.name", "faas.instance",
		"host.id", "host.name", "process.pid", "process.creation.time", "telemetry.sdk.language", attr.Process:
		return true
	}
	return false
}

func (d *zipkin) add(half *zipkinHalf) bool {
	span := &half.Span
	for _, note := range half.annotations {
		span.Events = append(span.Events, d.spanEvent(note))
	}
	for _, tag := range half.tags {
		switch {
		case d.takeTag(span, tag.key, tag.value), d.takeLink(span, tag):
		case string(tag.key) == "sql.query": // Brave's name
			d.attrs.AddBytes([]byte("db.query.text"), event.String, tag.value)
		case !isProcessTag(tag.key) || string(tag.key) == attr.Process:
			d.attrs.AddBytes(tag.key, event.String, tag.value)
		}
	}
	addUnlessTagged := func(text string, keys ...string) {
		tagged := func(tag zipkinNote) bool { return slices.Contains(keys, string(tag.key)) }
		if text != "" && !slices.ContainsFunc(half.tags, tagged) {
			d.attrs.Add(keys[0], event.Value{Text: text})
		}
	}
	addUnlessTagged(half.remote.service, "peer.service")
	addUnlessTagged(half.remote.address, "net.peer.ip", "network.peer.address")
	addUnlessTagged(portText(half.remote.port), "net.peer.port", "network.peer.port")

	d.describe(keyServiceName, []byte(half.local.service))
	d.describe("host.ip", []byte(half.local.address))
	d.describe("net.host.port", []byte(portText(half.local.port)))
	for _, tag := range half.tags {
		if isProcessTag(tag.key) {
			d.describe(d.name(tag.key), tag.value)
		}
	}
	span.Resource = d.describedResource()
	return d.endSpan(span, "")
}

func portText(port int64) string {
	if port == 0 {
		return ""
	}
	return strconv.FormatInt(port, 10)
}

// spanEvent undoes the ways in which OpenTelemetry's exporters put an event's
// attributes into an annotation: `name: {…}`, `"name":{…}` and `name|{…}|0`.
func (d *zipkin) spanEvent(note zipkinNote) event.SpanEvent {
	name := note.value
	for _, separator := range []string{`|{`, `":{`, `": {`, `: {`} {
		i := bytes.Index(note.value, []byte(separator))
		if i >= 0 && d.embeddedAttributes(note.value[i+len(separator)-1:]) {
			if name = note.value[:i]; separator[0] == '"' {
				name = bytes.TrimPrefix(name, []byte{'"'})
			}
			break
		}
	}
	return event.SpanEvent{Time: note.time, Name: d.name(name), Attrs: d.subAttrs.Build()}
}

// embeddedAttributes adds to subAttrs if text is an object, perhaps followed by
// a bar and a count.
func (d *zipkin) embeddedAttributes(text []byte) bool {
	text = bytes.TrimSuffix(bytes.TrimRight(text, "0123456789"), []byte{'|'})
	if !jx.Valid(text) {
		return false
	}
	c := cursor{data: text}
	if c.plainAttributes(&d.subAttrs); c.fault != "" {
		d.subAttrs.Reset()
	}
	return c.fault == ""
}

// takeLink reads the Collector's tag for a link: trace|span|state|{…}|0.
func (d *zipkin) takeLink(span *event.Span, tag zipkinNote) bool {
	if !bytes.HasPrefix(tag.key, []byte("otlp.link.")) {
		return false
	}
	parts := bytes.SplitN(tag.value, []byte{'|'}, 4)
	if len(parts) < 4 {
		return false
	}
	d.embeddedAttributes(parts[3])
	span.Links = append(span.Links, event.Link{Trace: event.ParseTraceID(parts[0]), Span: event.ParseSpanID(parts[1]), Attrs: d.subAttrs.Build()})
	return true
}
