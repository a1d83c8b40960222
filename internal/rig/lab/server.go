package lab

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"
)

// A server is a database's process and its temporary folder.
type server struct {
	dir, port string
	process   *exec.Cmd
	drained   chan struct{}
}

// newServer makes the folder and picks a free loopback port.
func newServer() (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	if err = errors.Join(err, listener.Close()); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "causal-lab-")
	return &server{dir: dir, port: port}, err
}

func (s *server) address() string { return net.JoinHostPort("127.0.0.1", s.port) }

// command prepares a program to run in the folder.
func (s *server) command(program string, args ...string) (*exec.Cmd, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.dir, []string{"LC_ALL=C"}
	return cmd, confine(cmd)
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
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()

	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(strings.ToLower(lines.Text()), "ready to accept connections") {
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
		if s.process.Process.Signal(os.Interrupt) != nil {
			_ = s.process.Process.Kill()
		}
		<-s.drained
		err = s.process.Wait()
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}
