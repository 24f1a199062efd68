package cloud

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
)

// Refusal is a server's reply that is not a success.
type Refusal struct {
	Status  int
	Code    string
	Message string
	// Missing tells that the bucket is there and the object is not. Status 404 alone does not.
	Missing bool
	// again tells that the same request may succeed, whatever the status.
	again bool
	// lasting tells that a 409 is about the object's state, and not about a race.
	lasting bool
}

func (r *Refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", r.Status, r.Code))
	if r.Message != "" {
		text += ": " + r.Message
	}
	if r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden {
		text += "; check the credentials and their permissions"
	}
	return text
}

// Status returns the HTTP status of a Refusal, and 0 for any other error.
func Status(err error) int {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Status
	}
	return 0
}

// brokenError is a failure of the connection to the bucket, as opposed to one
// on the way to credentials, which the SDKs retry themselves.
type brokenError struct{ error }

func (e brokenError) Unwrap() error { return e.error }

// Transient reports whether sending the request again may help.
func Transient(err error) bool {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		switch refusal.Status {
		case http.StatusConflict:
			return !refusal.lasting
		case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
			http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
			return true
		}
		return refusal.again
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return false
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, broken := errors.AsType[brokenError](err)
	return broken && !untrusted
}
