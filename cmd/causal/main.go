// Command causal finds the requests that raced in a dump of traces and logs,
// and shows the evidence.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/causal/causal/internal/view/text"
)

// The exit statuses.
const (
	exitDone        = 0
	exitFailedCheck = 1
	exitUnusable    = 2
	exitUnseen      = 3
	exitInterrupted = 130
)

// failedCheck is the error of a command that did its work and found what the
// user asked it to fail on.
type failedCheck string

func (f failedCheck) Error() string { return string(f) }

// blindCheck is the error of a check that found nothing, but could not see.
type blindCheck string

func (b blindCheck) Error() string { return string(b) }

var commands []func() *cobra.Command

// register adds a command. Each command's file calls it from init.
func register(command func() *cobra.Command) { commands = append(commands, command) }

func main() { os.Exit(execute()) }

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second Ctrl-C ends the program at once

	err := newRoot().ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitDone
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "causal: interrupted")
		return exitInterrupted
	}
	for line := range strings.Lines("causal: " + err.Error()) {
		fmt.Fprintln(os.Stderr, text.Text(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")))
	}
	if _, failed := errors.AsType[failedCheck](err); failed {
		return exitFailedCheck
	}
	if _, blind := errors.AsType[blindCheck](err); blind {
		return exitUnseen
	}
	return exitUnusable
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "causal",
		Short: "Find the requests that raced in a dump of traces and logs",
		Long: `causal works out which events of a distributed system could have caused which,
finds the requests that raced, and shows the evidence. Start with

  causal analyze FILE...`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("causal {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}
