package otlp

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
	"github.com/causal/causal/ingest/internal/unpack"
)

// A tag is a field's number and wire type, as they are encoded.
const (
	field   = 8
	varint  = uint64(protowire.VarintType)
	fixed64 = uint64(protowire.Fixed64Type)
	sized   = uint64(protowire.BytesType)

	tagResources    = 1*field + sized // of the request
	tagResource     = 1*field + sized
	tagScopes       = 2*field + sized
	tagSchema       = 3*field + sized
	tagLegacyScopes = 1000*field + sized
)

func IsProto(head []byte, _ pipeline.Options) bool { return isFramedProto(head) || isBareProto(head) }

func isFramedProto(head []byte) bool {
	for len(head) > unpack.FrameHeader && binary.BigEndian.Uint32(head) == 0 {
		head = head[unpack.FrameHeader:]
	}
	if len(head) <= unpack.FrameHeader {
		return false
	}
	size := min(int64(binary.BigEndian.Uint32(head)), int64(len(head)-unpack.FrameHeader))
	return isBareProto(head[unpack.FrameHeader : unpack.FrameHeader+size])
}

// isBareProto looks for a request's first list of scopes. The tags before it
// are all line feeds, but its own is a character that text does not have.
func isBareProto(head []byte) bool {
	for {
		tag, group, rest := cutSized(head)
		if tag != tagResources {
			return false
		}
		for head = rest; len(group) > 0; {
			switch tag, _, group = cutSized(group); tag {
			case tagScopes, tagLegacyScopes:
				return true
			case tagResource, tagSchema:
			default:
				return false
			}
		}
	}
}

// cutSized cuts off a field that has a length, of which the end may be
// missing. The tag is 0 if there is none.
func cutSized(message []byte) (tag uint64, value, rest []byte) {
	tag, n := protowire.ConsumeVarint(message)
	if n < 0 {
		return 0, nil, nil
	}
	size, m := protowire.ConsumeVarint(message[n:])
	if m < 0 {
		return 0, nil, nil
	}
	rest = message[n+m:]
	size = min(size, uint64(len(rest)))
	return tag, rest[:size], rest[size:]
}

// A protoSplitter cuts requests into their resources, so that even one huge
// request is read as a stream and decoded on several cores.
type protoSplitter struct {
	p      *pipeline.Pipeline
	in     *bufio.Reader
	chunk  []byte
	pieces []protoPiece
	// left counts down the bytes of the current request.
	left     int64
	newBatch bool
}

// A protoPiece is one resource with its records, or the damage in its place.
type protoPiece struct {
	start, end int
	newBatch   bool
	damage     protoDamage
}

// protoDamage is an error after which the rest of a request cannot be read.
type protoDamage string

func (d protoDamage) Error() string { return string(d) }

const errProtoCut = protoDamage("the protobuf message is cut off")

func ReadProto(p *pipeline.Pipeline, in *bufio.Reader, _ pipeline.Options) error {
	s := &protoSplitter{p: p, in: in}
	var err error
	if head := scan.Peek(in); !isFramedProto(head) && len(head) > 0 && uint64(head[0]) == tagResources {
		err = s.request(math.MaxInt64, false)
	} else {
		err = s.frames()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return s.flush()
}

func (s *protoSplitter) frames() error {
	for {
		size, err := unpack.ReadFrameSize(s.in)
		if errors.Is(err, io.ErrUnexpectedEOF) {
			s.pieces = append(s.pieces, protoPiece{damage: errProtoCut})
			return nil
		} else if err != nil {
			return err
		}
		if err := s.request(size, true); err != nil {
			return err
		}
		if _, err := io.CopyN(io.Discard, s.in, s.left); err != nil {
			return err
		}
	}
}

// request reads up to size bytes, and stops early at damage.
func (s *protoSplitter) request(size int64, framed bool) error {
	for s.left, s.newBatch = size, true; s.left > 0; {
		if _, err := s.in.Peek(1); err != nil && !framed {
			return err
		}
		err := s.nextField()
		if errors.Is(err, io.EOF) {
			err = errProtoCut
		}
		var damage protoDamage
		if errors.As(err, &damage) {
			s.pieces = append(s.pieces, protoPiece{damage: damage})
		} else if err != nil {
			return err
		}
		if len(s.chunk) >= pipeline.ChunkSize || len(s.pieces) >= pipeline.ChunkSize/64 {
			if err := s.flush(); err != nil {
				return err
			}
		}
		if damage != "" {
			break
		}
	}
	return nil
}

func (s *protoSplitter) nextField() error {
	tag, err := s.varint()
	if err != nil {
		return err
	}
	// A request has one field, so any other is far likelier damage than news.
	if tag != tagResources {
		return protoDamage(fmt.Sprintf("invalid protobuf: field %d in place of a resource; the rest of the message is lost", tag/field))
	}
	size, err := s.varint()
	switch {
	case err != nil:
		return err
	case size > uint64(s.left):
		return protoDamage("invalid protobuf: a resource is longer than its message")
	case size > scan.MaxRecordSize:
		// If the input ends sooner, the length was false, which is only damage.
		_, err := io.CopyN(io.Discard, s.in, int64(size))
		return cmp.Or(err, scan.ErrTooLarge)
	}
	start := len(s.chunk)
	if s.chunk, err = scan.AppendFrom(s.chunk, s.in, int(size)); err != nil {
		return err
	}
	s.pieces = append(s.pieces, protoPiece{start: start, end: len(s.chunk), newBatch: s.newBatch})
	s.left, s.newBatch = s.left-int64(size), false
	return nil
}

func (s *protoSplitter) varint() (uint64, error) {
	head, err := s.in.Peek(int(min(s.left, binary.MaxVarintLen64)))
	value, n := protowire.ConsumeVarint(head)
	if n < 0 && err != nil {
		return 0, err
	} else if n < 0 {
		return 0, protoDamage("invalid protobuf: a broken number; the rest of the message is lost")
	}
	s.left -= int64(n)
	_, err = s.in.Discard(n)
	return value, err
}

func (s *protoSplitter) flush() error {
	pieces := s.pieces
	err := s.p.Submit(s.chunk, func(w *pipeline.Worker, chunk []byte) {
		d := protoDecoder{Worker: w}
		for _, piece := range pieces {
			if piece.newBatch {
				w.StartBatch()
			}
			if piece.damage != "" {
				w.Report(pipeline.CodeDamaged, w.NextSource(0), string(piece.damage))
			} else {
				d.resourceGroup(chunk[piece.start:piece.end])
			}
		}
	})
	s.chunk, s.pieces = s.p.Buffer(), nil
	return err
}
