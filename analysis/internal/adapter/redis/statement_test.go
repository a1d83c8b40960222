package redis

import (
	"strings"
	"testing"

	"github.com/causal/causal/analysis/internal/adapter/redis/command"
)

func TestLinesOfAValueAreNoCommands(t *testing.T) {
	const note = "SET note hi\nDEL x"
	for _, c := range []struct {
		text, name, operation string
		size                  int
		want                  string
	}{
		{note, "SET", "", 0, "SET"},
		{note, "redis-SET", "", 0, "SET"},
		{note, "SET note", "", 0, "SET"},
		{note, "cache", "SET", 0, "SET"},
		{note, "pipeline", "", 1, "SET"},
		{note, "cache", "", 0, "SET unknown"},
		{note, "SET DEL", "", 0, "SET DEL"},
		{note, "pipeline", "", 0, "SET DEL"},
		{note, "SET", "", 2, "SET DEL"},
		{note + "\nGET a", "SET GET", "", 2, "SET GET"},
		{note + "\nGET a", "redis.pipeline set get", "", 2, "SET GET"},
		{note + "\nGET a", "pipeline", "", 2, "SET unknown"},
		{"SET a ?\nDEL x", "cache", "", 0, "SET DEL"},
		{"MULTI\nSET a 1\nDEL x\nEXEC", "cache", "", 0, "MULTI SET DEL EXEC"},
	} {
		var names []string
		for _, cmd := range readLines(c.text, command.Wire, c.name, c.operation, c.size) {
			if cmd.Effect == command.Unknown {
				cmd.Name = "unknown"
			}
			names = append(names, cmd.Name)
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
