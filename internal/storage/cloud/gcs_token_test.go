package cloud

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"golang.org/x/oauth2"
)

// tokenChannel is a token source that blocks until it is sent a token or closed.
type tokenChannel chan *oauth2.Token

func (c tokenChannel) Token() (*oauth2.Token, error) { return <-c, nil }

func TestTokenTransport(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if header := request.Header.Get("Authorization"); header != "Bearer dummy" {
			t.Errorf("the Authorization header is %q", header)
		}
	}))
	defer server.Close()
	tokens := make(tokenChannel, 1)
	defer close(tokens)
	client := &http.Client{Transport: tokenTransport{server.Client().Transport, tokens}}
	sendRequest := func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}

	tokens <- &oauth2.Token{AccessToken: "dummy"}
	if err := sendRequest(t.Context()); err != nil {
		t.Error(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := sendRequest(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v while no token is available, expected context.Canceled", err)
	}
}
