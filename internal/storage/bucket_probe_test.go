package storage_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

// probeServer is an S3 server whose objects all have the ETag "1".
type probeServer struct {
	// putStatus is the reply to a write, and staleDeleteStatus to a delete with another ETag.
	putStatus, staleDeleteStatus int

	mutex        sync.Mutex
	keys         map[string]bool
	requestPaths []string
}

func (s *probeServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.requestPaths = append(s.requestPaths, r.URL.Path)
	switch r.Method {
	case http.MethodPut:
		if s.putStatus == http.StatusOK {
			s.keys[r.URL.Path] = true
		}
		w.WriteHeader(s.putStatus)
	case http.MethodDelete:
		status := http.StatusNoContent
		if tag := r.Header.Get("If-Match"); tag != "" && tag != `"1"` {
			status = s.staleDeleteStatus
		}
		if status == http.StatusNoContent {
			delete(s.keys, r.URL.Path)
		}
		w.WriteHeader(status)
	default:
		serveObject(w, r, nil)
	}
}

func TestConditionalDeleteProbe(t *testing.T) {
	for name, c := range map[string]struct {
		putStatus, staleDeleteStatus int
		expected                     bool
	}{
		"condition is evaluated":       {http.StatusOK, http.StatusPreconditionFailed, true},
		"condition is ignored":         {http.StatusOK, http.StatusNoContent, false},
		"condition is not implemented": {http.StatusOK, http.StatusNotImplemented, false},
		"credentials cannot write":     {http.StatusForbidden, http.StatusPreconditionFailed, false},
	} {
		t.Run(name, func(t *testing.T) {
			server := &probeServer{putStatus: c.putStatus, staleDeleteStatus: c.staleDeleteStatus, keys: map[string]bool{}}
			mockBuckets(t, server.ServeHTTP)
			store := storagetest.NewFaulty(storagetest.NewFaulty(open(t, "s3://lake/in")))
			var requestCounts []int
			for range 2 {
				isHonoured, err := storage.HonoursConditionalDelete(t.Context(), store)
				if err != nil || isHonoured != c.expected {
					t.Fatalf("got %v, %v; expected %v", isHonoured, err, c.expected)
				}
				requestCounts = append(requestCounts, len(server.requestPaths))
			}
			if requestCounts[0] != requestCounts[1] {
				t.Errorf("the result was not cached: request counts are %v", requestCounts)
			}
			for _, path := range server.requestPaths {
				if !strings.HasPrefix(path, "/lake/in/"+storage.TemporaryPrefix) {
					t.Errorf("the probe sent a request for %s", path)
				}
			}
			if len(server.keys) > 0 {
				t.Errorf("the probe left %v", server.keys)
			}
		})
	}
}

func TestFailedProbeIsNotCached(t *testing.T) {
	server := &probeServer{putStatus: http.StatusOK, staleDeleteStatus: http.StatusPreconditionFailed, keys: map[string]bool{}}
	mockBuckets(t, server.ServeHTTP)
	store := open(t, "s3://lake")
	cancelledCtx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := storage.HonoursConditionalDelete(cancelledCtx, store); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, expected context.Canceled", err)
	}
	if isHonoured, err := storage.HonoursConditionalDelete(t.Context(), store); !isHonoured {
		t.Errorf("the second probe returned false, %v", err)
	}
}

func TestLocalStoreHonoursConditionalDelete(t *testing.T) {
	if isHonoured, err := storage.HonoursConditionalDelete(t.Context(), storagetest.NewFaulty(open(t, t.TempDir()))); !isHonoured {
		t.Errorf("got false, %v", err)
	}
}
