package causalsql

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/causal/causal/sdk/go/internal/dbspan"
)

// systems are known by a part of the driver's name, or else of its type's.
var systems = []struct{ part, system string }{
	{"sqlite", dbspan.SQLite}, {"libsql", dbspan.SQLite},
	{"pgx", dbspan.PostgreSQL}, {"postgres", dbspan.PostgreSQL},
	{"*stdlib.", dbspan.PostgreSQL}, {"*pq.", dbspan.PostgreSQL}, {"pgdriver.", dbspan.PostgreSQL},
	{"mariadb", dbspan.MariaDB}, {"mysql", dbspan.MySQL},
	{"sqlserver", dbspan.SQLServer}, {"mssql", dbspan.SQLServer}, {"azuresql", dbspan.SQLServer},
	{"oracle", "oracle.db"}, {"godror", "oracle.db"}, {"clickhouse", "clickhouse"},
}

func systemOf(name string, d driver.Driver) string {
	for _, text := range []string{name, fmt.Sprintf("%T", d)} {
		for _, known := range systems {
			if strings.Contains(strings.ToLower(text), known.part) {
				return known.system
			}
		}
	}
	return "other_sql"
}

var (
	autocommitOff = regexp.MustCompile(`(?i)[?&]autocommit=(0|off|false)(&|$)`)
	urlScheme     = regexp.MustCompile(`^\w+://`)
	// As in MySQL's driver, the database follows the last slash, and the address the last @ before that.
	mysqlDSN = regexp.MustCompile(`^(?s:.*@)?(?:\w+(?:\(([^@()]*)\))?)?/([^/?@]*)(?:\?[^/]*)?$`)
	// The settings of libpq are parted by spaces, and those of ADO and ODBC by semicolons.
	spacedSetting    = regexp.MustCompile(`(?s)^\s*(\w+)\s*=\s*('(?:\\.|[^'\\])*'|(?:\\.|[^\s'\\])*)(?:\s+|$)`)
	semicolonSetting = regexp.MustCompile(`^(?:odbc:)?\s*([\w ]+?)\s*=\s*("(?:""|[^"])*"|\{(?:\}\}|[^}])*\}|[^;"{]*)\s*(?:;|$)`)
)

// locate reads a data source name. What it does not understand it leaves out, since it may be a credential.
func locate(system, dsn string) dbspan.Store {
	switch {
	case dsn == "":
		return dbspan.Store{}
	case urlScheme.MatchString(dsn) && !strings.HasPrefix(dsn, "file:"):
		return locateURL(system, dsn)
	case system == dbspan.SQLite:
		return dbspan.Store{Namespace: sqliteFile(dsn)}
	case system == dbspan.MySQL || system == dbspan.MariaDB:
		if match := mysqlDSN.FindStringSubmatch(dsn); match != nil {
			return storeAt(match[1], "", match[2])
		}
	case system == dbspan.PostgreSQL:
		set := settings(spacedSetting, dsn)
		return storeAt(set["host"], set["port"], set["dbname"])
	case system == dbspan.SQLServer:
		set := settings(semicolonSetting, dsn)
		host, port, _ := strings.Cut(strings.TrimPrefix(cmp.Or(set["server"], set["data source"]), "tcp:"), ",")
		return storeAt(host, cmp.Or(port, set["port"]), cmp.Or(set["database"], set["initial catalog"]))
	}
	return dbspan.Store{}
}

func locateURL(system, dsn string) dbspan.Store {
	u, err := url.Parse(dsn)
	// An @ after the host means that an unescaped password was taken for it.
	if err != nil || u.User == nil && strings.Contains(dsn, "@") || strings.Contains(u.Path+u.Fragment, "@") {
		return dbspan.Store{}
	}
	query, path := u.Query(), strings.TrimPrefix(u.Path, "/")
	if system == dbspan.SQLServer {
		path = "" // it names an instance
	}
	return storeAt(cmp.Or(query.Get("host"), u.Host), query.Get("port"), cmp.Or(query.Get("dbname"), query.Get("database"), path))
}

// sqliteFile is absolute, so that processes in different folders agree on it.
func sqliteFile(dsn string) string {
	file, query, _ := strings.Cut(strings.TrimPrefix(dsn, "file:"), "?")
	if file == "" || file == ":memory:" || strings.Contains(query, "mode=memory") {
		return file
	}
	if absolute, err := filepath.Abs(file); err == nil {
		return absolute
	}
	return file
}

func settings(setting *regexp.Regexp, dsn string) map[string]string {
	set := map[string]string{}
	for match := setting.FindStringSubmatch(dsn); match != nil; match = setting.FindStringSubmatch(dsn) {
		set[strings.ToLower(match[1])] = strings.Trim(match[2], `'"{} `)
		dsn = dsn[len(match[0]):]
	}
	return set
}

// storeAt takes the first of several hosts.
func storeAt(host, port, database string) dbspan.Store {
	host, _, _ = strings.Cut(host, ",")
	port, _, _ = strings.Cut(port, ",")
	if name, number, err := net.SplitHostPort(host); err == nil {
		host, port = name, number
	}
	number, _ := strconv.Atoi(port)
	return dbspan.Store{Address: strings.Trim(host, "[]"), Port: number, Namespace: database}
}
