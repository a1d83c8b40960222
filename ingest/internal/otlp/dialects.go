package otlp

import (
	"bytes"
	"encoding/base64"
	"math"
	"unicode"

	"github.com/causal/causal/event"
)

// This file reads what SDKs have written although the specification forbids it.

const traceDigits, spanDigits = 32, 16

func traceID(text []byte) event.TraceID { return event.ParseTraceID(hexWithin(text, traceDigits)) }
func spanID(text []byte) event.SpanID   { return event.ParseSpanID(hexWithin(text, spanDigits)) }

// hexWithin undoes the base64 of an id's hex text. No other spelling has that length.
func hexWithin(text []byte, digits int) []byte {
	if len(text) == (digits+2)/3*4 {
		if inner, err := base64.StdEncoding.AppendDecode(nil, text); err == nil && isHex(inner, digits) {
			return inner
		}
	}
	return text
}

func isHex(text []byte, digits int) bool {
	return len(text) == digits && len(bytes.Trim(text, "0123456789abcdefABCDEF")) == 0
}

func traceIDFromBytes(raw []byte) event.TraceID {
	if isHex(raw, traceDigits) {
		return event.ParseTraceID(raw)
	}
	return event.TraceIDFromBytes(raw)
}

func spanIDFromBytes(raw []byte) event.SpanID {
	if isHex(raw, spanDigits) {
		return event.ParseSpanID(raw)
	}
	return event.SpanIDFromBytes(raw)
}

// integer also reads JavaScript's Long, whose two halves may each be signed or not.
func (d *jsonDecoder) integer() int64 {
	c := d.C
	if c.Peek() != '{' {
		return c.Integer()
	}
	name, low, high := c.Key, int64(math.MaxInt64), int64(math.MaxInt64)
	for key := range c.Fields() {
		switch string(key) {
		case "low":
			low = c.Integer()
		case "high":
			high = c.Integer()
		default:
			c.Skip()
		}
	}
	if c.Key = name; min(low, high) < math.MinInt32 || max(low, high) > math.MaxUint32 {
		c.Faultf("%.40q is an object, but not a number's low and high 32 bits", name)
	}
	return high<<32 | low&math.MaxUint32
}

// logPrefix measures what a logger wrote before one resource's records, as with
// Java's logging exporter. A prefix has words, and is no part of any JSON.
func logPrefix(line []byte) int {
	n := bytes.IndexByte(line, '"') - 1
	if n < 1 || !bytes.HasPrefix(line[n:], []byte(`{"resource":{`)) || !bytes.ContainsFunc(line[:n], unicode.IsLetter) {
		return 0
	}
	return n
}

func hasLogPrefix(text []byte) bool {
	for line := range bytes.Lines(text) {
		if logPrefix(line) > 0 {
			return true
		}
	}
	return false
}

// dropLogPrefixes works in place, and keeps the number of each line.
func dropLogPrefixes(text []byte) []byte {
	kept := text[:0]
	for line := range bytes.Lines(text) {
		kept = append(kept, line[logPrefix(line):]...)
	}
	return kept
}
