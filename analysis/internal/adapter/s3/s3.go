// Package s3 is the adapter for S3's objects.
package s3

import (
	"cmp"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/adapter/web"
	"github.com/causal/causal/analysis/internal/history"
)

type adapter struct{ *call.Reader }

// New returns the adapter.
func New(r *call.Reader) call.Adapter { return adapter{r} }

// ops are the methods on one object's content.
var ops = map[string]history.Op{
	"GetObject": history.Read, "HeadObject": history.Read,
	"PutObject": history.Write, "CopyObject": history.Write, "CompleteMultipartUpload": history.Write, "DeleteObject": history.Write,
}

// harmless begin the names of the other methods that change no object's content.
var harmless = []string{
	"Get", "Head", "List", "Select", "Create", "UploadPart", "AbortMultipartUpload", "PutBucket", "DeleteBucket",
	"PutObjectAcl", "PutObjectTagging", "DeleteObjectTagging", "PutObjectRetention", "PutObjectLegalHold", "RestoreObject",
}

// Read implements call.Adapter.
func (a adapter) Read(calls []*call.Call) {
	for _, c := range calls {
		attrs := c.Record.Attrs
		method, bucket := cmp.Or(c.Operation(), c.Record.Name), attrs.Text("aws.s3.bucket", "aws.bucket.name")
		method = method[strings.LastIndexAny(method, "./ ")+1:]
		op, known := ops[method]
		if !known {
			if !call.Begins(method, harmless...) {
				a.Unparsed(c, "", true)
			}
			continue
		}
		key := cmp.Or(attrs.Text("aws.s3.key"), a.RuleKey(c, bucket))
		if key != "" {
			key = strings.TrimPrefix(bucket+"/"+key, "/")
		}
		if source := strings.TrimPrefix(attrs.Text("aws.s3.copy_source"), "/"); source != "" && source != key {
			a.Add(a.New(c.Start, history.Read, c.Store, source), c.Outcome)
		}
		o, outcome := a.Operation(c, op, key), c.Outcome
		if method == "DeleteObject" {
			o.Flags |= history.Deletes | history.Idempotent
		}
		// A missing object is an error to the SDK, but still a read.
		if op == history.Read && attrs.Text("http.response.status_code", "http.status_code") == "404" {
			outcome = history.Done
		}
		a.Add(web.Conditionally(o, attrs), outcome)
	}
}

// Finish implements call.Adapter.
func (adapter) Finish() {}
