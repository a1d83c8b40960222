package group

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"time"

	causal "github.com/causal/causal/sdk/go"
	"github.com/causal/causal/sdk/go/transport"
)

// Member is what a protocol needs to join the group.
type Member struct {
	Name      string
	Clock     *causal.Clock
	Transport transport.Transport

	counted *counted
}

// Work is a member's part. Once it returns, the member still answers the others until all are done.
type Work[Settings, Result any] func(context.Context, Member, Settings) (Result, error)

// ServeIfMember does the work and exits if Run started this process, and otherwise returns.
func ServeIfMember[Settings, Result any](work Work[Settings, Result]) {
	text := os.Getenv(variable)
	if text == "" {
		return
	}
	var s spec[Settings]
	err := json.Unmarshal([]byte(text), &s)
	if err == nil {
		err = serve(s, work)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", s.Name, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve[Settings, Result any](s spec[Settings], work Work[Settings, Result]) (err error) {
	log, err := os.OpenFile(s.Log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var addresses map[string]string
	if errors.Join(out.Encode(listener.Addr()), in.Decode(&addresses)) != nil {
		return nil // the launcher has given up, and says why
	}
	tcp, err := transport.NewTCP(transport.TCPConfig{Self: s.Name, Addresses: addresses, Listener: listener})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tcp.Close()) }()

	clock := causal.New(s.Service,
		causal.WithProcess(s.Name), // a real service leaves this out, and gets a name that is never used twice
		causal.WithEventLog(slog.NewJSONHandler(log, nil)),
		causal.WithTimeSource(func() time.Time { return time.Now().Add(s.Skew) }))
	t := &counted{Transport: tcp}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	asked := make(chan bool)
	go func() {
		defer stop()
		defer close(asked)
		for in.Decode(new(bool)) == nil {
			asked <- true
		}
	}()
	result, err := work(ctx, Member{s.Name, clock, t, t}, s.Settings)
	if err != nil {
		return err
	}
	for err = out.Encode(result); err == nil && <-asked; {
		err = out.Encode(counts{t.sent.Load(), max(0, t.asked.Load()-1)})
	}
	return err
}

// counted takes a message as handled when the protocol asks for the next.
type counted struct {
	transport.Transport
	sent, asked atomic.Int64
}

func (c *counted) Send(m transport.Message) error {
	c.sent.Add(1)
	return c.Transport.Send(m)
}

func (c *counted) Receive(ctx context.Context) (transport.Message, error) {
	c.asked.Add(1)
	return c.Transport.Receive(ctx)
}
