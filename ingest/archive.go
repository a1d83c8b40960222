package ingest

import (
	"io"

	"github.com/causal/causal/ingest/internal/unpack"
)

// A Member is a file of an archive. Its Name is its path there, and its Content
// is nil for a link or a device.
type Member = unpack.Member

// Walk visits each file of a zip or tar archive, and of the archives in it, so
// that Read can take its Content. Any other input is one Member without a Name.
// Nothing is written to disk: a zip archive is held in memory unless r has
// ReadAt and Size, as an io.SectionReader does.
//
// Errors from visit are returned as they are. All others, such as that of an
// encrypted or damaged archive, begin with the name.
func Walk(name string, r io.Reader, visit func(Member) error) error {
	return unpack.Walk(name, r, visit)
}
