//go:build !linux

package dbtest

import "os/exec"

func (*server) confine(*exec.Cmd) {}
