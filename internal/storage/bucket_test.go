package storage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

var mockURLs = []string{"s3://lake/t", "gs://lake/t", "azblob://lake/t"}

// mockBuckets points all three SDKs at handler, and returns its count of connections.
func mockBuckets(t *testing.T, handler http.HandlerFunc) *atomic.Int32 {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(handler)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	address := strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	setenv(t, map[string]string{
		"AWS_ENDPOINT_URL": "http://" + address, "AWS_ENDPOINT_URL_S3": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_PROFILE": "",
		"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": secret, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"STORAGE_EMULATOR_HOST": "http://" + address,
		"AZURE_STORAGE_ACCOUNT": "acct", "AZURE_STORAGE_KEY": "", "AZURE_STORAGE_ACCOUNT_KEY": "", "AZURE_STORAGE_SAS_TOKEN": "?sv=1&sig=" + secret,
		"AZURE_STORAGE_DOMAIN": address, "AZURE_STORAGE_PROTOCOL": "http", "AZURE_STORAGE_IS_LOCAL_EMULATOR": "true",
	})
	return &connections
}

func eachBucket(t *testing.T, query string, test func(*testing.T, storage.Store)) {
	for _, url := range mockURLs {
		t.Run(url[:2], func(t *testing.T) { test(t, open(t, url+query)) })
	}
}

func serveObject(w http.ResponseWriter, r *http.Request, data []byte) {
	w.Header().Set("ETag", `"1"`)
	w.Header().Set("X-Goog-Generation", "1")
	if azureRange := r.Header.Get("X-Ms-Range"); azureRange != "" {
		r.Header.Set("Range", azureRange)
	}
	http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(data))
}

func TestRefusalIsNotAbsence(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound, http.StatusMovedPermanently} {
		mockBuckets(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		eachBucket(t, "", wantEveryCallRefused)
	}
}

func TestConnectionErrorsHideTheToken(t *testing.T) {
	mockBuckets(t, nil)
	// An address that fails before any lookup, and whose error quotes the URL.
	t.Setenv("AZURE_STORAGE_SAS_TOKEN", "")
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=acct;BlobEndpoint=http://local host/;SharedAccessSignature=sig="+secret)
	wantEveryCallRefused(t, open(t, "azblob://lake"))
}

func TestMisplacedSecretsAreNotQuoted(t *testing.T) {
	for _, c := range []struct {
		location string
		env      map[string]string
	}{
		{"s3://lake", map[string]string{"AWS_ENDPOINT_URL": "user:" + secret + "@localhost"}},
		{"s3://lake", map[string]string{"AWS_ENDPOINT_URL": "http://user:" + secret + " x@localhost"}},
		{"azblob://lake", map[string]string{"AZURE_STORAGE_SAS_TOKEN": "sv=1 &sig=" + secret + "\n"}},
		{"gs://lake", map[string]string{"STORAGE_EMULATOR_HOST": "", "GOOGLE_APPLICATION_CREDENTIALS": `{"private_key":"` + secret + `"}`}},
	} {
		mockBuckets(t, nil)
		setenv(t, c.env)
		store, err := storage.Open(t.Context(), c.location)
		if err == nil {
			_, err = store.Stat(t.Context(), "a")
		}
		if err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("with %q, got %v", c.env, err)
		}
	}
}

func TestServerThatIgnoresTheCondition(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusNotImplemented} {
		mockBuckets(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		if err := storage.ProveConditionalPut(t.Context(), open(t, "s3://lake"), "probe"); !errors.Is(err, storage.ErrNoConditionalPut) {
			t.Errorf("with status %d, got %v", status, err)
		}
	}
}

func TestListingAndObjectDisagreeAboutTheTime(t *testing.T) {
	mockBuckets(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("list-type") {
			fmt.Fprint(w, `<ListBucketResult><Contents><Key>a</Key><ETag>"1"</ETag><LastModified>2001-09-09T01:46:41Z</LastModified></Contents></ListBucketResult>`)
		} else {
			serveObject(w, r, nil)
		}
	})
	store := open(t, "s3://lake")
	listed, err := store.List(t.Context(), storage.Query{})
	check(t, err)
	check(t, storage.DeleteIfUnchanged(t.Context(), store, listed[0]))
}

func TestAzureFilesThatGrowAreNotSealed(t *testing.T) {
	for header, want := range map[[2]string]storage.Activity{
		{"X-Ms-Blob-Type", "BlockBlob"}: storage.Sealed, {"X-Ms-Blob-Type", "AppendBlob"}: storage.Unseen, {"X-Ms-Resource-Type", "file"}: storage.Unseen,
	} {
		mockBuckets(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set(header[0], header[1])
			serveObject(w, r, nil)
		})
		file, err := open(t, "azblob://lake").Open(t.Context(), "a")
		if check(t, err); file.Activity() != want {
			t.Errorf("with %s the activity is %d, want %d", header, file.Activity(), want)
		}
	}
}

func TestAzureBlobsThatCannotBeDeletedAreReportedAtOnce(t *testing.T) {
	for code, status := range map[string]int{"LeaseIdMissing": http.StatusPreconditionFailed, "SnapshotsPresent": http.StatusConflict} {
		var deletes atomic.Int32
		mockBuckets(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodDelete {
				serveObject(w, r, nil)
				return
			}
			deletes.Add(1)
			w.Header().Set("X-Ms-Error-Code", code)
			w.WriteHeader(status)
		})
		store := open(t, "azblob://lake")
		object, err := store.Stat(t.Context(), "a")
		check(t, err)
		if err := storage.DeleteIfUnchanged(t.Context(), store, object); !strings.Contains(fmt.Sprint(err), code) || deletes.Load() != 1 {
			t.Errorf("%s gave %v after %d requests", code, err, deletes.Load())
		}
	}
}

