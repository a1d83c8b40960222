package dbtest

import (
	"os"
	"os/exec"
	"syscall"
)

const nobody = 65534

// confine makes a program end with the test's process, and keeps it from running as root if it would refuse to.
func (s *server) confine(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: s.quit}
	if s.refusesRoot && os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		Must(s.t, os.Chown(s.dir, nobody, nobody))
	}
}
