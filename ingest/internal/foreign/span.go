package foreign

import (
	"time"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/logtime"
	"github.com/causal/causal/ingest/internal/otel"
	"github.com/causal/causal/ingest/internal/pipeline"
)

// Time reads an RFC 3339 time, or a number of units. No text gives NoTime.
func Time(c *jsoncursor.Cursor, text string, unit time.Duration) int64 {
	if text == "" {
		return event.NoTime
	}
	if n, ok := logtime.ParseEpoch([]byte(text), unit); ok {
		if unit == time.Second { // in a float64, the digits past microseconds are noise
			n = int64(time.Duration(n).Round(time.Microsecond))
		}
		return n
	}
	n, doubt := logtime.Calendar{}.Parse(text)
	if doubt != logtime.Sure && doubt != logtime.NoZone { // these vendors' times are in UTC
		c.Faultf("%.40q is not a time", text)
	}
	return n
}

// Kind is Unspecified for an unknown name.
func Kind(name string) event.Kind {
	return otel.KnownEnum(int64(otel.Named(otel.KindNames, []byte(name))), event.Consumer)
}

// Resource makes a resource of the fields' texts.
func Resource(w *pipeline.Worker, f Fields) *event.Resource {
	f.AddTo(&w.SubAttrs)
	for key, value := range w.SubAttrs.Build().All() {
		w.Describe(key, []byte(value.Text))
	}
	return w.DescribedResource()
}

// NotACall renames the attributes by which a span would be taken for a call to
// a store, for one that only connects, prepares or fetches.
func (f Fields) NotACall() {
	f.Take("db.query.text", "db.statement")
	for key, value := range f.Under("db.") {
		f["connection.db."+key] = value
	}
}
