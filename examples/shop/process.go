package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"time"
)

// serviceVariable makes this program one of the services. It holds a serviceSpec.
const serviceVariable = "SHOP_SERVICE"

type serviceSpec struct {
	settings
	Role, File string
	// Skew is how wrong the service's wall clock is.
	Skew time.Duration
	// Calls has the addresses of what it calls, or the file of its database.
	Calls []string
}

// A service prints its address and runs until its standard input closes, so
// none outlives the program that started it.
func runService(text string) error {
	var spec serviceSpec
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		return err
	}
	serve := map[string]func(context.Context, serviceSpec, net.Listener) error{
		"gateway": serveGateway, "inventory": serveInventory, "worker": serveWorker,
	}[spec.Role]
	if serve == nil {
		return fmt.Errorf("unknown role %q", spec.Role)
	}
	if err := os.Remove(spec.File); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	return serve(ctx, spec, listener)
}

// serveHTTP serves until ctx is done, and lets open requests finish.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}

type process struct {
	command *exec.Cmd
	stdin   io.Closer
}

type processes []process

// launch starts services and returns their addresses.
func (p *processes) launch(ctx context.Context, specs ...serviceSpec) (addresses []string, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, spec := range specs {
		text, _ := json.Marshal(spec) // plain data cannot fail
		command := exec.CommandContext(ctx, self)
		command.Env, command.Stderr = append(os.Environ(), serviceVariable+"="+string(text)), os.Stderr
		stdin, inErr := command.StdinPipe()
		stdout, outErr := command.StdoutPipe()
		if err := errors.Join(inErr, outErr, command.Start()); err != nil {
			return nil, err
		}
		*p = append(*p, process{command, stdin})
		var address string
		if _, err := fmt.Fscanln(stdout, &address); err != nil {
			return nil, fmt.Errorf("the %s did not start: %w", spec.Role, err)
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// stop ends callers before the services that they call, and waits for their files.
func (p *processes) stop() (err error) {
	for _, process := range slices.Backward(*p) {
		err = errors.Join(err, process.stdin.Close(), process.command.Wait())
	}
	return err
}
