package cloud

import (
	"crypto/tls"
	"io"
	"net"
	"testing"
)

func TestTransient(t *testing.T) {
	for err, want := range map[error]bool{
		&Refusal{Status: 503}:                                       true,
		&Refusal{Status: 409}:                                       true,
		&Refusal{Status: 403}:                                       false,
		&Refusal{Status: 412}:                                       false,
		brokenError{io.ErrUnexpectedEOF}:                            true,
		brokenError{&net.DNSError{IsTimeout: true}}:                 true,
		brokenError{&net.DNSError{IsNotFound: true}}:                false,
		brokenError{&tls.CertificateVerificationError{Err: io.EOF}}: false,
		io.ErrUnexpectedEOF:                                         false,
	} {
		if Transient(err) != want {
			t.Errorf("%v: transient is %v", err, !want)
		}
	}
}
