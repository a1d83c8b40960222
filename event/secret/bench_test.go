package secret

import (
	"strconv"
	"testing"

	"github.com/causal/causal/event"
)

// BenchmarkPlainSpans sets the first test beside a digest of the same spans.
func BenchmarkPlainSpans(b *testing.B) {
	batch, resource := &event.Batch{}, event.NewResource(event.Attrs{})
	for i := range 1000 {
		batch.Spans = append(batch.Spans, event.Span{Name: "GET", Resource: resource, Attrs: event.StringAttrs("db.system", "redis",
			"db.statement", "GET cart:"+strconv.Itoa(i), "db.connection_string", "redis://store:6379", "server.address", "store")})
	}
	b.Run("mask", func(b *testing.B) {
		var m Masker
		for b.Loop() {
			m.Batch(batch)
		}
	})
	b.Run("digest", func(b *testing.B) {
		for b.Loop() {
			for i := range batch.Spans {
				batch.Spans[i].Digest()
			}
		}
	})
}
