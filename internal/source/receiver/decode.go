package receiver

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/causal/causal/event"
	"github.com/causal/causal/event/secret"
	"github.com/causal/causal/ingest"
)

// An encoding is named by its media type.
type encoding string

const (
	protobufEncoding encoding = "application/x-protobuf"
	jsonEncoding     encoding = "application/json"
)

// A signal is traces or logs.
type signal struct{ path, service, rejectedKey string }

var signals = []signal{
	{"/v1/traces", "opentelemetry.proto.collector.trace.v1.TraceService", "rejectedSpans"},
	{"/v1/logs", "opentelemetry.proto.collector.logs.v1.LogsService", "rejectedLogRecords"},
}

// decode reads a request as it would be read from a file. The file readers
// also unpack and salvage, which a request must not get, so it checks first
// that the body is one whole message.
func decode(ctx context.Context, body []byte, e encoding) (request []*event.Batch, a answer) {
	in, format := io.Reader(bytes.NewReader(body)), "otlp-json"
	if e == protobufEncoding {
		resources, err := resourceFields(body)
		if err != nil {
			return nil, refuse(malformed, "the body is not an OTLP request in protobuf: %v", err)
		}
		length := binary.BigEndian.AppendUint32(nil, uint32(len(resources)))
		in, format = io.MultiReader(bytes.NewReader(length), bytes.NewReader(resources)), "otlp-proto"
	} else if text := bytes.TrimSpace(body); len(text) > 0 && (text[0] != '{' || !jx.Valid(text)) {
		return nil, refuse(malformed, "the body is not one JSON object")
	}
	_, err := ingest.Read(ctx, "request", in, ingest.Options{Format: format}, func(batch *event.Batch) error {
		request = append(request, batch)
		for _, p := range batch.Problems {
			if p.Skipped {
				a.rejected += p.Count
			}
			if a.message == "" || p.Skipped && a.rejected == p.Count {
				a.message = strings.ToValidUTF8(secret.Message(p.Message), "?")
			}
		}
		secret.Mask(batch, event.Source{})
		return nil
	})
	switch {
	case err == nil:
		return request, a
	case ctx.Err() != nil:
		return nil, refuse(unavailable, "%v", ctx.Err())
	case !errors.Is(err, ingest.ErrNoRecords):
		return nil, refuse(malformed, "%v", secret.Error(err))
	case a.message != "":
		return nil, refuse(malformed, "no record is usable: %s", a.message)
	}
	return nil, answer{}
}

// resourceFields leaves out, in place, the fields that a later OTLP may add to a request.
func resourceFields(body []byte) ([]byte, error) {
	kept := body[:0]
	for rest := body; len(rest) > 0; {
		number, wireType, n := protowire.ConsumeField(rest)
		switch {
		case n < 0:
			return nil, protowire.ParseError(n)
		case number == 1 && wireType != protowire.BytesType:
			return nil, errors.New("field 1 is not a message")
		case number == 1:
			kept = append(kept, rest[:n]...)
		}
		rest = rest[n:]
	}
	return kept, nil
}

// response encodes an Export*ServiceResponse, whose form is the same for both signals.
func (a answer) response(s signal, e encoding) []byte {
	if e == jsonEncoding {
		response := map[string]any{}
		if a.message != "" {
			response["partialSuccess"] = map[string]string{s.rejectedKey: strconv.Itoa(a.rejected), "errorMessage": a.message}
		}
		text, _ := json.Marshal(response) // strings cannot fail
		return text
	}
	if a.message == "" {
		return nil
	}
	partial := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(a.rejected))
	partial = protowire.AppendString(protowire.AppendTag(partial, 2, protowire.BytesType), a.message)
	return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), partial)
}
