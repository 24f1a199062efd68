package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const credential = "TOPSECRET"

var malformedURLs = []string{
	`"azblob://c/p?sig=TOPSECRET"`, `'s3://b/p?x=TOPSECRET'`, "`gs://b/p?x=TOPSECRET`", `“azblob://c/p?x=TOPSECRET”`,
	` azblob://c/p?sig=TOPSECRET`, "\ts3://key:TOPSECRET@b/p", "\ufeffs3://b/p?x=TOPSECRET", `<azblob://c/p?sig=TOPSECRET>`,
	`azblob:/c/p?sig=TOPSECRET`, `s3:b/p?x=TOPSECRET`, `s3//b/p?x=TOPSECRET`, `s3;//b/p?x=TOPSECRET`, `s3 ://b/p?x=TOPSECRET`, `://b/p?x=TOPSECRET`,
	`s3:\\key:TOPSECRET@b\p`, `s3:\/\/b\/p?x=TOPSECRET`, `s3:///key:TOPSECRET@b/p`, `azblob://c/p\?x\=TOPSECRET`, `s3%3A%2F%2Fb%3Fx%3DTOPSECRET`,
	`azblob://c/p?sig=TOPSECRET"`, "azblob://c/p?sig=TOPSECRET\r", `azblob://c/p&sig=TOPSECRET`, `azblob://c/p%3Fsig%3DTOPSECRET`, `azblob://c/p?TOPSECRET`,
	`URL=s3://b/p?x=TOPSECRET`, `./s3://b/p?x=TOPSECRET`, `./s3://key:TOPSECRET@b/p`, `key:TOPSECRET@b/p`,
	`account.blob.core.windows.net/c/p?sv=1&sig=TOPSECRET`, `AccountName=a;AccountKey=TOPSECRET`,
	`"s3://b/p"`, `s3://b/p"`, `s3://b/p `,
}

func writeTestFile(t testing.TB, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		t.Fatal(err)
	}
}

// setUpLocationTest enters a new directory with a source s and a file c.yaml, and keeps the SDKs from looking for credentials.
func setUpLocationTest(t *testing.T) {
	t.Chdir(t.TempDir())
	writeTestFile(t, "s/a.csv", "n\n1\n")
	writeTestFile(t, "c.yaml", "")
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_EC2_METADATA_DISABLED": "true",
		"STORAGE_EMULATOR_HOST": server.URL, "AZURE_STORAGE_ACCOUNT": "dummy", "AZURE_STORAGE_KEY": "ZHVtbXk=",
		"AZURE_STORAGE_DOMAIN": server.Listener.Addr().String(), "AZURE_STORAGE_PROTOCOL": "http", "AZURE_STORAGE_IS_LOCAL_EMULATOR": "true",
	} {
		t.Setenv(name, value)
	}
}

// assertUsageError runs args in the working directory, which must hold only the entries s and c.yaml.
func assertUsageError(t *testing.T, args ...string) {
	t.Helper()
	var output strings.Builder
	// With a cancelled context, a location that got past the check sends no request and starts no watch.
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	status := run(ctx, args, &output, &output)
	entries, err := os.ReadDir(".")
	if status != exitUsage || strings.Contains(output.String(), credential) || err != nil || len(entries) != 2 {
		t.Errorf("%q exited with %d and left %v (%v), expected a usage error without the credential:\n%s", args, status, entries, err, &output)
	}
}

func TestMalformedURLIsAUsageError(t *testing.T) {
	setUpLocationTest(t)
	for _, url := range malformedURLs {
		for _, fields := range []string{"source: %q, table: t", "source: s, table: %q", "source: s, table: t, archive-to: %q"} {
			writeTestFile(t, "c.yaml", "pipelines:\n  - {"+fmt.Sprintf(fields, url)+"}\n")
			assertUsageError(t, "copy", "--config", "c.yaml")
		}
		assertUsageError(t, "repair", "t", "--from", url)
		assertUsageError(t, "copy", "s", "t", "--archive-to", url)
		t.Setenv("DELTALOAD_ARCHIVE_TO", url)
		assertUsageError(t, "watch", "s", "t")
		t.Setenv("DELTALOAD_ARCHIVE_TO", "")
	}
}

func TestEveryCommandChecksItsArguments(t *testing.T) {
	setUpLocationTest(t)
	requiredFlags := map[string][]string{"restore": {"--version=0"}, "unload": {"--include=a.csv"}}
	for _, command := range (&app{stdout: io.Discard, stderr: io.Discard}).rootCommand().Commands() {
		for _, url := range malformedURLs {
			argumentLists := [][]string{{url}}
			if strings.Contains(command.Use, "SOURCE TABLE") {
				argumentLists = [][]string{{url, "t"}, {"s", url}}
			}
			for _, args := range argumentLists {
				assertUsageError(t, append(append([]string{command.Name()}, args...), requiredFlags[command.Name()]...)...)
			}
		}
	}
}

func TestMisplacedURLIsNotEchoed(t *testing.T) {
	setUpLocationTest(t)
	for _, url := range []string{`"azblob://c/p?sig=TOPSECRET"`, `s3:\\key:TOPSECRET@b`, `host/c/p?sv=1&sig=TOPSECRET`} {
		assertUsageError(t, url)
		assertUsageError(t, "copy", "--config", url)
		assertUsageError(t, "copy", "s", "t", "--settle", url)
	}
}

func TestUnusualPathIsNotTakenForAURL(t *testing.T) {
	t.Chdir(t.TempDir())
	for index, directory := range []string{"./s3:backup", "s3", "files//in", "at=12:00", "me@host", "12:00/me@host", "it's", "sig=1", "what?"} {
		writeTestFile(t, directory+"/a.csv", "n\n1\n")
		for _, args := range [][]string{{directory + "/a.csv", fmt.Sprint("t", index)}, {directory, directory + "/t"}} {
			var output strings.Builder
			if status := run(t.Context(), append([]string{"copy"}, args...), &output, &output); status != exitDone {
				t.Errorf("copy %q exited with %d:\n%s", args, status, &output)
			}
		}
	}
}
