package backend

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/causal/causal/event/secret"
)

// credentials are the headers of every request.
type credentials struct {
	header http.Header
	// secrets are the texts that must not be printed, the longest first.
	secrets []string
}

// variables lists those that the backend reads.
func (k Kind) variables() string {
	names := k.Variable("TOKEN")
	if k.tenantHeader != "" {
		names += ", " + k.Variable("TENANT")
	}
	return names + " and " + k.Variable("HEADERS")
}

func readCredentials(k Kind, server *url.URL, getenv func(string) string) (credentials, error) {
	c := credentials{header: http.Header{}}
	read := func(ending string) string { return strings.TrimSpace(getenv(k.Variable(ending))) }
	var lines []string
	if token := read("TOKEN"); token != "" {
		lines = append(lines, "Authorization: Bearer "+strings.TrimPrefix(token, "Bearer "))
	}
	if user := server.User; user != nil {
		password, _ := user.Password()
		lines = append(lines, "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
		c.secrets = append(c.secrets, cmp.Or(password, user.Username()))
	}
	if tenant := read("TENANT"); tenant != "" && k.tenantHeader != "" {
		lines = append(lines, k.tenantHeader+": "+tenant)
		c.secrets = append(c.secrets, strings.Split(tenant, "|")...)
	}
	for _, line := range slices.AppendSeq(lines, strings.Lines(read("HEADERS"))) {
		name, value, ok := strings.Cut(strings.TrimSpace(line), ":")
		if value = strings.TrimSpace(value); !ok && name == "" {
			continue
		}
		if !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return c, fmt.Errorf("%s make no valid headers; the last takes a NAME: VALUE on each line", k.variables())
		}
		c.header.Add(name, value)
		_, afterScheme, _ := strings.Cut(value, " ")
		c.secrets = append(c.secrets, value, afterScheme)
	}
	switch given := len(c.header.Values("Authorization")); {
	case given > 1:
		return c, fmt.Errorf("give --%s one of a password in its URL, %s and an Authorization header", k.Name, k.Variable("TOKEN"))
	case given == 1 && server.Scheme != "https" && !isLoopback(server.Hostname()):
		return c, fmt.Errorf("--%s sends a token or password only to an https URL, or to this machine", k.Name)
	}
	c.header.Set("Accept", "application/json")
	c.secrets = slices.DeleteFunc(c.secrets, func(text string) bool { return text == "" })
	slices.SortFunc(c.secrets, func(a, b string) int { return len(b) - len(a) })
	return c, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func (c credentials) scrub(text string) string {
	var pairs []string
	for _, value := range c.secrets {
		pairs = append(pairs, value, secret.StandIn)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
