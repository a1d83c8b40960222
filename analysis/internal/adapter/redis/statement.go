package redis

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/adapter/redis/command"
)

// connecting matches the names that clients give to opening a connection.
var connecting = regexp.MustCompile(`(?i)\b(dial|connect|create)$`)

var styles = [...]command.Style{call.Wire: command.Wire, call.KeyOnly: command.KeyOnly, call.Method: command.PHP}

func appendCommands(commands []command.Command, c *call.Call) []command.Command {
	style := styles[c.Library.Arguments]
	switch {
	case c.Text == "" && connecting.MatchString(c.Record.Name):
		return commands
	case strings.Contains(c.Text, "\n"):
		size, _ := strconv.Atoi(c.Record.Attrs.Text("db.operation.batch.size", "db.redis.pipeline_length", "db.redis.num_cmd"))
		return append(commands, readLines(c.Text, style, c.Record.Name, c.Operation(), size)...)
	}
	return command.Append(commands, cmp.Or(c.Text, c.Operation(), c.Record.Name), style)
}

var (
	ofPipeline = regexp.MustCompile(`(?i)^(?:redis\W)?(?:pipeline|multi|batch|transaction)\b`)
	// clientName may stand before the commands in a span's name.
	clientName = regexp.MustCompile(`(?i)^(?:(?:io)?redis|valkey)\W(?:pipeline )?`)
)

// readLines reads a statement of several lines. Nothing in it is quoted, so only
// the span can tell a further command from a line of a value: by its name, its
// operation, or its size, which is 0 if unknown. Lines that it leaves in doubt
// become one unknown command.
func readLines(text string, style command.Style, name, operation string, size int) []command.Command {
	const mostListed = 10 // go-redis names no more
	first, _, _ := strings.Cut(text, " ")
	words := strings.Fields(clientName.ReplaceAllString(name, ""))
	isFirst := func(word string) bool { return strings.EqualFold(word, first) }
	if size == 1 && !strings.HasPrefix(strings.ToUpper(text), "MULTI") || size == 0 && len(words) == 1 && isFirst(words[0]) && !ofPipeline.MatchString(name) {
		return []command.Command{command.ParseOne(text, style)}
	}
	listed := len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !command.IsName(word) })
	pipeline := size > 0 || listed && len(words) > 1 || ofPipeline.MatchString(name) || ofPipeline.MatchString(operation) || ofPipeline.MatchString(text)
	listed = listed && len(words) > 1 && len(words) < mostListed
	commands := command.AppendAmong(nil, text, style, func(sent string) bool {
		return !listed || frames(sent) || slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, sent) })
	})
	counted := 0
	for i := range commands {
		if !frames(commands[i].Name) {
			counted++
		}
	}
	if pipeline && (size == 0 || counted <= size) {
		return commands
	}
	sure := command.AppendAmong(nil, text, style, func(sent string) bool { return pipeline && frames(sent) })
	if single := !pipeline && (isFirst(operation) || len(words) > 0 && isFirst(words[0])); single || len(sure) == len(commands) {
		return sure
	}
	return append(sure, command.Command{Effect: command.Unknown})
}

// frames reports whether a command is one that libraries leave out of a pipeline's name and size.
func frames(name string) bool {
	return strings.EqualFold(name, "MULTI") || strings.EqualFold(name, "EXEC")
}
