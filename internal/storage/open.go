package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/deltaload/deltaload/internal/storage/cloud"
)

const defaultStallTimeout = 30 * time.Second

var (
	bucketName = regexp.MustCompile(`^[A-Za-z0-9$][A-Za-z0-9._-]*$`)
	optionList = regexp.MustCompile(`^&*(?:[\w-]+=[^&]*(?:&+|$))*$`)
)

// Open returns the store at a path or URL. The place need not exist yet, and no
// request is sent to it.
func Open(ctx context.Context, location string) (Store, error) {
	return openLocation(ctx, location, false)
}

func openLocation(ctx context.Context, location string, isConfined bool) (Store, error) {
	store, err := openUnwrapped(ctx, location)
	if local, isLocal := store.(*Local); isLocal {
		local.isConfined = isConfined
	}
	return wrapped(ctx, store, err)
}

func openUnwrapped(ctx context.Context, location string) (Store, error) {
	if err := checkWellFormed(location); err != nil {
		return nil, err
	}
	if schemeOf(location) == "" {
		return openLocal(location)
	}
	open, err := parseURL(location)
	if err != nil {
		return nil, failedAt(location, err)
	}
	store, err := open(ctx)
	return store, failedAt(location, err)
}

// CheckLocation refuses a location whose form Open would refuse. It looks for no credentials, and its error quotes none.
func CheckLocation(location string) error {
	if err := checkWellFormed(location); err != nil || schemeOf(location) == "" {
		return err
	}
	_, err := parseURL(location)
	return failedAt(location, err)
}

func failedAt(location string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", Redact(location), withoutSecrets(err))
}

type opener func(context.Context) (Store, error)

func parseURL(location string) (opener, error) {
	switch scheme := schemeOf(location); {
	case scheme == "file":
		return parseFileURL(location)
	case !strings.HasPrefix(location[len(scheme):], "://"):
		return nil, errors.New("a bucket's URL has two slashes after its scheme; for a local folder of this name, put ./ before it")
	default:
		return parseBucketURL(scheme, location)
	}
}

func openLocal(dir string) (Store, error) {
	local, err := NewLocal(dir)
	if err != nil {
		return nil, err
	}
	return local, nil
}

func parseFileURL(location string) (opener, error) {
	parsed, err := url.Parse(location)
	if err != nil {
		return nil, err
	}
	if parsed.Host != "" && parsed.Host != "localhost" || strings.ContainsAny(location, "?#") {
		return nil, errors.New("a file URL is file:///absolute/path, with ? and # escaped; a plain path works too")
	}
	return func(context.Context) (Store, error) { return openLocal(parsed.Path) }, nil
}

func parseBucketURL(scheme, location string) (opener, error) {
	path, query := Split(location)
	if Redact(location) != path {
		return nil, errors.New("only a bucket's name follows the scheme; put credentials and a server's address in the environment")
	}
	host, prefix, _ := strings.Cut(path[len(scheme)+len("://"):], "/")
	config, err := parseOptions(strings.TrimPrefix(query, "?"))
	if err != nil {
		return nil, err
	}
	config.Bucket = host
	var open func(context.Context, cloud.Config) (cloud.Service, error)
	switch {
	case scheme == "s3" || scheme == "s3a":
		scheme, open = "s3", cloud.OpenS3
	case scheme == "gs":
		open = cloud.OpenGCS
	case namesContainer(scheme):
		if err := splitAzureHost(&config); err != nil {
			return nil, err
		}
		scheme, open = "azblob", cloud.OpenAzure
	default:
		return nil, errors.New("unknown scheme; use a path, s3://, s3a://, gs://, azblob://, abfss:// or wasbs://")
	}
	if !bucketName.MatchString(config.Bucket) {
		return nil, errors.New("a bucket's name must follow the scheme; a server's address goes in the environment or the query")
	}
	store := &bucket{}
	// Doubled slashes and "." mean nothing here, as in Hadoop's paths.
	for part := range strings.SplitSeq(prefix, "/") {
		if part == ".." {
			return nil, errors.New(`a bucket's path cannot hold ".."`)
		}
		if part != "" && part != "." {
			store.prefix += part + "/"
		}
	}
	return func(ctx context.Context) (_ Store, err error) {
		if store.service, err = open(ctx, config); err != nil {
			return nil, err
		}
		store.root = scheme + "://" + store.service.Name() + "/"
		return store, nil
	}, nil
}

func parseOptions(query string) (cloud.Config, error) {
	options, err := url.ParseQuery(query)
	// The SDKs quote an unknown name, which may be a pasted credential if it has no value.
	if err != nil || !optionList.MatchString(query) {
		return cloud.Config{}, errors.New(`what follows "?" must be options such as region=eu-west-1, joined by "&"`)
	}
	timeout, err := time.ParseDuration(cmp.Or(options.Get("stall_timeout"), defaultStallTimeout.String()))
	if err != nil || timeout <= 0 {
		return cloud.Config{}, errors.New("stall_timeout must be a duration such as 30s")
	}
	options.Del("stall_timeout")
	return cloud.Config{Options: options, StallTimeout: timeout}, nil
}

// splitAzureHost turns CONTAINER@ACCOUNT.dfs.core.windows.net, or CONTAINER@ACCOUNT, into gocloud's options.
func splitAzureHost(config *cloud.Config) error {
	container, host, hasAccount := strings.Cut(config.Bucket, "@")
	config.Bucket = container
	if !hasAccount {
		return nil
	}
	labels := strings.SplitN(strings.ToLower(host), ".", 3)
	if !bucketName.MatchString(labels[0]) || len(labels) == 2 || len(labels) == 3 && labels[1] != "dfs" && labels[1] != "blob" {
		return errors.New("the host must be like CONTAINER@ACCOUNT.dfs.core.windows.net")
	}
	config.Options.Set("storage_account", labels[0])
	if len(labels) == 3 && !config.Options.Has("domain") {
		config.Options.Set("domain", "blob."+labels[2])
	}
	return nil
}
