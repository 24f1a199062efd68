package monitor

import (
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// overview is the answer at /status.json.
type overview struct {
	Version     string    `json:"version"`
	Started     time.Time `json:"started"`
	Now         time.Time `json:"now"`
	StepSeconds float64   `json:"step_seconds"`
	Pipelines   []*status `json:"pipelines"`
}

type site struct {
	version   string
	started   time.Time
	pipelines []*Pipeline
}

// NewServer returns a read-only server for the pipelines, whose names must differ.
func NewServer(version string, pipelines []*Pipeline) (*http.Server, error) {
	registry, err := newRegistry(version, pipelines)
	if err != nil {
		return nil, err
	}
	s := &site{version, time.Now(), pipelines}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", s.serveReadiness)
	routes.HandleFunc("GET /status.json", s.serveStatus("application/json", "", "\n"))
	// The page comes with its first data. json.Marshal escapes "<", so no text can end the element.
	before, after, _ := strings.Cut(pageHTML, "STATUS")
	routes.HandleFunc("GET /{$}", s.serveStatus("text/html; charset=utf-8",
		strings.Replace(before, "STYLE", pageStyle, 1), strings.Replace(after, "SCRIPT", pageScript, 1)))
	policy := fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; connect-src 'self'; img-src data:; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'", hashSource(pageStyle), hashSource(pageScript))
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", policy)
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Cache-Control", "no-store")
			routes.ServeHTTP(w, r)
		}),
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}, nil
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func (s *site) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	var lines strings.Builder
	code := http.StatusOK
	for _, p := range s.pipelines {
		status := p.status(time.Now())
		if !status.ready() {
			code = http.StatusServiceUnavailable
		}
		fmt.Fprintf(&lines, "%s: %s\n", status.Name, status.State)
	}
	w.WriteHeader(code)
	fmt.Fprint(w, &lines)
}

// serveStatus answers with the overview as JSON, between two texts.
func (s *site) serveStatus(contentType, before, after string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		all := overview{Version: s.version, Started: s.started, Now: time.Now(), StepSeconds: plotStep.Seconds()}
		for _, p := range s.pipelines {
			status := p.status(all.Now)
			status.Error, status.Attention = display.Safe(status.Error), p.advise(status.RolledBack)
			all.Pipelines = append(all.Pipelines, status)
		}
		encoded, err := json.Marshal(all)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", contentType)
		fmt.Fprintf(w, "%s%s%s", before, encoded, after)
	}
}
