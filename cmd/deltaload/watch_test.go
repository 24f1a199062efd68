package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// watcher is a command that runs in this process, in the test's directory.
type watcher struct {
	t     *testing.T
	stop  func() int
	mutex sync.Mutex
	log   bytes.Buffer
}

func (w *watcher) Write(text []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.log.Write(text)
}

func (w *watcher) logged() string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.log.String()
}

func startWatcher(t *testing.T, args ...string) *watcher {
	ctx, cancel := context.WithCancel(t.Context())
	w, exit := &watcher{t: t}, make(chan int, 1)
	go func() { exit <- run(ctx, args, w, w) }()
	w.stop = sync.OnceValue(func() int { cancel(); return <-exit })
	t.Cleanup(func() { w.stop() })
	return w
}

// await returns the first match of a pattern in what read returns.
func (w *watcher) await(pattern string, read func() string) []string {
	w.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if text := read(); wanted.MatchString(text) {
			return wanted.FindStringSubmatch(text)
		} else if time.Now().After(deadline) {
			w.t.Fatalf("no %s in:\n%s\nlog:\n%s", pattern, text, w.logged())
		}
	}
}

// ask returns the status line and the body of the answer to a request.
func (w *watcher) ask(method, path string) string {
	w.t.Helper()
	address := w.await(`listening.*address"?[=:]"?([\d.:]+)`, w.logged)[1]
	request, err := http.NewRequestWithContext(w.t.Context(), method, "http://"+address+path, nil)
	if err != nil {
		w.t.Fatal(err)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		w.t.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		w.t.Fatal(err)
	}
	return reply.Status + "\n" + string(body)
}

func (w *watcher) awaitAt(path string, texts ...string) {
	w.t.Helper()
	for _, text := range texts {
		w.await(regexp.QuoteMeta(text), func() string { return w.ask(http.MethodGet, path) })
	}
}

// drop makes a file appear whole.
func drop(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name+".tmp", []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(name+".tmp", name); err != nil {
		t.Fatal(err)
	}
}

func TestWatchOutlivesFailingPipelinesAndTellsOfThem(t *testing.T) {
	t.Chdir(t.TempDir())
	drop(t, "config.yaml", `
listen: 127.0.0.1:0
defaults: {poll-interval: 20ms, commit-interval: 0s, settle: 0s}
pipelines:
  - {source: good, table: tables/good}
  - {source: late, table: tables/late}
  - {source: strict, table: tables/strict, on-error: abort}
`)
	drop(t, "good/a.csv", "id\n1\n2\n")
	drop(t, "strict/a.csv", "id\n1,2,3\n")
	w := startWatcher(t, "watch", "--config", "config.yaml", "--json")
	w.awaitAt("/readyz", "503 Service Unavailable\ngood: idle\nlate: failing\nstrict: stopped\n")
	w.awaitAt("/healthz", "200 OK")

	drop(t, "late/a.csv", "id\n1\n")
	drop(t, "good/b.csv", "id\n3\n")
	drop(t, "good/<b>*.csv", "id\n1,2,3\n")
	w.awaitAt("/metrics", `deltaload_rows_total{outcome="loaded",pipeline="good"} 3`, `deltaload_files_total{outcome="rejected",pipeline="good"} 1`,
		`deltaload_attention_files{pipeline="good",state="rejected"} 1`, `deltaload_backlog_files{pipeline="good"} 0`,
		`deltaload_pipeline_ready{pipeline="late"} 1`, `deltaload_pipeline_ready{pipeline="strict"} 0`)
	w.awaitAt("/", `deltaload unload tables/good --keep-rows --include '/\u003cb\u003e\\*.csv'`)
	if answer := w.ask(http.MethodPost, "/"); !strings.HasPrefix(answer, "405") {
		t.Errorf("a POST got %s", answer)
	}

	for _, args := range [][]string{{"unload", "tables/good", "--include", `/<b>\*.csv`}, {"restore", "tables/good", "--version", "0"}} {
		if run(t.Context(), args, w, w) != exitDone {
			t.Fatalf("%q failed: %s", args, w.logged())
		}
	}
	w.awaitAt("/metrics", `deltaload_rolled_back_files{pipeline="good"} 1`, `deltaload_attention_files{pipeline="good",state="rejected"} 0`)
	w.await(`"msg":"committed","pipeline":"late"`, w.logged)
	if exit := w.stop(); exit != exitFailed {
		t.Errorf("exit status %d with a stopped pipeline", exit)
	}
}

func TestWorkersFitTheMemoryLimit(t *testing.T) {
	for _, c := range []struct {
		memory int64
		want   int
	}{{64 << 20, 1}, {256 << 20, 2}, {1 << 30, 14}, {1<<63 - 1, 16}} {
		if got := workersWithin(16, c.memory); got != c.want {
			t.Errorf("%d bytes give %d workers, want %d", c.memory, got, c.want)
		}
	}
}
