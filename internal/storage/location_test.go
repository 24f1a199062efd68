package storage_test

import (
	"strings"
	"testing"

	"github.com/deltaload/deltaload/internal/storage"
)

func TestLocations(t *testing.T) {
	mockBuckets(t, nil)
	for given, want := range map[string]string{
		"s3://b":                                                  "s3://b",
		"S3A://b//x/./y/?region=eu-west-1":                        "s3://b/x/y",
		"s3://b/p=a%2Fb/50% #1/me@home:1":                         "s3://b/p=a%2Fb/50% #1/me@home:1",
		"gs://b/x/?stall_timeout=5s":                              "gs://b/x",
		"azblob://c/x?sv=1&sig=" + secret:                         "azblob://c@acct/x",
		"azblob://c@acct/x":                                       "azblob://c@acct/x",
		"azblob://c@other/x?sig=" + secret:                        "azblob://c@other/x",
		"file:/no/such":                                           "/no/such",
		"abfss://c@acct.dfs.core.windows.net/x/?domain=localhost": "azblob://c@acct/x",
		"wasbs://c@acct.blob.core.windows.net?domain=localhost":   "azblob://c@acct",
		"file:///no/such%20dir/":                                  "/no/such dir",
		"/no/such?dir/s3://b":                                     "/no/such?dir/s3:/b",
	} {
		store := open(t, given)
		if store.Location() != want || storage.Remote(store) == (want[0] == '/') {
			t.Errorf("%s is at %s (remote: %v), want %s", given, store.Location(), storage.Remote(store), want)
		}
	}
}

func TestBadLocations(t *testing.T) {
	mockBuckets(t, nil)
	for _, given := range []string{
		"", "s3://", "s3:///x", "s3://b/../x", "s3://localhost:9000/b", "s3://b?stall_timeout=0", "gs://b?grpc=true",
		"abfss://c@acct.net/x", "abfss://c@/x", "s3:/b/x?sig=" + secret, "dbfs:/x", "s3://key:a/" + secret + "/", "s3://key:" + secret + "?a@b/x",
		"file://relative/x", "file:///a#b", "s3://b/file?.csv",
		"s3://b?token=" + secret, "gs://b?token=" + secret, "azblob://b?token=" + secret, "s3://b?x=%zz" + secret,
		"s3://key:" + secret + "@b/x", "s3a://key:a/" + secret + "@b/x", "s3://" + secret + "@b",
		"abfss://c:" + secret + "@acct.dfs.core.windows.net", "https://me:" + secret + "@host/x?sig=" + secret,
	} {
		if _, err := storage.Open(t.Context(), given); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v, want a refusal without secrets", given, err)
		}
	}
}

func TestSplitAndRedact(t *testing.T) {
	for _, c := range []struct{ given, query, redacted string }{
		{"zone/a?.csv", "", "zone/a?.csv"},
		{"s3://b/**/*.csv?region=x?y", "?region=x?y", "s3://b/**/*.csv"},
		{"s3://key:se/cret@b/x", "", "s3://b/x"},
		{"abfss://c@a.dfs.core.windows.net/x?sig=s", "?sig=s", "abfss://c@a.dfs.core.windows.net/x"},
	} {
		path, query := storage.Split(c.given)
		if path+query != c.given || query != c.query || storage.Redact(c.given) != c.redacted {
			t.Errorf("%s: split into %q and %q, redacted to %q", c.given, path, query, storage.Redact(c.given))
		}
	}
}
