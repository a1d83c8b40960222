package load

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/causal/causal/ingest"
)

var hiddenFolder = regexp.MustCompile(`^(?:.*?/)??\.[^/]*/`)

// readMembers reads an archive as a folder, and any other input as a file.
func (r *reader) readMembers(ctx context.Context, name string, in io.Reader) error {
	whole, folder, before := wholePath(name), name, len(r.report.Files)
	if name == stdinName {
		folder = whole
	}
	// What is skipped waits for the end: an archive without records is skipped as one file.
	var skipped []source
	hidden := map[string]bool{}
	err := ingest.Walk(folder, in, func(m ingest.Member) error {
		s := source{name: folder + "/" + m.Name}
		switch within := hiddenFolder.FindString(m.Name); {
		case m.Name == "":
			return r.readFile(ctx, name, whole, m.Content)
		case hidden[within]:
			return ctx.Err()
		case within != "":
			s.name, s.skip, hidden[within] = folder+"/"+strings.TrimSuffix(within, "/"), skipHidden, true
		case m.Content == nil:
			s.skip = skipIrregular
		default:
			err := r.readFile(ctx, s.name, whole+"/"+m.Name, m.Content)
			if !holdsNothing(err) {
				return err
			}
			s.skip = strings.TrimPrefix(err.Error(), s.name+": ")
		}
		skipped = append(skipped, s)
		return ctx.Err()
	})
	switch {
	case err != nil:
		return cmp.Or(ctx.Err(), err)
	case len(r.report.Files) > before:
	case len(skipped) == 0:
		return fmt.Errorf("%s: %w", name, ingest.ErrNoRecords)
	default:
		return fmt.Errorf("%s: %w in any file of the archive (first: %s: %s)", name, ingest.ErrNoRecords, skipped[0].name, skipped[0].skip)
	}
	for _, s := range skipped {
		if err := r.skip(s.name, s.skip); err != nil {
			return err
		}
	}
	return nil
}

// metered counts what is read of an input, and lets a regular file be read at any place.
func (r *reader) metered(in io.Reader) io.Reader {
	if file, ok := in.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return &meteredFile{file, &r.meter, info.Size(), 0}
		}
	}
	return io.TeeReader(in, &r.meter)
}

type meteredFile struct {
	file          *os.File
	meter         *meter
	size, counted int64
}

func (f *meteredFile) Size() int64 { return f.size }

func (f *meteredFile) Read(buffer []byte) (int, error) {
	n, err := f.file.Read(buffer)
	f.count(buffer[:n])
	return n, err
}

func (f *meteredFile) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(buffer, offset)
	f.count(buffer[:n])
	return n, err
}

// count stops at the file's size, since parts of a zip archive are read twice.
func (f *meteredFile) count(data []byte) {
	n, _ := f.meter.Write(data[:min(int64(len(data)), f.size-f.counted)])
	f.counted += int64(n)
}
