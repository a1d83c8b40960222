//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// fileWriters are the commands that write a file, each with a name that it takes.
var fileWriters = map[string]string{
	"report":             "out.html",
	"export --to otlp":   "out.jsonl",
	"export --to shiviz": "out.log",
}

// inShell runs a script in dir. It finds a command that lacks only -o in $WRITE.
func inShell(t *testing.T, dir, writer, script string) (string, error) {
	t.Helper()
	var log strings.Builder
	for i := range 500 {
		fmt.Fprintf(&log, `{"process":"a","msg":"step %d of a long and uneventful run"}`+"\n", i)
	}
	input := filepath.Join(t.TempDir(), "in.jsonl")
	must(t, os.WriteFile(input, []byte(log.String()), 0o600))
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "WRITE=causal "+writer+" -", "OUT="+fileWriters[writer], "IN="+input, "LC_ALL=C")
	said, err := cmd.CombinedOutput()
	return string(said), err
}

// checkFailedWrites wants no trace of a write that finds no room.
func checkFailedWrites(t *testing.T, dir, limit, cause string) {
	t.Helper()
	for writer, name := range fileWriters {
		for before, want := range map[string]string{":": "", "echo old >$OUT": name + "\nold\n"} {
			said, err := inShell(t, dir, writer, before+"; "+limit+`; $WRITE -o $OUT <"$IN"`)
			if err == nil || !strings.Contains(said, "causal: "+name+": "+cause) {
				t.Errorf("%s: got %v, %q", writer, err, said)
			}
			if left, _ := inShell(t, dir, writer, "ls -A; test -e $OUT; cat $OUT; rm $OUT"); left != want {
				t.Errorf("%s left %.80q, want %q", writer, left, want)
			}
		}
	}
}

func TestOutputPastTheSizeLimitReplacesNothing(t *testing.T) {
	checkFailedWrites(t, t.TempDir(), "ulimit -f 8", "file too large")
}

func TestOutputOnAFullDiskReplacesNothing(t *testing.T) {
	dir := t.TempDir()
	if said, err := exec.CommandContext(t.Context(), "mount", "-t", "tmpfs", "-o", "size=16k", "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a small disk: %v: %s", err, said)
	}
	defer func() { succeed(t, exec.CommandContext(t.Context(), "umount", dir)) }()
	checkFailedWrites(t, dir, ":", "no space left on device")
}

func TestOutputKeepsWhatItsNameStandsFor(t *testing.T) {
	for name, script := range map[string]string{
		"mode":          `echo old >$OUT; chmod 664 $OUT; umask 077; w; cmp $OUT want; ls -l $OUT | grep ^-rw-rw-r--`,
		"private mode":  `echo old >$OUT; chmod 600 $OUT; w; cmp $OUT want; ls -l $OUT | grep ^-rw-------`,
		"owner":         `echo old >$OUT; chown 12:34 $OUT || exit 0; w; ls -ln $OUT | grep ' 12  *34 '`,
		"protection":    `echo old >$OUT; chmod 444 $OUT; test ! -w $OUT || exit 0; if w; then exit 1; fi; grep -x old $OUT`,
		"link":          `echo old >real; ln -s real $OUT; w; test -L $OUT; cmp real want`,
		"dangling link": `mkdir -p a/b; ln -s a/b c; ln -s ../real c/next; ln -s c/next $OUT; w; test -L $OUT; cmp a/real want`,
		"link loop":     `ln -s $OUT $OUT; if w; then exit 1; fi; test -L $OUT`,
		"named pipe":    `mkfifo $OUT; exec 3<>$OUT 4<$OUT; cat <&4 >got 3>&- & w; exec 3>&-; wait; test -p $OUT; cmp got want`,
		"piped stdout":  `ln -s /dev/stdout $OUT; w | cat >got; head -c $(wc -c <want) got | cmp - want`,
		"stdout a file": `ln -s /dev/stdout $OUT; { echo first; w; echo last; } >got; head -1 got | grep -x first; tail -1 got | grep last; tail -n +2 got | head -c $(wc -c <want) | cmp - want`,
		"descriptor":    `ln -s /dev/fd/3 $OUT; echo first >got; w 3>>got; { echo first; cat want; } | cmp - got`,
		"long name":     `OUT=$(printf %0245d 0)$OUT; w; cmp $OUT want`,
	} {
		t.Run(name, func(t *testing.T) {
			for _, writer := range []string{"report", "export --to otlp"} {
				if said, err := inShell(t, t.TempDir(), writer, `w() { $WRITE -o $OUT <"$IN"; }; w; mv $OUT want; `+script); err != nil {
					t.Errorf("%s: %v\n%s", writer, err, said)
				}
			}
		})
	}
}
