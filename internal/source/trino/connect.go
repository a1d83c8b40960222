package trino

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	client "github.com/trinodb/trino-go-client/trino"

	"github.com/causal/causal/event/secret"
)

// The environment variables that hold the credentials.
const (
	envUser     = "TRINO_USER"
	envPassword = "TRINO_PASSWORD"
	envToken    = "TRINO_TOKEN"
)

// cluster runs queries, and keeps the credentials out of their errors.
type cluster struct {
	db      *sql.DB
	secrets []string
	// bytes counts the text of all results.
	bytes int64
}

// connect sends nothing yet. Its errors never quote the address, which may hold a password.
func connect(address string, getenv func(string) string) (*cluster, error) {
	server, err := url.Parse(strings.TrimSpace(address))
	switch {
	case err != nil || server.Scheme != "http" && server.Scheme != "https" || server.Host == "":
		return nil, errors.New("--trino needs a URL such as https://trino.example.com:8443")
	case server.User != nil || server.RawQuery != "" || server.Fragment != "":
		return nil, fmt.Errorf("--trino takes no user, password or parameters in its URL; set %s, and %s or %s", envUser, envPassword, envToken)
	case strings.Trim(server.Path, "/") != "":
		return nil, errors.New("--trino takes no path in its URL; name the catalog and schema in --table")
	}
	user, password, token := getenv(envUser), getenv(envPassword), strings.TrimSpace(getenv(envToken))
	switch {
	case password != "" && token != "":
		return nil, fmt.Errorf("set %s or %s, not both", envPassword, envToken)
	case password+token != "" && server.Scheme != "https":
		return nil, fmt.Errorf("%s and %s are sent only to an https URL", envPassword, envToken)
	case password != "" && user == "":
		return nil, fmt.Errorf("%s needs %s", envPassword, envUser)
	case password != "":
		server.User = url.UserPassword(user, password)
	case user != "" || token == "": // a token names its own user
		server.User = url.User(cmp.Or(user, "causal"))
	}
	server.Path = ""
	// An explicit PREPARE would carry the query in a header, which is too small for it.
	connector, err := client.NewConnector(&client.Config{
		ServerURI: server.String(), Source: "causal", TimeZone: "UTC", AccessToken: token, DisableExplicitPrepare: true,
	})
	c := &cluster{secrets: []string{password, url.QueryEscape(password), token}}
	if err != nil {
		return nil, c.explain(err)
	}
	c.db = sql.OpenDB(connector)
	return c, nil
}

// each runs a query, and visits each row as text.
func (c *cluster) each(ctx context.Context, query string, args []any, visit func(columns []string) error) error {
	rows, err := c.db.QueryContext(ctx, query, args...)
	if err != nil {
		return cmp.Or(ctx.Err(), c.explain(err))
	}
	defer func() { _ = rows.Close() }()
	names, err := rows.Columns()
	if err != nil {
		return cmp.Or(ctx.Err(), c.explain(err))
	}
	columns, targets := make([]string, len(names)), make([]any, len(names))
	for i := range columns {
		targets[i] = &columns[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return cmp.Or(ctx.Err(), c.explain(err))
		}
		c.bytes += int64(len(columns[0]))
		if err := visit(columns); err != nil {
			return err
		}
	}
	return cmp.Or(ctx.Err(), c.explain(rows.Err()))
}

// explain gives the cause of a failure in Trino's words, without the credentials.
func (c *cluster) explain(err error) error {
	if err == nil {
		return nil
	}
	text := strings.TrimPrefix(err.Error(), "trino: ")
	failure, failed := errors.AsType[*client.ErrQueryFailed](err)
	if cause, ok := errors.AsType[*client.ErrTrino](err); ok {
		text = placeInQuery.ReplaceAllString(cause.Message, "")
	} else if cause, ok := errors.AsType[*url.Error](err); ok {
		text = "no answer: " + cause.Err.Error()
	} else if failed && (failure.StatusCode == http.StatusUnauthorized || failure.StatusCode == http.StatusForbidden) {
		text = fmt.Sprintf("the server refused the credentials (%d); set %s, and %s or %s", failure.StatusCode, envUser, envPassword, envToken)
	} else if failed && failure.StatusCode != 0 {
		text = fmt.Sprintf("the server answered %d %s", failure.StatusCode, http.StatusText(failure.StatusCode))
	}
	for _, own := range c.secrets {
		if own != "" {
			text = strings.ReplaceAll(text, own, "(hidden)")
		}
	}
	return errors.New("Trino: " + secret.Message(text))
}
