package causal

import (
	"bytes"
	"encoding/binary"
	"log/slog"
	"runtime"
	"strconv"

	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/attr"
)

// DeclareEventLoop says that what the process logs outside any trace is one sequence,
// which only messages order with other processes. Otherwise each goroutine is a job
// of its own. The SDK's protocols call it. It returns the clock.
func (c *Clock) DeclareEventLoop() *Clock {
	c.eventLoop.Store(true)
	return c
}

// jobOf gives a trace id to an access, a step of a lock or a message that is logged
// outside any trace: that of its goroutine, whose steps do come in turn. Records with
// no trace id would count as one sequence, however many goroutines wrote them.
// That is right only for an event loop, whose records get none.
func (c *Clock) jobOf(record *slog.Record) (job trace.TraceID) {
	if c.eventLoop.Load() || !isStep(record) {
		return job
	}
	binary.BigEndian.PutUint64(job[:8], c.jobPrefix)
	binary.BigEndian.PutUint64(job[8:], goroutineID())
	return job
}

func isStep(record *slog.Record) bool {
	for a := range record.Attrs {
		if a.Key == attr.Op || a.Key == attr.Send || a.Key == attr.Receive {
			return true
		}
	}
	return false
}

// goroutineID reads the first line of a stack trace, "goroutine 7 [running]:".
// The runtime never gives a number twice.
func goroutineID() uint64 {
	var line [len("goroutine 18446744073709551615 ")]byte
	digits, _, _ := bytes.Cut(bytes.TrimPrefix(line[:runtime.Stack(line[:], false)], []byte("goroutine ")), []byte(" "))
	id, _ := strconv.ParseUint(string(digits), 10, 64)
	return id
}
