package lab

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A product says how one database's programs are run.
type product struct {
	// ready is in the line that it logs, in any case, once it listens.
	ready string
	// quit ends it and its children at once.
	quit syscall.Signal
	// refusesRoot says that it must run as another user.
	refusesRoot bool
}

// A server is a database's process and its temporary folder.
type server struct {
	product
	dir, port string
	process   *exec.Cmd
	drained   chan struct{}
}

// findProgram takes the path in an environment variable, or else looks on the PATH.
func findProgram(name, variable string) (string, error) {
	if path := os.Getenv(variable); path != "" {
		return filepath.Abs(path)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%w: put %s on the PATH, or its path in %s", errNotInstalled, name, variable)
	}
	return path, nil
}

// newServer makes the folder and picks a free loopback port.
func newServer(p product) (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	if err = errors.Join(err, listener.Close()); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "causal-lab-")
	return &server{product: p, dir: dir, port: port}, err
}

func (s *server) address() string { return net.JoinHostPort("127.0.0.1", s.port) }

// command prepares a program to run in the folder.
func (s *server) command(program string, args ...string) (*exec.Cmd, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.dir, []string{"LC_ALL=C"}
	return cmd, confine(cmd, s.product)
}

// run runs a program to its end.
func (s *server) run(program string, args ...string) error {
	cmd, err := s.command(program, args...)
	if err != nil {
		return err
	}
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, said)
	}
	return nil
}

// start returns once the program logs that it is ready. Its own word, and not
// an open port, shows that the address is this server's.
func (s *server) start(program string, args ...string) error {
	cmd, err := s.command(program, args...)
	if err != nil {
		return err
	}
	log, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return err
	}
	s.process, s.drained = cmd, make(chan struct{})
	defer func() {
		go func() {
			_, _ = io.Copy(io.Discard, log)
			close(s.drained)
		}()
	}()
	defer time.AfterFunc(3*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()

	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(strings.ToLower(lines.Text()), s.ready) {
			return nil
		}
		said = append(said, lines.Text())
	}
	return fmt.Errorf("%s did not start:\n%s", program, strings.Join(said, "\n"))
}

// stop ends the process, if there is one, and removes the folder.
func (s *server) stop() error {
	var err error
	if s.process != nil {
		if s.process.Process.Signal(s.quit) != nil {
			_ = s.process.Process.Kill()
		}
		<-s.drained
		if err = s.process.Wait(); s.quit == syscall.SIGKILL {
			err = nil // it only says that it was killed
		}
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}
