package applog

import (
	"bufio"
	"bytes"
	"slices"
	"time"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// A wrapping is what a container runtime or its client put around a line.
type wrapping struct {
	pod, container, time, stream []byte
	text                         []byte
	// partial says that the runtime split a long line, and more of it follows.
	partial bool
	// labels are the fields that Docker's log options add.
	labels []byte
}

// cutWrapping knows Docker's json-file, the CRI's files, and the prefixes of
// kubectl logs and docker compose logs.
func cutWrapping(line []byte) (w wrapping, ok bool) {
	if bytes.HasPrefix(line, []byte(`{"log":`)) {
		return cutDocker(line)
	}
	w.text = line
	word, rest, _ := bytes.Cut(line, []byte{' '})
	if name, is := bytes.CutPrefix(word, []byte("[pod/")); is && bytes.HasSuffix(name, []byte{']'}) {
		w.pod, w.container, _ = bytes.Cut(name[:len(name)-1], []byte{'/'})
		w.text = rest
	} else if rest, is := bytes.CutPrefix(bytes.TrimLeft(rest, " "), []byte{'|'}); is && isContainerName(word) {
		w.container, w.text = word, bytes.TrimPrefix(rest, []byte{' '})
	}
	if word, rest, _ = bytes.Cut(w.text, []byte{' '}); len(word) >= len("2006-01-02T15:04:05Z") && word[4] == '-' {
		if _, err := time.Parse(time.RFC3339, string(word)); err == nil {
			w.time, w.text = word, rest
			stream, rest, _ := bytes.Cut(rest, []byte{' '})
			tag, rest, _ := bytes.Cut(rest, []byte{' '})
			if tag, _, _ = bytes.Cut(tag, []byte{':'}); isStream(stream) && (string(tag) == "F" || string(tag) == "P") {
				w.stream, w.partial, w.text = stream, tag[0] == 'P', rest
			}
		}
	}
	return w, len(w.text) < len(line)
}

// isContainerName keeps a text log's level from being taken for one.
func isContainerName(word []byte) bool {
	return len(word) > 0 && !bytes.ContainsAny(word, `{["=:`) && !isLevel(word)
}

func isStream(name []byte) bool { return string(name) == "stdout" || string(name) == "stderr" }

func cutDocker(line []byte) (w wrapping, ok bool) {
	c := jsoncursor.Cursor{Data: line}
	for key := range c.Fields() {
		switch string(key) {
		case "log":
			w.text = c.Text()
		case "stream":
			w.stream = c.Text()
		case "time":
			w.time = c.Text()
		case "attrs":
			w.labels = c.Raw()
		default:
			return w, false // a shipper's record, which is a JSON log like any other
		}
	}
	// Docker splits at 16 KiB, and ends only the last part with a line break.
	w.partial = len(w.text) >= 16000 && !bytes.HasSuffix(w.text, scan.Newline)
	return w, c.Err == nil && c.Fault == "" && c.AtEnd() && isStream(w.stream)
}

// IsContainer takes plain text only in a wrapping that nothing else looks like.
func IsContainer(head []byte, options pipeline.Options) bool {
	b, votes, sure := newProbe(options), 0, false
	for line := range firstLines(head) {
		w, ok := cutWrapping(line)
		if !ok {
			votes--
			continue
		}
		b.reset()
		added, isSpan := b.addLine(w.text)
		votes, sure = votes+1, sure || added || isSpan || w.stream != nil || w.pod != nil
	}
	return sure && votes >= 0
}

// betweenWholeLines keeps the parts of a split line in one chunk.
func betweenWholeLines(text []byte) scan.Cut {
	for end := scan.LastLineBreak(text); end >= 0; {
		start := scan.LastLineBreak(text[:end])
		if w, _ := cutWrapping(bytes.TrimSuffix(text[start+1:end], []byte{'\r'})); !w.partial {
			return scan.Cut{At: end + 1}
		}
		end = start
	}
	return scan.Cut{}
}

func ReadContainer(p *pipeline.Pipeline, in *bufio.Reader, _ pipeline.Options) error {
	return readLines(p, in, betweenWholeLines, func(b *logBuilder) func([]byte, int) {
		return (&containerLog{logBuilder: b}).line
	})
}

type containerLog struct {
	*logBuilder
	// begun has the split line, if any, of stdout and of stderr.
	begun [2]struct {
		wrapping
		number int
	}
}

func (d *containerLog) line(line []byte, number int) {
	if line == nil {
		for _, begun := range d.begun {
			if begun.number > 0 {
				d.record(begun.wrapping, begun.number)
			}
		}
		return
	}
	w, ok := cutWrapping(line)
	if !ok {
		d.bareLine(line, number)
		return
	}
	begun := &d.begun[0]
	if string(w.stream) == "stderr" {
		begun = &d.begun[1]
	}
	if begun.number > 0 {
		begun.text = append(begun.text, w.text...)
	} else {
		begun.wrapping, begun.number = w, number
		begun.text = slices.Clip(w.text)
	}
	if !w.partial {
		d.record(begun.wrapping, begun.number)
		begun.number = 0
	}
}

func (d *containerLog) record(w wrapping, number int) {
	if scan.IsBlank(w.text) {
		return
	}
	d.reset()
	add := func(key string, text []byte) {
		if len(text) > 0 {
			d.add(d.role([]byte(key)), event.String, text)
		}
	}
	add("k8s.pod.name", w.pod)
	add("container.name", w.container)
	add("time", w.time)
	add("log.iostream", w.stream)
	add("log", w.text)
	if len(w.labels) > 0 {
		d.addObject(&jsoncursor.Cursor{Data: w.labels})
	}
	d.build(d.NextSource(number))
}
