//go:build interop

package storage_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/internal/storage/storagetest"
	"github.com/deltaload/deltaload/test/servers"
)

// emulator is a server as seen through its proxy.
type emulator struct {
	*servers.Server
	kind  string
	proxy *servers.Proxy
}

// fresh returns an empty store under a prefix that needs escaping.
func (e emulator) fresh(t *testing.T) storage.Store {
	return open(t, e.URL+"/a b%20#/"+rand.Text())
}

func TestEmulators(t *testing.T) {
	for _, kind := range servers.Kinds {
		t.Run(kind, func(t *testing.T) {
			server, err := servers.Start(t.Context(), kind)
			check(t, err)
			defer server.Close()
			e := emulator{server, kind, servers.NewProxy(server.Address)}
			defer e.proxy.Close()
			setenv(t, server.Env)
			t.Run("Suite", func(t *testing.T) { storagetest.Run(t, e.fresh) })
			t.Run("WithoutSharedMemory", e.testWithoutSharedMemory)
			t.Run("ConditionalDelete", e.testConditionalDelete)
			t.Run("ConditionalDeleteProbe", e.testConditionalDeleteProbe)
			t.Run("Refusals", e.testRefusals)
			if kind == "azblob" {
				t.Run("Azure", e.testAzure)
			}

			setenv(t, server.EnvThrough(e.proxy))
			t.Run("Requests", e.testRequests)
			t.Run("Pages", e.testPages)
			e.proxy.Set(servers.Faults{Seed: 1, Unavailable: 0.05, Conflict: 0.05, Timeout: 0.03, HoldMS: 50, LostReply: 0.08, BrokenBody: 0.08})
			t.Run("SuiteWithFaults", func(t *testing.T) { storagetest.Run(t, e.fresh) })
			t.Log(e.proxy.Counts())
		})
	}
}

func (e emulator) testWithoutSharedMemory(t *testing.T) {
	giveBack, ok := storage.BorrowAll()
	defer giveBack()
	if !ok {
		t.Fatal("the suite left shared memory borrowed")
	}
	store, text := e.fresh(t), string(storagetest.Noise(17<<20, 1))
	put(t, store, "a", text)
	if got, err := storage.Get(t.Context(), store, "a"); string(got) != text {
		t.Errorf("read %d wrong bytes: %v", len(got), err)
	}
}

// testConditionalDelete replaces an object between the look at it and the delete.
func (e emulator) testConditionalDelete(t *testing.T) {
	location := e.URL + "/" + rand.Text()
	direct := open(t, location)
	put(t, direct, "a", "old")
	old, err := direct.Stat(t.Context(), "a")
	check(t, err)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: e.Address})
	sender := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			if err := storage.Put(r.Context(), direct, "a", []byte("new"), storage.Overwrite); err != nil {
				t.Error(err)
			}
			// MinIO and fake-gcs-server ignore the condition, so this stands in for S3 and Google.
			if e.kind != "azblob" && r.Header.Get("If-Match")+r.URL.Query().Get("ifGenerationMatch") != "" {
				w.WriteHeader(http.StatusPreconditionFailed)
				return
			}
		}
		forward.ServeHTTP(w, r)
	}))
	defer sender.Close()
	for name, value := range e.Env {
		t.Setenv(name, strings.ReplaceAll(value, e.Address, sender.Listener.Addr().String()))
	}
	if err := storage.DeleteIfUnchanged(t.Context(), open(t, location), old); !errors.Is(err, storage.ErrChanged) {
		t.Errorf("got %v, want ErrChanged", err)
	}
	wantNames(t, direct, storage.Query{}, "a")
}

// Of the emulators, only Azurite evaluates the condition of a delete.
func (e emulator) testConditionalDeleteProbe(t *testing.T) {
	store := e.fresh(t)
	put(t, store, "a", "text")
	isHonoured, err := storage.HonoursConditionalDelete(t.Context(), store)
	check(t, err)
	if expected := e.kind == "azblob"; isHonoured != expected {
		t.Errorf("HonoursConditionalDelete returned %v, expected %v", isHonoured, expected)
	}
	wantNames(t, store, storage.Query{Recursive: true}, "a")
}

func (e emulator) testRefusals(t *testing.T) {
	wantEveryCallRefused(t, open(t, e.kind+"://no-such-bucket/t"))
	if e.kind != "gs" { // which checks no credentials
		setenv(t, map[string]string{"AWS_SECRET_ACCESS_KEY": "d3Jvbmc=", "AZURE_STORAGE_KEY": "d3Jvbmc="})
		wantEveryCallRefused(t, e.fresh(t))
	}
}

