package causal

import (
	"bufio"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"

	"github.com/felixge/httpsnoop"
)

// shortReply is the size of net/http's buffer. A reply within it that is not
// flushed leaves only when its handler returns.
const shortReply = 4096

// reply calls prepare just before a reply's header is fixed. net/http fixes it
// at the first write, long before a short reply leaves, and a clock taken then
// would deny that the rest of the handler came first. So reply holds back the
// status and up to room bytes.
type reply struct {
	w       http.ResponseWriter
	prepare func()
	room    int

	header   http.Header // as of the first write, or nil before that
	status   int         // or 0 if the handler gave none
	body     []byte
	released bool
}

// serve runs a handler, and reports whether the reply began to leave before it returned.
func (r *reply) serve(next http.Handler, request *http.Request) (early bool) {
	defer r.release()
	next.ServeHTTP(httpsnoop.Wrap(r.w, httpsnoop.Hooks{
		WriteHeader: func(httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc { return r.writeHeader },
		Write: func(write httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(b []byte) (int, error) {
				if r.hold(b) {
					return len(b), nil
				}
				r.release()
				return write(b)
			}
		},
		ReadFrom: func(readFrom httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(source io.Reader) (int64, error) { r.release(); return readFrom(source) }
		},
		Flush: func(flush httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() { r.release(); flush() }
		},
		Hijack: func(hijack httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) { r.release(); return hijack() }
		},
	}), request)
	return r.released
}

func (r *reply) writeHeader(status int) {
	switch {
	case r.header != nil && !r.released: // a second status counts for nothing
	case r.released, status < http.StatusOK && status != http.StatusSwitchingProtocols:
		r.w.WriteHeader(status)
	case r.room == 0 || status == http.StatusSwitchingProtocols:
		r.release()
		r.w.WriteHeader(status)
	default:
		r.header, r.status = r.w.Header().Clone(), status
	}
}

// hold leaves to net/http a write that it would refuse for its status.
func (r *reply) hold(b []byte) bool {
	if r.released || len(r.body)+len(b) >= r.room || r.status == http.StatusNoContent || r.status == http.StatusNotModified {
		return false
	}
	if r.header == nil {
		r.header = r.w.Header().Clone()
	}
	r.body = append(r.body, b...)
	return true
}

func (r *reply) release() {
	if r.released {
		return
	}
	r.released = true
	if r.header == nil {
		r.prepare()
		return
	}
	// What the handler set after its first write is a trailer, or too late.
	fields := r.w.Header()
	late := maps.Clone(fields)
	maps.DeleteFunc(late, func(key string, values []string) bool { return slices.Equal(values, r.header[key]) })
	clear(fields)
	maps.Copy(fields, r.header)
	r.prepare()
	if r.status != 0 {
		r.w.WriteHeader(r.status)
	}
	if r.status == 0 || len(r.body) > 0 {
		_, _ = r.w.Write(r.body) // a broken connection fails the next write too
	}
	maps.Copy(fields, late)
}
