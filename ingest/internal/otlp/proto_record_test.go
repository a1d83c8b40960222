package otlp

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/pipeline"
)

func TestShortStringAgreesWithTheGeneralDecoder(t *testing.T) {
	sizedField := func(number protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		key := sizedField(1, []byte(strings.Repeat("k", random.IntN(4))))
		value := sizedField(2, sizedField(1, []byte(strings.Repeat("v", random.IntN(130)))))
		message := slices.Concat(key, value)
		if random.IntN(2) == 0 {
			message = slices.Concat(value, key)
		}
		damaged := random.IntN(2) == 0
		if damaged {
			message[random.IntN(6)] = byte(random.IntN(256))
		}
		gotKey, gotText, ok := shortString(message)
		if !ok {
			if !damaged && len(message) < 0x80 {
				t.Fatalf("%x was refused", message)
			}
			continue
		}
		// An unknown field sends it the general way.
		d := protoDecoder{Worker: &pipeline.Worker{}}
		wantKey, valueType, wantText := d.keyValue(append(message, sizedField(9, nil)...), 0)
		if d.fault != "" || valueType != event.String || !bytes.Equal(gotKey, wantKey) || !bytes.Equal(gotText, wantText) {
			t.Fatalf("%x gave %q=%q, want %q=%q of type %d with fault %q", message, gotKey, gotText, wantKey, wantText, valueType, d.fault)
		}
	}
}