func TestKeysOnTheWire(t *testing.T) {
	var asked atomic.Value
	mockBuckets(t, func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.URL.Path)
		serveObject(w, r, nil)
	})
	eachBucket(t, "", func(t *testing.T, store storage.Store) {
		for _, name := range storagetest.AwkwardNames {
			_, err := storage.Get(t.Context(), store, name)
			check(t, err)
			if got := asked.Load().(string); strings.TrimPrefix(got, "/acct") != "/lake/t/"+name {
				t.Errorf("%q was asked for as %q", name, got)
			}
		}
	})
}

func TestFollowsTheBucketsRegion(t *testing.T) {
	mockBuckets(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
			serveObject(w, r, nil)
			return
		}
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		w.WriteHeader(http.StatusMovedPermanently)
	})
	_, err := open(t, "s3://lake").Stat(t.Context(), "a")
	check(t, err)
}

// stallingWriter goes silent after its first write.
type stallingWriter struct {
	http.ResponseWriter
	gone <-chan struct{}
}

func (w stallingWriter) Write(p []byte) (int, error) {
	_, _ = w.ResponseWriter.Write(p)
	<-w.gone
	return 0, io.ErrClosedPipe
}

func TestReadResumesAfterStalls(t *testing.T) {
	data := storagetest.Noise(2<<20, 1)
	var requests atomic.Int32
	mockBuckets(t, func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			<-r.Context().Done()
		case 2:
			serveObject(stallingWriter{w, r.Context().Done()}, r, data)
		default:
			serveObject(w, r, data)
		}
	})
	eachBucket(t, "?stall_timeout=150ms", func(t *testing.T, store storage.Store) {
		requests.Store(0)
		if got, err := storage.Get(t.Context(), store, "a"); !bytes.Equal(got, data) {
			t.Errorf("read %d wrong bytes: %v", len(got), err)
		}
	})
}

func TestReadsGiveBackSharedMemoryAndManageWithoutIt(t *testing.T) {
	data := storagetest.Noise(21<<20, 1)
	mockBuckets(t, func(w http.ResponseWriter, r *http.Request) { serveObject(w, r, data) })
	store := open(t, "s3://lake")
	readPart := func() {
		file, err := store.Open(t.Context(), "a")
		check(t, err)
		defer file.Close()
		for _, reader := range []io.Reader{file, io.NewSectionReader(file, 0, 21<<20)} {
			var got bytes.Buffer
			_, err := io.CopyN(struct{ io.Writer }{&got}, reader, 13<<20)
			if check(t, err); !bytes.Equal(got.Bytes(), data[:13<<20]) {
				t.Error("wrong bytes")
			}
		}
	}
	readPart()
	giveBack, ok := storage.BorrowAll()
	defer giveBack()
	if !ok {
		t.Fatal("a closed file still holds shared memory")
	}
	readPart()
}

func TestServerThatIgnoresThePin(t *testing.T) {
	var requests atomic.Int32
	mockBuckets(t, func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("If-Match")
		w.Header().Set("ETag", fmt.Sprintf(`"%d"`, requests.Add(1)))
		http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(make([]byte, 9<<20)))
	})
	if _, err := storage.Get(t.Context(), open(t, "s3://lake"), "a"); !errors.Is(err, storage.ErrChanged) {
		t.Errorf("got %v, want ErrChanged", err)
	}
}

func TestCancellingEndsRetries(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	mockBuckets(t, func(w http.ResponseWriter, _ *http.Request) {
		cancel()
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	if err := storage.Put(ctx, open(t, "s3://lake"), "a", nil, storage.IfAbsent); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestConnectionsAreKept(t *testing.T) {
	const ahead = 64
	var arrived sync.WaitGroup
	connections := mockBuckets(t, func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		arrived.Wait()
		serveObject(w, r, []byte("text"))
	})
	eachBucket(t, "", func(t *testing.T, store storage.Store) {
		connections.Store(0)
		for range 3 {
			arrived.Add(ahead)
			var readers sync.WaitGroup
			for range ahead {
				readers.Go(func() {
					if _, err := storage.Get(t.Context(), store, "a"); err != nil {
						t.Error(err)
					}
				})
			}
			readers.Wait()
		}
		if got := connections.Load(); got >= 2*ahead {
			t.Errorf("%d connections for %d readers", got, ahead)
		}
	})
}

func TestListingJumpsOverSkippedFolders(t *testing.T) {
	mockBuckets(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("start-after") > "table/9" {
			fmt.Fprint(w, `<ListBucketResult><Contents><Key>z</Key></Contents></ListBucketResult>`)
		} else if r.URL.Query().Has("continuation-token") {
			w.WriteHeader(http.StatusForbidden)
		} else {
			fmt.Fprint(w, `<ListBucketResult><Contents><Key>table/1</Key></Contents><NextContinuationToken>more</NextContinuationToken></ListBucketResult>`)
		}
	})
	wantNames(t, open(t, "s3://lake"), storage.Query{Recursive: true, SkipDir: func(string) bool { return true }}, "z")
}
