package lab

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strconv"
	"strings"

	"github.com/redis/go-redis/extra/redisotel/v9"
	"github.com/redis/go-redis/v9"
	"go.opentelemetry.io/otel/trace"
)

// endOfRun is echoed to mark the end of the monitor's log.
const endOfRun = "end-of-run"

type redisStore struct {
	*server
	untraced *redis.Client
	monitor  net.Conn
	// log receives the lines of MONITOR, or is closed if they were cut short.
	log chan []string
}

func startRedis(context.Context) (store, error) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		return nil, errNotInstalled
	}
	s, err := newServer()
	if err != nil {
		return nil, err
	}
	r := &redisStore{server: s, log: make(chan []string, 1)}
	if err := r.open(program); err != nil {
		return nil, errors.Join(err, r.stop())
	}
	return r, nil
}

func (s *redisStore) open(program string) (err error) {
	if err := s.start(program, "--bind", "127.0.0.1", "--port", s.port, "--save", ""); err != nil {
		return err
	}
	s.untraced = s.client()
	if s.monitor, err = net.Dial("tcp", s.address()); err != nil {
		return err
	}
	if _, err := io.WriteString(s.monitor, "MONITOR\r\n"); err != nil {
		return err
	}
	lines := bufio.NewScanner(s.monitor)
	if !lines.Scan() || lines.Text() != "+OK" {
		return fmt.Errorf("MONITOR answered %q", lines.Text())
	}
	go func() {
		defer close(s.log)
		var log []string
		for lines.Scan() {
			if strings.Contains(lines.Text(), endOfRun) {
				s.log <- log
				return
			}
			log = append(log, lines.Text())
		}
	}()
	return nil
}

// client never repeats a command, which could apply one change twice.
func (s *redisStore) client() *redis.Client {
	return redis.NewClient(&redis.Options{Addr: s.address(), MaxRetries: -1, PoolSize: mostAtOnce * maxClients})
}

func (s *redisStore) connect(_ context.Context, r *replica, provider trace.TracerProvider) error {
	r.redis = s.client()
	r.closers = append(r.closers, func() { _ = r.redis.Close() })
	return redisotel.InstrumentTracing(r.redis, redisotel.WithTracerProvider(provider))
}

func (s *redisStore) insert(ctx context.Context, w *workload, ids []int) error {
	_, err := s.untraced.Pipelined(ctx, func(p redis.Pipeliner) error {
		for _, id := range ids {
			put(ctx, p, cell{row{table: w.table, id: id}, w.column}, initial)
		}
		return nil
	})
	return err
}

func (s *redisStore) testify(ctx context.Context, h *history) error {
	if err := s.untraced.Echo(ctx, endOfRun).Err(); err != nil {
		return err
	}
	log, whole := <-s.log
	if !whole {
		return errors.New("MONITOR was cut short")
	}
	return replay(log, h)
}

func (s *redisStore) stop() error {
	var err error
	if s.monitor != nil {
		err = s.monitor.Close()
	}
	if s.untraced != nil {
		err = errors.Join(err, s.untraced.Close())
	}
	return errors.Join(err, s.server.stop())
}

// replay turns MONITOR's lines into versions and holds. It shows commands in the
// order of their execution, and none of a transaction that was aborted.
func replay(log []string, h *history) error {
	holds := map[string]*hold{} // by token
	for at, line := range log {
		_, command, _ := strings.Cut(line, `] "`)
		args := strings.Split(strings.TrimSuffix(command, `"`), `" "`)
		name, last := args[0], args[len(args)-1]
		switch {
		case name == "set" && last == "nx":
			// A request asks until it is granted the lock, so its last attempt stands.
			holds[args[2]] = &hold{lock: args[1], token: args[2], granted: at, released: len(log)}
		case (name == "eval" || name == "evalsha") && holds[last] != nil:
			holds[last].released = at
		case name == "set" || name == "hset" || name == "incrby":
			table, number, _ := strings.Cut(args[1], ":")
			id, idErr := strconv.Atoi(number)
			value, valueErr := strconv.ParseInt(last, 10, 64)
			if err := errors.Join(idErr, valueErr); err != nil {
				return fmt.Errorf("%s: %w", line, err)
			}
			c := cell{row: row{table: table, id: id}}
			if name == "hset" {
				c.column = args[2]
			}
			if name == "incrby" {
				value += h.valueBefore(c, len(h.versions[c]))
			}
			if value != initial {
				h.versions[c] = append(h.versions[c], value)
			}
		}
	}
	for _, held := range holds {
		h.holds = append(h.holds, *held)
	}
	return nil
}
