package pipeline

import (
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/causal/causal/event"
)

// Resource returns the resource whose encoding is key, decoding it only the
// first time. It returns nil if decode fails.
func (w *Worker) Resource(key []byte, decode func() (event.Attrs, bool)) *event.Resource {
	if resource, ok := w.resources[string(key)]; ok {
		return resource
	}
	attrs, ok := decode()
	if !ok {
		return nil
	}
	resource := w.shared.intern(event.NewResource(attrs))
	if len(w.resources) < CacheSize {
		w.resources[string(key)] = resource
	}
	return resource
}

// Describe adds to the next DescribedResource, unless text is empty.
func (w *Worker) Describe(key string, text []byte) {
	if len(text) > 0 {
		w.described = protowire.AppendBytes(protowire.AppendString(w.described, key), text)
	}
}

// DescribedResource is for formats that spread a resource over each record.
func (w *Worker) DescribedResource() *event.Resource {
	// The final zero keeps the key apart from those that are JSON.
	pairs := append(w.described, 0)
	w.described = pairs[:0]
	return w.Resource(pairs, func() (event.Attrs, bool) {
		for rest := pairs; len(rest) > 1; {
			key, n := protowire.ConsumeBytes(rest)
			text, m := protowire.ConsumeBytes(rest[n:])
			w.SubAttrs.AddBytes(key, event.String, text)
			rest = rest[n+m:]
		}
		return w.SubAttrs.Build(), true
	})
}

// A resourceTable lets all workers share one copy of each resource.
type resourceTable struct{ byDigest sync.Map }

func (t *resourceTable) intern(resource *event.Resource) *event.Resource {
	known, _ := t.byDigest.LoadOrStore(resource.Digest(), resource)
	return known.(*event.Resource)
}
