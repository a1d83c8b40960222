package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/causal/causal/event"
	"github.com/causal/causal/event/secret"
	"github.com/causal/causal/ingest"
)

// reader hands the batches of each source to emit, and keeps the Report.
type reader struct {
	options Options
	emit    func(*event.Batch) error
	report  Report
	meter   meter
	masker  secret.Masker
}

func readSources(ctx context.Context, sources []source, options Options, emit func(*event.Batch) error) (Report, error) {
	r := &reader{options: options, emit: emit, meter: newMeter(sources, options.Progress)}
	// skipped holds, for each file so far, why it was passed over, or "".
	skipped := map[string]string{}
	fruitful := map[string]bool{}
	for _, s := range sources {
		cause, seen := skipped[s.name]
		if !seen || cause != "" && s.folder == "" {
			var err error
			if cause, err = r.readOrSkip(ctx, s); err != nil {
				return Report{}, err
			}
			skipped[s.name] = cause
		}
		fruitful[s.folder] = fruitful[s.folder] || cause == ""
	}
	if i := slices.IndexFunc(sources, func(s source) bool { return !fruitful[s.folder] }); i >= 0 {
		s := sources[i]
		return Report{}, fmt.Errorf("%s: no file in the folder holds spans or log records (first: %s: %s)", s.folder, s.name, skipped[s.name])
	}
	return r.report, nil
}

// finish notes an input that was read to its end, and what was masked in it.
func (r *reader) finish(file File) error {
	r.report.Files = append(r.report.Files, file)
	if masked := r.masker.Report(event.Source{File: file.Name}); masked != nil {
		return r.send(&event.Batch{Problems: masked})
	}
	return nil
}

// readOrSkip returns the cause when it passes over a file of a folder.
func (r *reader) readOrSkip(ctx context.Context, s source) (cause string, err error) {
	if cause = s.skip; cause == "" {
		err = r.read(ctx, s.name)
		if s.folder == "" || !holdsNothing(err) {
			return "", err
		}
		cause = strings.TrimPrefix(err.Error(), s.name+": ")
	}
	return cause, r.skip(s.name, cause)
}

func holdsNothing(err error) bool {
	return errors.Is(err, ingest.ErrUnrecognized) || errors.Is(err, ingest.ErrNoRecords)
}

func (r *reader) skip(name, cause string) error {
	problem := event.Problem{Code: SkippedFile, Message: cause, Source: event.Source{File: name}, Count: 1}
	if err := refuseSkipped(problem); err != nil && r.options.Strict {
		return err
	}
	return r.send(&event.Batch{Problems: []event.Problem{problem}})
}

func (r *reader) send(batch *event.Batch) error {
	r.report.Problems = append(r.report.Problems, batch.Problems...)
	return r.emit(batch)
}

func (r *reader) read(ctx context.Context, name string) error {
	in, err := r.open(name)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	// Closing ends a read that waits on a pipe or a terminal.
	defer context.AfterFunc(ctx, func() { _ = in.Close() })()
	return r.readMembers(ctx, name, r.metered(in))
}

// readFile reads what is no archive. The path is its ingest.Options.Path.
func (r *reader) readFile(ctx context.Context, name, path string, in io.Reader) (err error) {
	file, options := File{Name: name}, r.options.Ingest
	options.Path = path
	// Problems wait for the first record: a file without one leaves nothing behind.
	var held []*event.Batch
	file.Format, err = ingest.Read(ctx, name, in, options, func(batch *event.Batch) error {
		r.masker.Batch(batch)
		if err := refuseDamage(batch.Problems); err != nil && r.options.Strict {
			return err
		}
		file.count(batch)
		for held = append(held, batch); len(held) > 0 && file.Spans+file.Logs > 0; held = held[1:] {
			if err := r.send(held[0]); err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, ingest.ErrUnrecognized) && strings.Contains(err.Error(), "SQLite format 3") {
		return fmt.Errorf("%s: %w: it is a database, which needs --db", name, ingest.ErrUnrecognized)
	}
	if err != nil {
		r.masker = secret.Masker{}
		return secret.Error(err)
	}
	return r.finish(file)
}

func (f *File) count(batch *event.Batch) {
	f.Spans += len(batch.Spans)
	f.Logs += len(batch.Logs)
	for _, p := range batch.Problems {
		if p.Skipped {
			f.Skipped += p.Count
		}
	}
}

func (r *reader) open(name string) (io.ReadCloser, error) {
	if name == stdinName {
		out, in := io.Pipe()
		go func() {
			_, err := io.Copy(in, r.options.Stdin)
			in.CloseWithError(err)
		}()
		return out, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, fileError(name, err)
	}
	return file, nil
}
