package receiver

import (
	"fmt"
	"strings"
	"testing"

	"github.com/causal/causal/event/secret"
)

func TestRequestsLoseTheirCredentials(t *testing.T) {
	const body = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"01","spanId":"01","name":"redis://:MARK@cache"}]}]}]}`
	request, a := decode(t.Context(), []byte(body), jsonEncoding)
	if len(request) != 1 || a.message != "" {
		t.Fatalf("got %d batches and %+v", len(request), a)
	}
	if all := fmt.Sprint(*request[0]); strings.Contains(all, "MARK") || !strings.Contains(all, secret.Code) {
		t.Error(all)
	}
}
