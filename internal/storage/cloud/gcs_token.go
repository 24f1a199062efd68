package cloud

import (
	"context"
	"net/http"

	"golang.org/x/oauth2"
)

// tokenTransport authorizes requests like oauth2.Transport, but stops waiting for a token when a request is cancelled.
type tokenTransport struct {
	base   http.RoundTripper
	source oauth2.TokenSource
}

func (t tokenTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	source := cancellableTokenSource{request.Context(), t.source}
	return (&oauth2.Transport{Base: t.base, Source: source}).RoundTrip(request)
}

type cancellableTokenSource struct {
	ctx    context.Context
	source oauth2.TokenSource
}

// Token leaves a refresh running when ctx ends, since other requests may be waiting for it.
func (s cancellableTokenSource) Token() (*oauth2.Token, error) {
	var token *oauth2.Token
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		token, err = s.source.Token()
	}()
	select {
	case <-done:
		return token, err
	case <-s.ctx.Done():
		return nil, s.ctx.Err()
	}
}
