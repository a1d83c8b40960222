package ingest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/causal/causal/event"
)

// tarOf and zipOf take names and contents in turn.
func tarOf(files ...string) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for file := range slices.Chunk(files, 2) {
		must(0, w.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))}))
		must(io.WriteString(w, file[1]))
	}
	must(0, w.Close())
	return archive.Bytes()
}

func zipOf(files ...string) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for file := range slices.Chunk(files, 2) {
		must(io.WriteString(must(w.CreateHeader(&zip.FileHeader{Name: file[0]})), file[1]))
	}
	must(0, w.Close())
	return archive.Bytes()
}

// walked lists "member:message" for each record.
func walked(in io.Reader) (string, error) {
	var list []string
	err := Walk("in", in, func(m Member) error {
		if m.Content == nil {
			return nil
		}
		_, err := Read(context.Background(), m.Name, m.Content, Options{}, func(b *event.Batch) error {
			for _, log := range b.Logs {
				list = append(list, m.Name+":"+log.Body)
			}
			return nil
		})
		return err
	})
	return strings.Join(list, " "), err
}

func TestArchivesReadAsFolders(t *testing.T) {
	files := []string{
		"./d/", "", "./d/a.log", `{"msg":"a"}`, "__MACOSX/d/._a.log", "x", "d/._a.log", "x", "d/.DS_Store", "x",
		`..\b.gz`, string(gzipOf([]byte(`{"msg":"b"}`))), "in.zip", string(zipOf("c", `{"msg":"c"}`)),
	}
	for _, archive := range [][]byte{zipOf(files...), gzipOf(zipOf(files...)), tarOf(files...), gzipOf(tarOf(files...)), zstdOf(tarOf(files...))} {
		for _, in := range []io.Reader{bytes.NewReader(archive), bytes.NewBuffer(archive)} {
			equal(t, must(walked(in)), "d/a.log:a b.gz:b in.zip/c:c")
		}
	}
	equal(t, must(walked(bytes.NewReader(zstdOf([]byte(`{"msg":"a"}`))))), ":a")
}

func TestBadArchivesAreErrors(t *testing.T) {
	files := []string{"a", `{"msg":"first"}`, "b", `{"msg":"second"}`}
	encrypted := zipOf(files...)
	encrypted[bytes.Index(encrypted, []byte("PK\x01\x02"))+8] |= 1
	checksum := gzipOf(tarOf(files...))
	checksum[len(checksum)-6]++
	nested := zipOf(files...)
	for range 3 {
		nested = tarOf("x", string(nested))
	}
	for want, archive := range map[string][]byte{
		"in/a: it is encrypted":     encrypted,
		"zip: checksum error":       bytes.Replace(zipOf(files...), []byte("second"), []byte("sekond"), 1),
		"gzip: invalid checksum":    checksum,
		"more data follows its end": append(tarOf(files...), tarOf(files...)...),
		"nested more than 3 deep":   nested,
		"spreadsheet":               zipOf("[Content_Types].xml", "<a/>"),
	} {
		_, err := walked(bytes.NewReader(archive))
		contains(t, err, want)
	}
	// Wherever an archive is cut before the mark of its end, that is said.
	for _, archive := range [][]byte{tarOf(files...)[:2048], zipOf(files...)[:len(zipOf(files...))-1]} {
		for end := len(archive); end >= len(archive)/4; end -= 32 {
			_, err := walked(bytes.NewReader(archive[:end]))
			contains(t, err, "archive is cut off or damaged")
		}
	}
}

func TestAnArchivesFilesShareOneLimit(t *testing.T) {
	var packed bytes.Buffer
	encoder := must(zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest)))
	w, zeros := tar.NewWriter(encoder), make([]byte, 1<<20)
	must(0, w.WriteHeader(&tar.Header{Name: "big", Size: 32 << 20}))
	for range 32 {
		must(w.Write(zeros))
	}
	must(0, errors.Join(w.Close(), encoder.Close()))
	var files []string
	for i := range 12 {
		files = append(files, fmt.Sprint(i), packed.String())
	}
	visited := 0
	err := Walk("in", bytes.NewReader(zstdOf(tarOf(files...))), func(Member) error { visited++; return nil })
	contains(t, err, "unpacks to more than")
	equal(t, visited >= 8 && visited < 12, true)
}

func FuzzArchive(f *testing.F) {
	files := []string{"d/a", `{"msg":"a"}`, "b", string(gzipOf(tarOf("c", "msg=c n=1")))}
	for _, seed := range [][]byte{zipOf(files...), tarOf(files...), zstdOf(tarOf(files...))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		err := Walk("in", bytes.NewReader(input), func(m Member) error {
			if strings.Contains("/"+m.Name+"/", "/../") || strings.HasPrefix(m.Name, "/") {
				t.Fatalf("the name %q leaves its archive", m.Name)
			}
			return nil
		})
		if err != nil && !strings.HasPrefix(err.Error(), "in") {
			t.Fatalf("the error %q does not name the input", err)
		}
	})
}
