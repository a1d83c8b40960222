// Package stream is the adapter for the partitions and keys of message brokers.
package stream

import (
	"cmp"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/event"
)

// Visit notes a consumer's handling of a message with a partition or key: a
// place in that stream's order, and for a partition a guard.
func Visit(r *call.Reader, span graph.SpanIndex) {
	s := &r.Spans[span]
	if s.Kind != event.Consumer || s.End == graph.None {
		return
	}
	address := s.Address()
	if s.Record.Attrs.Text("messaging.operation.type", "messaging.operation") == "receive" || address.Partition == "" && address.Key == "" {
		return
	}
	process := &r.Processes[s.Process]
	scope := history.Scope{System: cmp.Or(address.System, "messaging"), Namespace: cmp.Or(address.Group, process.Service)}
	name := address.Destination + " partition " + address.Partition
	if address.Partition != "" {
		// Handlers take turns only within one process.
		turns := scope
		turns.Schema = process.Name
		hold := r.Hold(r.New(s.Start, history.Acquire, r.Store(history.Store{Scope: turns}), name), history.Partition)
		hold.From, hold.To, hold.Until = s.Start, s.End, s.End
	}
	if address.Key != "" {
		name = address.Destination + " key " + address.Key
	}
	r.Add(r.New(s.Start, history.Handle, r.Store(history.Store{Scope: scope}), name), history.Done)
}
