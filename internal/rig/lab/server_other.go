//go:build !linux

package lab

import "os/exec"

// confine leaves the program to run as the present user.
func confine(*exec.Cmd, product) error { return nil }
