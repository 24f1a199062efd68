//go:build interop

package servers

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/fsouza/fake-gcs-server/fakestorage"
)

// Bucket is the one bucket that each server starts with.
const Bucket = "lake"

// Kinds are the servers that Start knows, named by their URL scheme.
var Kinds = []string{"s3", "azblob", "gs"}

// Server is a running emulator.
type Server struct {
	// URL is the bucket's. It needs no query, given Env.
	URL     string
	Address string
	// Env holds the dummy keys and the server's address.
	Env  map[string]string
	stop func()
}

// Start runs an emulator with an empty bucket.
func Start(ctx context.Context, kind string) (*Server, error) {
	start, ok := map[string]func(context.Context) (*Server, error){"s3": startMinIO, "azblob": startAzurite, "gs": startGCS}[kind]
	if !ok {
		return nil, fmt.Errorf("no server %q; there are %s", kind, strings.Join(Kinds, ", "))
	}
	server, err := start(ctx)
	if err != nil {
		return nil, fmt.Errorf("starting the %s server: %w", kind, err)
	}
	server.URL = kind + "://" + Bucket
	return server, nil
}

// Close stops the server and removes its data.
func (s *Server) Close() { s.stop() }

// EnvThrough returns Env with the proxy in the server's place.
func (s *Server) EnvThrough(proxy *Proxy) map[string]string {
	env := map[string]string{}
	for name, value := range s.Env {
		env[name] = strings.ReplaceAll(value, s.Address, proxy.Address())
	}
	return env
}

func startMinIO(ctx context.Context) (*Server, error) {
	const user, password, region = "dummy-user", "dummy-password", "us-east-1"
	ports, err := freePorts(2)
	if err != nil {
		return nil, err
	}
	address := "127.0.0.1:" + ports[0]
	client := s3.New(s3.Options{
		BaseEndpoint: new("http://" + address), Region: region, UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(user, password, ""),
	})
	stop, err := program{
		name: "minio", installedAt: "minio/bin",
		args: []string{"server", "data", "--quiet", "--config-dir", "config", "--certs-dir", "certs", "--address", address, "--console-address", "127.0.0.1:" + ports[1]},
		env:  []string{"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_ROOT_USER=" + user, "MINIO_ROOT_PASSWORD=" + password},
		prepare: func(ctx context.Context) error {
			_, err := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(Bucket)})
			return err
		},
	}.start(ctx)
	return &Server{Address: address, stop: stop, Env: map[string]string{
		"AWS_ENDPOINT_URL": "http://" + address, "AWS_REGION": region,
		"AWS_ACCESS_KEY_ID": user, "AWS_SECRET_ACCESS_KEY": password, "AWS_SESSION_TOKEN": "",
		"AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ALLOW_HTTP":            "true", // for delta-rs
	}}, err
}

func startAzurite(ctx context.Context) (*Server, error) {
	const account = "devstoreaccount1"
	key := base64.StdEncoding.EncodeToString([]byte("dummy-key"))
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	address := "127.0.0.1:" + ports[0]
	endpoint := "http://" + address + "/" + account
	options := &container.ClientOptions{}
	options.Retry.MaxRetries = -1
	client, err := container.NewClientFromConnectionString("AccountName="+account+";AccountKey="+key+";BlobEndpoint="+endpoint, Bucket, options)
	if err != nil {
		return nil, err
	}
	stop, err := program{
		name: "azurite-blob", installedAt: "azurite/node_modules/.bin",
		args: []string{"--blobHost", "127.0.0.1", "--blobPort", ports[0], "--inMemoryPersistence", "--silent", "--disableTelemetry", "--skipApiVersionCheck"},
		env:  []string{"AZURITE_ACCOUNTS=" + account + ":" + key},
		prepare: func(ctx context.Context) error {
			_, err := client.Create(ctx, nil)
			return err
		},
	}.start(ctx)
	return &Server{Address: address, stop: stop, Env: map[string]string{
		"AZURE_STORAGE_ACCOUNT": account, "AZURE_STORAGE_KEY": key,
		"AZURE_STORAGE_DOMAIN": address, "AZURE_STORAGE_PROTOCOL": "http", "AZURE_STORAGE_IS_LOCAL_EMULATOR": "true",
		// For delta-rs.
		"AZURE_STORAGE_ACCOUNT_NAME": account, "AZURE_STORAGE_ACCOUNT_KEY": key,
		"AZURE_STORAGE_ENDPOINT": endpoint, "AZURE_ALLOW_HTTP": "true",
	}}, err
}

func startGCS(context.Context) (*Server, error) {
	// A public host without a port serves downloads through a proxy too.
	fake, err := fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", Host: "127.0.0.1", PublicHost: "127.0.0.1", Writer: io.Discard})
	if err != nil {
		return nil, err
	}
	fake.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: Bucket})
	address := strings.TrimPrefix(fake.URL(), "http://")
	return &Server{Address: address, stop: fake.Stop, Env: map[string]string{"STORAGE_EMULATOR_HOST": address}}, nil
}
