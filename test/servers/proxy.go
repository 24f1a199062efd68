// Package servers runs bucket emulators and a faulty proxy on loopback, for
// tests. The emulators need the build tag interop. It imports nothing else of this module.
package servers

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"
)

// Faults says what a Proxy does to requests. The shares are between 0 and 1.
type Faults struct {
	Seed      uint64 `json:"seed"`
	LatencyMS int    `json:"latency_ms"`

	Unavailable float64 `json:"unavailable"` // answered 503
	Conflict    float64 `json:"conflict"`    // conditional writes answered 409
	Timeout     float64 `json:"timeout"`     // held until the client gives up or HoldMS passes, then dropped
	LostReply   float64 `json:"lost_reply"`  // carried out, and the connection dropped
	BrokenBody  float64 `json:"broken_body"` // downloads cut off halfway
	HoldMS      int     `json:"hold_ms"`
}

// Proxy stands in front of a server, counts its requests and makes some fail.
// Programs in other languages PUT Faults to /_proxy/faults and GET /_proxy/counts.
type Proxy struct {
	server  *httptest.Server
	forward *httputil.ReverseProxy

	mu     sync.Mutex
	faults Faults
	random *rand.Rand
	counts map[string]int
}

// NewProxy starts a proxy, without faults, for the server at host:port.
func NewProxy(address string) *Proxy {
	// The Host header stays as it is, since it is signed.
	p := &Proxy{forward: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})}
	p.forward.Transport = upstreamTransport{
		pooled:    &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true},
		singleUse: &http.Transport{DisableKeepAlives: true, DisableCompression: true},
	}
	p.forward.ErrorLog = log.New(io.Discard, "", 0)
	p.Set(Faults{})
	p.server = httptest.NewServer(http.HandlerFunc(p.serve))
	return p
}

// upstreamTransport sends each conditional write on a connection of its own. MinIO closes the connection
// after a 412 reply without announcing that, and a request that reused it would fail and be counted twice.
type upstreamTransport struct{ pooled, singleUse http.RoundTripper }

func (t upstreamTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Header.Get("If-None-Match") != "" {
		return t.singleUse.RoundTrip(request)
	}
	return t.pooled.RoundTrip(request)
}

// Address is the proxy's host:port.
func (p *Proxy) Address() string { return p.server.Listener.Addr().String() }

// Close stops the proxy.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// Set replaces the faults and clears the counts.
func (p *Proxy) Set(faults Faults) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults, p.random, p.counts = faults, rand.New(rand.NewPCG(faults.Seed, 0)), map[string]int{}
}

// Counts returns the number of requests since Set: under "total", under each
// HTTP method ("LIST" for listings), and under the JSON name of each fault.
func (p *Proxy) Counts() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.counts)
}

func (p *Proxy) choose(r *http.Request) (string, Faults) {
	kind, query := r.Method, r.URL.Query()
	if query.Has("list-type") || query.Get("comp") == "list" || query.Has("maxResults") {
		kind = "LIST"
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counts["total"]++
	p.counts[kind]++
	draw := p.random.Float64()
	for _, fault := range []struct {
		name  string
		share float64
		suits bool
	}{
		{"unavailable", p.faults.Unavailable, true},
		{"conflict", p.faults.Conflict, r.Header.Get("If-None-Match") != "" || query.Get("ifGenerationMatch") == "0"},
		{"timeout", p.faults.Timeout, true},
		{"lost_reply", p.faults.LostReply, true},
		{"broken_body", p.faults.BrokenBody, r.Method == http.MethodGet},
	} {
		if draw >= 0 && draw < fault.share && fault.suits {
			p.counts[fault.name]++
			return fault.name, p.faults
		}
		draw -= fault.share
	}
	return "", p.faults
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if p.control(w, r) {
		return
	}
	fault, faults := p.choose(r)
	hold(r, faults.LatencyMS)
	switch fault {
	case "unavailable":
		refuse(w, r, http.StatusServiceUnavailable, "SlowDown")
	case "conflict":
		refuse(w, r, http.StatusConflict, "ConditionalRequestConflict")
	case "timeout":
		_, _ = io.Copy(io.Discard, r.Body)
		hold(r, faults.HoldMS)
		drop(w)
	case "lost_reply":
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
		drop(w)
	case "broken_body":
		reply := httptest.NewRecorder()
		p.forward.ServeHTTP(reply, r)
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes()[:reply.Body.Len()/2])
		_ = http.NewResponseController(w).Flush()
		drop(w)
	default:
		p.forward.ServeHTTP(w, r)
	}
}

func (p *Proxy) control(w http.ResponseWriter, r *http.Request) bool {
	switch r.URL.Path {
	case "/_proxy/counts":
		_ = json.NewEncoder(w).Encode(p.Counts())
	case "/_proxy/faults":
		var faults Faults
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&faults); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else {
			p.Set(faults)
		}
	default:
		return false
	}
	return true
}

func hold(r *http.Request, milliseconds int) {
	select {
	case <-time.After(time.Duration(milliseconds) * time.Millisecond):
	case <-r.Context().Done():
	}
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>made up by the proxy</Message></Error>", code)
}

func drop(w http.ResponseWriter) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.Close()
	}
}
