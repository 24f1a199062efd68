package monitor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/deltaload/deltaload/ingest"
)

type fixedGauges struct {
	files  int
	oldest time.Time
}

func (fixedGauges) Progress() (done, expected int64)         { return 30, 100 }
func (g fixedGauges) Backlog() (files int, oldest time.Time) { return g.files, g.oldest }

func followed(t *testing.T) (p *Pipeline, hooks ingest.Hooks, get func(path string) *httptest.ResponseRecorder) {
	p = NewPipeline(Description{Name: "p", Explain: error.Error, Command: func(verb string, _ ...string) string { return verb }})
	server, err := NewServer("test", []*Pipeline{p})
	if err != nil {
		t.Fatal(err)
	}
	hooks = p.Hooks(ingest.Hooks{File: func(ingest.FileResult) {}, Commit: func(ingest.CommitResult) {}, Pass: func(*ingest.Report, error) {}})
	return p, hooks, func(path string) *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		server.Handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
		return reply
	}
}

func wantAll(t *testing.T, reply *httptest.ResponseRecorder, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(reply.Body.String(), text) {
			t.Errorf("no %s in:\n%s", text, reply.Body)
		}
	}
}

func TestGaugesMoveBeforeAPassEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, hooks, get := followed(t)
		if code := get("/readyz").Code; code != http.StatusServiceUnavailable {
			t.Errorf("a starting pipeline gives %d", code)
		}
		p.Follow(fixedGauges{7, time.Now()})
		hooks.File(ingest.FileResult{Name: "a", Outcome: ingest.Rejected})
		hooks.Conflict()
		time.Sleep(time.Minute)
		wantAll(t, get("/readyz"), "p: loading")
		wantAll(t, get("/metrics"), `backlog_files{pipeline="p"} 7`, `backlog_bytes{pipeline="p"} 70`, `oldest_age_seconds{pipeline="p"} 60`,
			`attention_files{pipeline="p",state="rejected"} 1`, `conflicts_total{pipeline="p"} 1`)
	})
}

func TestPlotAndCommitsForgetThePast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, hooks, _ := followed(t)
		for version := range int64(3 * recentCommits) {
			hooks.Commit(ingest.CommitResult{Version: version, Rows: 10})
		}
		time.Sleep(plotStep)
		if s := p.status(time.Now()); s.RowsPerSecond[plotSteps-2] != 60 || len(s.Commits) != recentCommits || s.Commits[0].Version != 29 {
			t.Errorf("status is %+v", s)
		}
		time.Sleep((plotSteps - 1) * plotStep)
		hooks.Commit(ingest.CommitResult{Rows: 5})
		if rates := p.status(time.Now()).RowsPerSecond; rates[plotSteps-1] != 1 || rates[plotSteps-2] != 0 {
			t.Errorf("rates are %v", rates)
		}
	})
}

func TestNamesStayTextAndAddNoSeries(t *testing.T) {
	_, hooks, get := followed(t)
	series := func() int { return strings.Count(get("/metrics").Body.String(), "\ndeltaload_") }
	before := series()
	for i := range 2 * maxAdvice {
		hooks.File(ingest.FileResult{Name: fmt.Sprint("</script>SCRIPT\u202e", i), Outcome: ingest.Rejected, Reason: "<!--"})
	}
	page := get("/")
	text := page.Body.String()
	if strings.Count(text, "</script>") != 2 || strings.ContainsAny(text, "\u202e") || strings.Count(text, `u003e`+"SCRIPT") != maxAdvice {
		t.Errorf("the page is:\n%s", text)
	}
	if policy := page.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
		t.Errorf("the policy is %q", policy)
	}
	if after := series(); after != before {
		t.Errorf("%d series became %d", before, after)
	}
}

func TestAlertsAndManualNameMetricsThatExist(t *testing.T) {
	_, hooks, get := followed(t)
	hooks.Commit(ingest.CommitResult{})
	metrics, name := get("/metrics").Body.String(), regexp.MustCompile(`\bdeltaload_\w+`)
	read := func(path string) string {
		text, err := os.ReadFile("../../../../" + path)
		if err != nil || !name.Match(text) {
			t.Fatalf("%s names no metrics: %v", path, err)
		}
		return string(text)
	}
	manual := read("docs/operations.md")
	for _, used := range name.FindAllString(read("deploy/prometheus/alerts.yaml")+manual, -1) {
		if !strings.Contains(metrics, "\n"+used+"{") && !strings.Contains(metrics, "# TYPE "+used+" ") {
			t.Errorf("there is no metric %s", used)
		}
	}
	for _, served := range regexp.MustCompile(`# TYPE (deltaload_\w+)`).FindAllStringSubmatch(metrics, -1) {
		if !strings.Contains(manual, "`"+served[1]+"`") {
			t.Errorf("the manual leaves out %s", served[1])
		}
	}
}
