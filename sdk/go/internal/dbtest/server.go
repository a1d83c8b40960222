package dbtest

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Postgres starts a server and returns its URL, or skips the test.
func Postgres(t *testing.T) string {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	initdb := find(t, append(debian, "initdb")[0])
	s, password := newServer(t, syscall.SIGINT), rand.Text()
	s.refusesRoot = true
	Must(t, os.WriteFile(filepath.Join(s.dir, "password"), []byte(password), 0o644))
	s.run(initdb, "--pgdata=data", "--username=shop", "--auth=password", "--encoding=UTF8", "--pwfile=password", "--no-sync")
	s.start("ready to accept", filepath.Join(filepath.Dir(initdb), "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", s.port, "-k", "", "-F")
	return "postgres://shop:" + password + "@127.0.0.1:" + s.port + "/postgres?sslmode=disable"
}

// MySQL starts $CAUSAL_MYSQLD or mysqld and returns its data source name, or skips the test.
func MySQL(t *testing.T) string {
	mysqld := find(t, cmp.Or(os.Getenv("CAUSAL_MYSQLD"), "mysqld"))
	s, password := newServer(t, syscall.SIGKILL), rand.Text()
	self, err := user.Current()
	Must(t, err)
	script := filepath.Join(s.dir, "init.sql")
	Must(t, os.WriteFile(script, []byte("CREATE DATABASE shop;\nCREATE USER shop@'127.0.0.1' IDENTIFIED BY '"+password+"';\nGRANT ALL ON shop.* TO shop@'127.0.0.1';\n"), 0o600))
	args := []string{
		"--no-defaults", "--user=" + self.Username, "--datadir=" + filepath.Join(s.dir, "data"), "--tmpdir=" + s.dir,
		"--bind-address=127.0.0.1", "--port=" + s.port, "--socket=socket", "--loose-mysqlx=OFF", "--skip-name-resolve",
		"--tls-version=", "--auto-generate-certs=OFF", "--secure-file-priv=NULL", "--skip-log-bin", "--performance-schema=OFF",
		"--innodb-use-native-aio=OFF", "--innodb-flush-method=nosync", "--innodb-doublewrite=OFF",
	}
	s.run(mysqld, append(args, "--initialize", "--init-file="+script)...)
	s.start("ready for connections", mysqld, args...)
	return "shop:" + password + "@tcp(127.0.0.1:" + s.port + ")/shop"
}

// Redis starts a server and returns its address and password, or skips the test.
func Redis(t *testing.T) (address, password string) {
	program := find(t, "redis-server")
	s, password := newServer(t, syscall.SIGKILL), rand.Text()
	s.start("ready to accept", program, "--bind", "127.0.0.1", "--port", s.port, "--save", "", "--requirepass", password)
	return "127.0.0.1:" + s.port, password
}

func find(t *testing.T, program string) string {
	path, err := exec.LookPath(program)
	if err != nil || testing.Short() {
		t.Skipf("needs %s, and no -short", program)
	}
	return path
}

type server struct {
	t           *testing.T
	dir, port   string
	quit        syscall.Signal
	refusesRoot bool
}

func newServer(t *testing.T, quit syscall.Signal) *server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	Must(t, listener.Close())
	dir, err := os.MkdirTemp("", "causal-sdk-") //nolint:usetesting // another user cannot reach a test's own folder
	Must(t, err)
	t.Cleanup(func() { Must(t, os.RemoveAll(dir)) })
	return &server{t: t, dir: dir, port: port, quit: quit}
}

func (s *server) command(program string, args []string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.dir, []string{"LC_ALL=C"}
	s.confine(cmd)
	return cmd
}

func (s *server) run(program string, args ...string) {
	if said, err := s.command(program, args).CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", program, err, said)
	}
}

// start waits for the server's own word that it is ready: an open port could be another's.
func (s *server) start(ready, program string, args ...string) {
	cmd := s.command(program, args)
	log, err := cmd.StdoutPipe()
	Must(s.t, err)
	cmd.Stderr = cmd.Stdout
	Must(s.t, cmd.Start())
	s.t.Cleanup(func() {
		if cmd.Process.Signal(s.quit) != nil {
			_ = cmd.Process.Kill()
		}
		_ = cmd.Wait()
	})
	defer time.AfterFunc(3*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(log, &said)); lines.Scan(); {
		if strings.Contains(strings.ToLower(lines.Text()), ready) {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
	}
	s.t.Fatalf("%s did not start:\n%s", program, &said)
}
