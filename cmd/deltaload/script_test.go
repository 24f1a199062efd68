package main

import (
	"compress/gzip"
	"context"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/deltaload/deltaload/internal/storage"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"deltaload": main})
}

// run executes a command line in this process, and returns its exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	return (&app{stdout: stdout, stderr: stderr}).run(ctx, args)
}

func TestScripts(t *testing.T) {
	hasFileIDs := detectFileIDs(t)
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/script",
		UpdateScripts: *update,
		Condition: func(name string) (bool, error) {
			return name == "fileid" && hasFileIDs, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":   exitsCommand,
			"rows":    rowsCommand,
			"write":   writeCommand(os.O_TRUNC),
			"append":  writeCommand(os.O_APPEND),
			"deliver": runDeliverCommand,
			"age":     runAgeCommand,
			"erase":   eraseCommand,
		},
	})
}

// exits STATUS ARGS... runs deltaload and checks its exit status.
func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec("deltaload", args[1:]...); err != nil {
		exit, ok := err.(interface{ ExitCode() int })
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// rows TABLE ROW... checks all of a table's rows, in any order. A ROW is its JSON without braces and quotes.
func rowsCommand(ts *testscript.TestScript, _ bool, args []string) {
	var out, problems strings.Builder
	if run(context.Background(), []string{"show", ts.MkAbs(args[0]), "--json", "--limit", "0"}, &out, &problems) != 0 {
		ts.Fatalf("%s", &problems)
	}
	var got []string
	for line := range strings.Lines(out.String()) {
		got = append(got, strings.ReplaceAll(line[1:len(line)-2], `"`, ""))
	}
	slices.Sort(got)
	if want := slices.Sorted(slices.Values(args[1:])); !slices.Equal(got, want) {
		ts.Fatalf("rows are %q, want %q", got, want)
	}
}

// write|append FILE TEXT puts text with Go's escapes in a file, as a gzip member if its name says so.
func writeCommand(mode int) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		text, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
		ts.Check(err)
		path := ts.MkAbs(args[0])
		if strings.HasSuffix(path, ".gz") {
			var packed strings.Builder
			member := gzip.NewWriter(&packed)
			_, err := member.Write([]byte(text))
			ts.Check(err)
			ts.Check(member.Close())
			text = packed.String()
		}
		ts.Check(os.MkdirAll(filepath.Dir(path), 0o777))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o666)
		ts.Check(err)
		_, err = file.WriteString(text)
		ts.Check(err)
		ts.Check(file.Close())
	}
}

// erase GLOB removes the files that match, of which there must be some.
func eraseCommand(ts *testscript.TestScript, _ bool, args []string) {
	paths, err := filepath.Glob(ts.MkAbs(args[0]))
	if err != nil || len(paths) == 0 {
		ts.Fatalf("nothing matches %s: %v", args[0], err)
	}
	for _, path := range paths {
		ts.Check(os.RemoveAll(path))
	}
}

// deliver FILE TEXT AGE is write for a new file that is renamed into place, and that was modified AGE ago.
func runDeliverCommand(ts *testscript.TestScript, _ bool, args []string) {
	temporary := "upload-" + filepath.Base(args[0])
	writeCommand(os.O_TRUNC)(ts, false, []string{temporary, args[1]})
	runAgeCommand(ts, false, []string{temporary, args[2]})
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[0])), 0o777))
	ts.Check(os.Rename(ts.MkAbs(temporary), ts.MkAbs(args[0])))
}

var testStart = time.Now()

// age FILE AGE sets the modification time to AGE before the start of the tests.
func runAgeCommand(ts *testscript.TestScript, _ bool, args []string) {
	age, err := parseDuration(args[1])
	ts.Check(err)
	ts.Check(os.Chtimes(ts.MkAbs(args[0]), time.Time{}, testStart.Add(-age)))
}

func detectFileIDs(t *testing.T) bool {
	store, err := storage.NewLocal(t.TempDir())
	if err == nil {
		err = storage.Put(t.Context(), store, "file", nil, storage.IfAbsent)
	}
	if err != nil {
		t.Fatal(err)
	}
	object, err := store.Stat(t.Context(), "file")
	return err == nil && object.FileID != 0
}
