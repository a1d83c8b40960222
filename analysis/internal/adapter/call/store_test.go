package call

import "testing"

func TestOnlyHostAndPortAreTakenFromAConnectionString(t *testing.T) {
	for text, want := range map[string][2]string{
		"postgres://ann:secret@db:6432/shop":                    {"db", "6432"},
		"postgres://ann:p@secret/x@db/shop?sslmode=off":         {"db", ""},
		"redis://:c2VjcmV0==@db:6380":                           {"db", "6380"},
		"mongodb://ann:secret@db:1,other:2/shop":                {"db", "1"},
		"postgres://ann:secret@[2001:db8::1]:5432/shop":         {"2001:db8::1", "5432"},
		"ann:secret@tcp(db:3307)/shop":                          {"db", "3307"},
		"jdbc:postgresql://db/shop?user=ann&password=p@secret":  {"db", ""},
		"jdbc:sqlserver://db:1434;user=ann;password=p@secret":   {"db", "1434"},
		"db:6380,password=p@secret":                             {"db", "6380"},
		"host=db user=ann password=p@secret":                    {"db", ""},
		"password='a host=secret ' host=db":                     {"db", ""},
		"host=/run/postgresql password=p@secret":                {},
		"User ID=ann;Password=p@secret;Data Source=tcp:db,1434": {"db", "1434"},
		`Password="a;Server=secret;";Server=db`:                 {"db", ""},
		"Pwd={a;Server=secret;};Server=db":                      {"db", ""},
		"Password=p@secret;Database=shop":                       {},
	} {
		for _, p := range []place{{connection: text}, {server: text}} {
			if host, port := serverOf(p); [2]string{host, port} != want {
				t.Errorf("%s: got %q and %q, want %q", text, host, port, want)
			}
		}
	}
}
