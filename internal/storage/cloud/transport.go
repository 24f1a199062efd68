package cloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Enough for the small objects that a load opens ahead, and its uploads besides.
const idleConnections = 128

func defaultTransport() *http.Transport {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 90 * time.Second}
}

// newClient tunes transport for buckets and watches its requests for stalls.
func newClient(transport *http.Transport, stallTimeout time.Duration) *http.Client {
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	// An object stored with a Content-Encoding must arrive as the bytes that were listed.
	transport.DisableCompression = true
	// HTTP/2 would put all parallel requests, and the retry of a stalled one, on one connection.
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	if transport.TLSClientConfig != nil {
		transport.TLSClientConfig.NextProtos = nil
	}
	return &http.Client{
		Transport:     &watchedTransport{inner: transport, timeout: stallTimeout},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type watchedTransport struct {
	inner   http.RoundTripper
	timeout time.Duration
}

func (t *watchedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	w := &watchdog{ctx: ctx, cancel: cancel, timeout: t.timeout}
	sending := time.AfterFunc(t.timeout, w.stalled)
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = &sentBody{ReadCloser: request.Body, progress: func() { sending.Reset(t.timeout) }}
	}
	response, err := t.inner.RoundTrip(request)
	sending.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, w.explain(err)
	}
	response.Body = &receivedBody{body: response.Body, watchdog: w}
	return response, nil
}

var errStalled = errors.New("the server has stalled")

type watchdog struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timeout time.Duration
}

func (w *watchdog) stalled() { w.cancel(fmt.Errorf("%w for %s", errStalled, w.timeout)) }

func (w *watchdog) explain(err error) error {
	if cause := context.Cause(w.ctx); errors.Is(cause, errStalled) {
		err = cause
	}
	return brokenError{err}
}

type sentBody struct {
	io.ReadCloser
	progress func()
}

func (b *sentBody) Read(p []byte) (int, error) {
	b.progress()
	return b.ReadCloser.Read(p)
}

type receivedBody struct {
	body io.ReadCloser
	*watchdog
}

// Read is timed only while it waits: a slow reader is no fault of the server's.
func (b *receivedBody) Read(p []byte) (int, error) {
	defer time.AfterFunc(b.timeout, b.stalled).Stop()
	n, err := b.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}
	return n, err
}

func (b *receivedBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}
