package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A Member is a file of an archive.
type Member struct {
	// Name is its path in the archive, or empty for an input that is no archive.
	Name string
	// Content is good until the next member. It is nil for a link or a device.
	Content io.Reader
}

// RandomAccess is an input from which a zip archive is read without holding it in memory.
type RandomAccess interface {
	io.ReaderAt
	Size() int64
}

const (
	tarBlock = 512
	// maxHeldZip bounds a zip archive that comes as a stream. Its index is at its end.
	maxHeldZip = 256 << 20
)

var (
	errHeldZip   = fmt.Errorf("a zip archive in a pipe or in another archive may have at most %d MiB; save it as a file", maxHeldZip>>20)
	errNesting   = fmt.Errorf("archives are nested more than %d deep", maxLayers)
	errEncrypted = errors.New("it is encrypted; unpack the archive with its password first")
)

// Walk visits each file of a zip or tar archive, and of the archives in it. Any
// other input is visited whole. Errors from visit are returned as they are, and
// all others begin with the name.
func Walk(name string, r io.Reader, visit func(Member) error) error {
	w := walker{name: name, visit: visit}
	top := &counted{Reader: r, allowance: &allowance{spent: map[int]int64{}}}
	file, _ := r.(RandomAccess)
	return w.walk("", top, file, 0)
}

type walker struct {
	name  string
	visit func(Member) error
}

func (w walker) fail(member string, err error) error {
	if member != "" {
		member = "/" + member
	}
	return fmt.Errorf("%s%s: %w", w.name, member, err)
}

func (w walker) walk(name string, in *counted, file RandomAccess, depth int) error {
	head, packed, err := in.look()
	switch {
	case err != nil:
		return w.fail(name, err)
	case !isTar(head) && !isZip(head):
		if name == "" {
			return w.visit(Member{Content: in.Reader})
		}
		return w.visit(Member{name, in})
	case depth == maxLayers:
		return w.fail(name, errNesting)
	}
	if packed {
		plain, err := decompress(bufio.NewReader(in), depth)
		if err != nil {
			return w.fail(name, damage("archive", err))
		}
		in, file = in.within(plain), nil
	}
	if isTar(head) {
		return w.walkTar(name, in, depth)
	}
	if file != nil {
		in.spent[0] = file.Size()
	} else if held, err := io.ReadAll(io.LimitReader(in, maxHeldZip+1)); err != nil {
		return w.fail(name, damage("zip archive", err))
	} else if file = bytes.NewReader(held); len(held) > maxHeldZip {
		return w.fail(name, errHeldZip)
	}
	return w.walkZip(name, in, file, depth)
}

func isTar(head []byte) bool {
	magic := head[min(257, len(head)):]
	return bytes.HasPrefix(magic, []byte("ustar\x00")) || bytes.HasPrefix(magic, []byte("ustar  \x00"))
}

// isZip also knows an empty archive, and the first part of a split one.
func isZip(head []byte) bool {
	return len(head) >= 4 && slices.Contains([]string{"PK\x03\x04", "PK\x05\x06", "PK\x07\x08"}, string(head[:4]))
}

func isGzip(head []byte) bool { return bytes.HasPrefix(head, []byte{0x1F, 0x8B}) }

func decompress(in *bufio.Reader, depth int) (io.Reader, error) {
	if head, _ := in.Peek(2); isGzip(head) {
		return gzip.NewReader(in)
	}
	return newZstd(in, maxZstdMemory>>(2*depth))
}

func (w walker) walkTar(name string, in *counted, depth int) error {
	for archive := tar.NewReader(in); ; {
		if _, err := io.Copy(io.Discard, in.within(archive)); err != nil {
			return w.fail(name, damage("tar archive", err))
		}
		before := in.size
		header, err := archive.Next()
		if errors.Is(err, io.EOF) && in.size-before < tarBlock {
			err = io.ErrUnexpectedEOF // the mark of its end is missing
		}
		switch {
		case errors.Is(err, io.EOF):
			// Reading on also has the compression's checksum checked.
			if _, err := io.Copy(onlyZeros{}, in); err != nil {
				return w.fail(name, damage("tar archive", err))
			}
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return w.fail(name, damage("tar archive", err))
		}
		member, wanted := memberName(name, header.Name)
		switch kind := header.Typeflag; {
		case !wanted, kind == tar.TypeDir, kind == tar.TypeXGlobalHeader:
			err = nil
		case kind == tar.TypeReg, kind == tar.TypeGNUSparse:
			err = w.walk(member, in.within(damageReader{archive, "tar archive"}), nil, depth+1)
		default:
			err = w.visit(Member{Name: member})
		}
		if err != nil {
			return err
		}
	}
}

type onlyZeros struct{}

func (onlyZeros) Write(data []byte) (int, error) {
	if len(bytes.TrimLeft(data, "\x00")) > 0 {
		return 0, errors.New("more data follows its end")
	}
	return len(data), nil
}

func (w walker) walkZip(name string, in *counted, file RandomAccess, depth int) error {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return w.fail(name, damage("zip archive", err))
	}
	if slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == "[Content_Types].xml" || f.Name == "mimetype" }) {
		// An office document is one file to its user, and Open says what to do with it.
		return w.visit(Member{name, io.NewSectionReader(file, 0, file.Size())})
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor(zstd.WithDecoderMaxWindow(maxZstdMemory>>(2*depth))))
	for _, f := range archive.File {
		if member, wanted := memberName(name, f.Name); wanted && !f.Mode().IsDir() {
			if err := w.zipMember(member, in, f, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w walker) zipMember(name string, in *counted, f *zip.File, depth int) error {
	const encrypted = 1
	if f.Flags&encrypted != 0 {
		return w.fail(name, errEncrypted)
	} else if !f.Mode().IsRegular() {
		return w.visit(Member{Name: name})
	}
	opened, err := f.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return w.fail(name, fmt.Errorf("the zip archive uses compression method %d, which is not read; unpack it first", f.Method))
	} else if err != nil {
		return w.fail(name, damage("zip archive", err))
	}
	defer func() { _ = opened.Close() }()
	content := in.within(damageReader{opened, "zip archive"})
	if err := w.walk(name, content, nil, depth+1); err != nil {
		return err
	}
	// Damage may be why a file was not recognised, and the checksum comes last.
	if _, err := io.Copy(io.Discard, content); err != nil {
		return w.fail(name, err)
	}
	return nil
}

// memberName keeps a path within its archive and fit to print. What macOS adds
// to describe the other files is not wanted.
func memberName(archive, given string) (name string, wanted bool) {
	name = path.Clean("/" + strings.Map(func(r rune) rune {
		if r == '\\' {
			return '/'
		} else if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, given))
	base := path.Base(name)
	wanted = !strings.Contains(name+"/", "/__MACOSX/") && !strings.HasPrefix(base, "._") && base != ".DS_Store"
	if name == "/" {
		name = "/unnamed"
	}
	return strings.TrimPrefix(archive+name, "/"), wanted
}

type damageError struct{ error }

func (e damageError) Unwrap() error { return e.error }

func damage(what string, err error) error {
	if _, said := errors.AsType[damageError](err); said || errors.Is(err, errExpansion) {
		return err
	}
	return damageError{fmt.Errorf("the %s is cut off or damaged: %v", what, err)} //nolint:errorlint // an EOF within must not pass for the end
}

// A damageReader says what a member's errors mean.
type damageReader struct {
	io.Reader
	what string
}

func (r damageReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damage(r.what, err)
	}
	return n, err
}
