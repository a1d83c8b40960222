package load_test

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/internal/source/load"
)

// logOf makes a line of each word. Digits after its letter are its second.
func logOf(words, fraction string) (text string) {
	for word := range strings.FieldsSeq(words) {
		if text += "level=info msg=" + word[:1]; len(word) > 1 {
			text += fmt.Sprintf(" time=2026-03-14T10:00:%02s%sZ", word[1:], fraction)
		}
		text += "\n"
	}
	return text
}

func writeLogs(t *testing.T, files map[string]string, fraction string) {
	for name, words := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte(logOf(words, fraction)), 0o600))
	}
}

// stories gives each process's messages in order, and the warnings.
func stories(t *testing.T, options load.Options) string {
	run := analyse(t, options)
	_, entries, err := run.Timeline(analysis.Filter{})
	must(t, err)
	told := map[string]string{}
	for e := range entries {
		told[e.Process] += e.Name
	}
	var list []string
	for _, process := range slices.Sorted(maps.Keys(told)) {
		list = append(list, process+":"+told[process])
	}
	for _, w := range run.Warnings() {
		list = append(list, fmt.Sprintf("%s*%d", w.Code, w.Count))
	}
	return strings.Join(list, " ")
}

func TestWhichFilesAreOneLog(t *testing.T) {
	type files = map[string]string
	for _, c := range []struct {
		files          files
		fraction, want string
	}{
		{files{"app.log": "e2 f3", "app.log.1": "c2 d2", "app.log.2.gz": "b1", "app.log.10": "a1"}, "", "app.log:abcdef"},
		{files{"app.log": "c", "app.log.1": "b", "app.log.2": "a"}, "", "app.log:abc"},
		{files{"app.log": "c", "app.log-20260313": "b", "app.log-20260312": "a"}, "", "app.log:abc"},
		{files{"app-2026-03-14.10.log": "c", "app-2026-03-14.9.log": "b", "app-2026-03-13.0.log": "a"}, "", "app.log:abc"},
		{files{"app.log": "d3", "app.log.1": "a1 b2", "app.log.2": "c2 x3"}, "", "app.log:abcxd"},
		{files{"n.log.1": "a1 b5", "n.log.2": "c2 d6"}, "", "n.log.1:ab n.log.2:cd"},
		{files{"n.1": "a1", "n.2": "b2"}, "", "n.1:a n.2:b"},
		{files{"x/app.log": "a1 b2", "y/app.log": "a1 b2"}, ".125", "app.log:ab copied-log*2"},
		{files{"app.log": "s a1 t b2 c3", "early": "s a1 t b2", "late": "b2 c3 d4"}, ".125", "app.log:satbcd copied-log*6"},
		{files{"x/app.log": "a1 b2", "y/app.log.1": "a1 b2 c3", "y/app.log": "d4"}, ".125", "app.log:abcd copied-log*2"},
		{files{"x/app.log": "a1 b2 c3", "y/app.log": "a1 b2 d3"}, ".125", "x/app.log:abc y/app.log:abd"},
		{files{"x/app.log": "a1 b2", "y/app.log": "a1 b2"}, "", "x/app.log:ab y/app.log:ab alike-logs*1"},
		{files{"x/app.log": "a b", "y/app.log": "a b"}, "", "x/app.log:ab y/app.log:ab"},
		{files{"app.log": "d3 c2 b2 a1"}, "", "app.log:abcd"},
	} {
		t.Chdir(t.TempDir())
		writeLogs(t, c.files, c.fraction)
		db := filepath.Join(t.TempDir(), "run.db")
		for _, name := range slices.Sorted(maps.Keys(c.files)) {
			_, err := load.Store(context.Background(), load.Options{Inputs: []string{name}, DB: db})
			must(t, err)
		}
		for _, options := range []load.Options{{Inputs: []string{"."}}, {DB: db}} {
			if got := stories(t, options); got != c.want {
				t.Errorf("%v, database %q: got %q, want %q", c.files, options.DB, got, c.want)
			}
		}
	}
}

func TestLogLoadedBeforeAndAfterItsRotation(t *testing.T) {
	t.Chdir(t.TempDir())
	options := load.Options{Inputs: []string{"logs"}, DB: "run.db"}
	writeLogs(t, map[string]string{"logs/app.log": "a1 b2"}, "")
	stories(t, options)
	writeLogs(t, map[string]string{"logs/app.log.1": "a1 b2 c3", "logs/app.log": "d3 e4"}, "")
	if got, want := stories(t, options), "app.log:abcde copied-log*2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestArchiveIsAFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	pack := func(files ...string) []byte {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		for file := range slices.Chunk(files, 2) {
			member, err := w.Create(file[0])
			must(t, err)
			_, err = member.Write([]byte(file[1]))
			must(t, err)
		}
		must(t, w.Close())
		return archive.Bytes()
	}
	dump := pack("d/app.log", logOf("b", ""), "d/app.log.1", logOf("a", ""), "d/notes", "hello", ".git/a", "", ".git/b", "")
	must(t, os.WriteFile("dump.zip", dump, 0o600))
	must(t, os.WriteFile("lib.jar", pack("a.class", "x", "b.class", "y"), 0o600))
	for input, want := range map[string]string{
		".": "dump.zip/d/app.log dump.zip/d/app.log.1 dump.zip/.git dump.zip/d/notes lib.jar",
		"-": "stdin/d/app.log stdin/d/app.log.1 stdin/.git stdin/d/notes",
	} {
		set, err := load.Set(context.Background(), load.Options{Inputs: []string{input}, Stdin: bytes.NewReader(dump)})
		must(t, err)
		var names []string
		for _, log := range set.Logs {
			names = append(names, log.Source.File)
		}
		for _, p := range set.Problems {
			names = append(names, p.Source.File)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	_, err := load.Set(context.Background(), load.Options{Inputs: []string{"dump.zip"}, Strict: true})
	if !strings.HasPrefix(fmt.Sprint(err), "dump.zip/d/notes: ") {
		t.Errorf("with Strict, got %v", err)
	}
	must(t, os.WriteFile("cut.zip", dump[:len(dump)/2], 0o600))
	if _, err = load.Set(context.Background(), load.Options{Inputs: []string{"."}}); !strings.HasPrefix(fmt.Sprint(err), "cut.zip: the zip archive is cut off") {
		t.Errorf("with a damaged archive in the folder, got %v", err)
	}
}
