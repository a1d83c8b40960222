package zipkin

import (
	"cmp"
	"slices"

	"github.com/causal/causal/event"
)

// version1Sides are the annotations that begin and end each kind of span, and
// the tag whose endpoint is the other party.
var version1Sides = []struct {
	kind             event.Kind
	begin, end, peer string
}{
	{event.Client, "cs", "cr", "sa"},
	{event.Server, "sr", "ss", "ca"},
	{event.Producer, "ms", "ws", "ma"},
	{event.Consumer, "mr", "", "ma"},
}

// splitVersion1 gives a half for each side that a record's annotations show, or
// one local span if they show none.
func splitVersion1(whole zipkinHalf) (halves []zipkinHalf) {
	annotations := slices.Clone(whole.annotations)
	take := func(value string) (zipkinNote, bool) {
		i := slices.IndexFunc(annotations, func(n zipkinNote) bool { return value != "" && string(n.value) == value })
		if i < 0 {
			return zipkinNote{time: event.NoTime}, false
		}
		note := annotations[i]
		annotations = slices.Delete(annotations, i, i+1)
		return note, true
	}
	for _, side := range version1Sides {
		begin, begun := take(side.begin)
		if !begun && side.kind == event.Producer {
			continue // any span may note a wire send
		}
		end, ended := take(side.end)
		if !begun && !ended {
			continue
		}
		half := zipkinHalf{Span: whole.Span, local: cmp.Or(begin.endpoint, end.endpoint)}
		half.Kind, half.Start, half.End, half.Shared = side.kind, begin.time, end.time, len(halves) > 0
		if len(halves) == 0 { // the record's own times are those of its first side
			if !begun {
				half.Start = whole.Start
			}
			if !ended {
				half.End = whole.End
			}
		}
		if half.End == event.NoTime && side.kind >= event.Producer {
			half.End = half.Start
		}
		if i := slices.IndexFunc(whole.tags, func(n zipkinNote) bool { return string(n.key) == side.peer }); i >= 0 {
			half.remote = whole.tags[i].endpoint
		}
		halves = append(halves, half)
	}
	tags := slices.DeleteFunc(slices.Clone(whole.tags), isAddressTag)
	if len(halves) == 0 {
		local := zipkinHalf{Span: whole.Span}
		for _, note := range slices.Concat(tags, annotations) {
			local.local = cmp.Or(local.local, note.endpoint)
		}
		halves = append(halves, local)
	}
	for _, note := range annotations {
		half := halfAt(halves, note.endpoint)
		half.annotations = append(half.annotations, note)
	}
	for _, note := range tags {
		half := halfAt(halves, note.endpoint)
		half.tags = append(half.tags, note)
	}
	return halves
}

func isAddressTag(n zipkinNote) bool {
	return string(n.value) == "true" && slices.Contains([]string{"ca", "sa", "ma"}, string(n.key))
}

// halfAt finds the half of an endpoint, or else of its service, or else the first.
func halfAt(halves []zipkinHalf, e endpoint) *zipkinHalf {
	i := slices.IndexFunc(halves, func(h zipkinHalf) bool { return h.local == e })
	if i < 0 {
		i = slices.IndexFunc(halves, func(h zipkinHalf) bool { return h.local.service == e.service })
	}
	return &halves[max(i, 0)]
}