func (e emulator) wantRequests(t *testing.T, what string, want int, do func()) {
	t.Helper()
	e.proxy.Set(servers.Faults{})
	do()
	if got := e.proxy.Counts(); got["total"] != want {
		t.Errorf("%s took %v, want %d requests", what, got, want)
	}
}

func (e emulator) testRequests(t *testing.T) {
	ctx, store := t.Context(), e.fresh(t)
	get := func(name string) func() {
		return func() {
			_, err := storage.Get(ctx, store, name)
			check(t, err)
		}
	}
	prove := func() { check(t, storage.ProveConditionalPut(ctx, store, "probe")) }
	e.wantRequests(t, "the first proof", 2, prove)
	e.wantRequests(t, "a later proof", 1, prove)
	e.wantRequests(t, "a small put", 1, func() { put(t, store, "a", "text") })
	e.wantRequests(t, "a small get", 1, get("a"))
	e.wantRequests(t, "a delete", 1, func() { check(t, store.Delete(ctx, "a")) })
	e.wantRequests(t, "a miss", 1, func() {
		if _, err := store.Stat(ctx, "a"); !errors.Is(err, storage.ErrNotExist) {
			t.Error(err)
		}
	})
	const entry = "_delta_log/00000000000000000000.json"
	e.wantRequests(t, "a 20 MiB log entry", 1, func() { put(t, store, entry, strings.Repeat("x", 20<<20)) })
	e.wantRequests(t, "a 20 MiB get", 5, get(entry))
	e.wantRequests(t, "an open and 256 small reads of 1 MiB", 3, func() {
		file, err := store.Open(ctx, entry)
		check(t, err)
		defer file.Close()
		_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, io.NewSectionReader(file, 10<<20, 1<<20), make([]byte, 4096))
		check(t, err)
	})
}

func (e emulator) testPages(t *testing.T) {
	store := e.fresh(t)
	want := []string{"a"}
	for i := range 1010 {
		want = append(want, fmt.Sprintf("table/%04d", i))
	}
	want = append(want, "table0", "z")
	var writers errgroup.Group
	writers.SetLimit(8)
	for _, name := range append(want, "placeholder/", "placeholder_$folder$") {
		writers.Go(func() error { return storage.Put(t.Context(), store, name, nil, storage.Overwrite) })
	}
	check(t, writers.Wait())
	e.wantRequests(t, "a listing", 2, func() { wantNames(t, store, storage.Query{Recursive: true}, want...) })
	wantNames(t, store, storage.Query{Dir: "table", After: "table/0003"}, want[5:1011]...)
	wantNames(t, store, storage.Query{Recursive: true, SkipDir: func(dir string) bool { return dir == "table" }}, "a", "table0", "z")
}

// testAzure looks at the container with the SDK alone, as another engine would.
func (e emulator) testAzure(t *testing.T) {
	connection := fmt.Sprintf("DefaultEndpointsProtocol=http;AccountName=%s;AccountKey=%s;BlobEndpoint=%s",
		e.Env["AZURE_STORAGE_ACCOUNT"], e.Env["AZURE_STORAGE_KEY"], e.Env["AZURE_STORAGE_ENDPOINT"])
	client, err := container.NewClientFromConnectionString(connection, servers.Bucket, nil)
	check(t, err)
	store := open(t, "abfss://"+servers.Bucket+"@devstoreaccount1.dfs.core.windows.net/raw?domain="+e.Address)
	for _, name := range storagetest.AwkwardNames {
		put(t, store, name, "")
		_, err := client.NewBlobClient("raw/"+name).GetProperties(t.Context(), nil)
		check(t, err)
	}
	_, err = client.NewBlockBlobClient("raw/folder").UploadBuffer(t.Context(), nil,
		&blockblob.UploadBufferOptions{Metadata: map[string]*string{"hdi_isfolder": new("true")}})
	check(t, err)
	if _, err := store.Open(t.Context(), "folder"); !errors.Is(err, storage.ErrNotExist) {
		t.Errorf("opening a folder gave %v", err)
	}

	for name := range maps.Keys(e.Env) {
		t.Setenv(name, "")
	}
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
	wantNames(t, open(t, e.URL+"/raw"), storage.Query{Recursive: true}, slices.Sorted(slices.Values(storagetest.AwkwardNames))...)
}
