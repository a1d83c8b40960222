package lab

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// replay turns the lines of Redis's MONITOR into versions, holds and cachings. It shows
// commands in the order of their execution, and none of a transaction that was aborted.
func replay(log []string, h *history) error {
	holds := map[string]*hold{} // by token
	for at, line := range log {
		if strings.Contains(line, " lua] ") {
			continue // a script's own commands
		}
		_, command, _ := strings.Cut(line, `] "`)
		args := strings.Split(strings.TrimSuffix(command, `"`), `" "`)
		name, last := args[0], args[len(args)-1]
		var err error
		switch {
		case name == "set" && last == "nx":
			// A request asks until it is granted the lock, so its last attempt stands.
			holds[args[2]] = &hold{lock: args[1], token: args[2], granted: at, released: len(log)}
		case (name == "set" || name == "del") && strings.HasPrefix(args[1], cachePrefix):
			err = h.addCaching(args)
		case (name == "eval" || name == "evalsha" || name == "del") && holds[last] != nil:
			holds[last].released, holds[last].deleted = at, name == "del"
		case name == "set" || name == "hset" || name == "incrby":
			err = h.addVersion(args)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", line, err)
		}
	}
	for _, held := range holds {
		h.holds = append(h.holds, *held)
	}
	return nil
}

func rowOf(key string) (row, error) {
	table, number, _ := strings.Cut(key, ":")
	id, err := strconv.Atoi(number)
	return row{table: table, id: id}, err
}

// addCaching takes SET KEY VALUE@TOKEN … or DEL KEY TOKEN.
func (h *history) addCaching(args []string) error {
	r, err := rowOf(strings.TrimPrefix(args[1], cachePrefix))
	c := caching{token: args[2]}
	if value, token, fills := strings.Cut(args[2], "@"); fills && err == nil {
		c.token = token
		c.value, err = strconv.ParseInt(value, 10, 64)
	}
	h.cachings[r] = append(h.cachings[r], c)
	return err
}

func (h *history) addVersion(args []string) error {
	r, rowErr := rowOf(args[1])
	value, valueErr := strconv.ParseInt(args[len(args)-1], 10, 64)
	c := cell{row: r}
	switch args[0] {
	case "hset":
		c.column = args[2]
	case "incrby":
		value += h.valueBefore(c, len(h.versions[c]))
	}
	if value != initial {
		h.versions[c] = append(h.versions[c], value)
	}
	return errors.Join(rowErr, valueErr)
}
