package cloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	gcs "cloud.google.com/go/storage"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/gcp"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"
)

type gcsService struct{ bucket *gcs.BucketHandle }

// OpenGCS opens a bucket of Google Cloud Storage.
func OpenGCS(ctx context.Context, config Config) (Service, error) {
	if config.Options.Has("grpc") || config.Options.Has("zonal") {
		return nil, errors.New("the options grpc and zonal are not supported")
	}
	// Tokens are refreshed for as long as the bucket is used.
	ctx = context.WithoutCancel(ctx)
	client := newClient(defaultTransport(), config.StallTimeout)
	// The client brings its own credentials, so the SDK must not look for any.
	options := []option.ClientOption{option.WithHTTPClient(client), option.WithoutAuthentication()}
	universe := config.Options.Get("universe_domain")
	if universe != "" {
		options = append(options, option.WithUniverseDomain(universe))
	}
	anonymous, _ := strconv.ParseBool(config.Options.Get("anonymous")) // gocloud reports a bad value
	if emulator := os.Getenv("STORAGE_EMULATOR_HOST"); emulator != "" {
		if !strings.Contains(emulator, "://") {
			emulator = "http://" + emulator
		}
		options = append(options, option.WithEndpoint(strings.TrimSuffix(emulator, "/")+"/storage/v1/"))
	} else if !anonymous && config.Options.Get("access_id") != "-" {
		// The SDK would quote it as the name of a missing file.
		if named := os.Getenv("GOOGLE_APPLICATION_CREDENTIALS"); named != "" {
			if _, err := os.Stat(named); err != nil {
				return nil, fmt.Errorf("GOOGLE_APPLICATION_CREDENTIALS must be the path of a key file, not the key itself: %w", errors.Unwrap(err))
			}
		}
		tokenCtx := context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: config.StallTimeout})
		credentials, err := gcp.DefaultCredentialsWithParams(tokenCtx, google.CredentialsParams{UniverseDomain: universe})
		if err != nil {
			return nil, fmt.Errorf("%w; set GOOGLE_APPLICATION_CREDENTIALS, or add ?anonymous=true for a public bucket", err)
		}
		client.Transport = tokenTransport{base: client.Transport, source: credentials.TokenSource}
	}
	opener := gcsblob.URLOpener{Client: &gcp.HTTPClient{Client: *client}, Options: gcsblob.Options{ClientOptions: options}}
	bucket, err := opener.OpenBucketURL(ctx, &url.URL{Scheme: "gs", Host: config.Bucket, RawQuery: config.Options.Encode()})
	if err != nil {
		return nil, err
	}
	var sdk *gcs.Client
	if !bucket.As(&sdk) {
		return nil, errors.New("gocloud gave no Cloud Storage client")
	}
	return &gcsService{sdk.Bucket(config.Bucket).Retryer(gcs.WithPolicy(gcs.RetryNever))}, nil
}

func (s *gcsService) Name() string { return s.bucket.BucketName() }

func translateGCS(err error) error {
	if errors.Is(err, gcs.ErrBucketNotExist) {
		return &Refusal{Status: http.StatusNotFound, Message: "the bucket does not exist"}
	}
	if reply, ok := errors.AsType[*googleapi.Error](err); ok {
		return &Refusal{Status: reply.Code, Code: http.StatusText(reply.Code), Message: reply.Message}
	}
	if errors.Is(err, gcs.ErrObjectNotExist) {
		return &Refusal{Status: http.StatusNotFound}
	}
	return err
}

func newGCSObject(key string, size, generation int64, modTime time.Time) Object {
	return Object{Key: key, Size: size, ModTime: modTime, Tag: strconv.FormatInt(generation, 10)}
}

// convertGCSAttrs takes the time from timeCreated, which every upload sets. Unlike "updated", it does not
// change with the metadata or the storage class. A generation is an opaque number, not a time.
func convertGCSAttrs(key string, attrs *gcs.ObjectAttrs) Object {
	modTime := attrs.Created
	if modTime.IsZero() {
		modTime = attrs.Updated
	}
	return newGCSObject(key, attrs.Size, attrs.Generation, modTime)
}

func (s *gcsService) Head(ctx context.Context, key string) (Object, error) {
	attrs, err := s.bucket.Object(key).Attrs(ctx)
	if err != nil {
		return Object{}, translateGCS(err)
	}
	object := convertGCSAttrs(key, attrs)
	object.WriteID = attrs.Metadata[writeIDKey]
	return object, nil
}

func (s *gcsService) Get(ctx context.Context, key string, r Range) (io.ReadCloser, Object, error) {
	object, length := s.bucket.Object(key).ReadCompressed(true), int64(-1)
	if r.Length > 0 {
		generation, err := strconv.ParseInt(r.Tag, 10, 64)
		if err != nil {
			return nil, Object{}, err
		}
		object, length = object.Generation(generation), r.Length
	}
	reader, err := object.NewRangeReader(ctx, r.Offset, length)
	if err != nil {
		return nil, Object{}, translateGCS(err)
	}
	// Last-Modified is the only time that a download carries.
	return gcsBody{reader}, newGCSObject(key, reader.Remain(), reader.Attrs.Generation, reader.Attrs.LastModified), nil
}

// gcsBody can fail with a refusal, as the SDK reopens a broken download itself.
type gcsBody struct{ io.ReadCloser }

func (b gcsBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	return n, translateGCS(err)
}

func (s *gcsService) List(ctx context.Context, query Query) (Page, error) {
	in := &gcs.Query{Prefix: query.Prefix, StartOffset: query.After}
	if !query.Recursive {
		in.Delimiter = "/"
	}
	if err := in.SetAttrSelection([]string{"Name", "Size", "Generation", "Created", "Updated"}); err != nil {
		return Page{}, err
	}
	var items []*gcs.ObjectAttrs
	token, err := iterator.NewPager(s.bucket.Objects(ctx, in), int(query.Limit), query.Token).NextPage(&items)
	if err != nil {
		return Page{}, translateGCS(err)
	}
	page := Page{Token: token, Ordered: true}
	for _, item := range items {
		if item.Prefix == "" {
			page.Objects = append(page.Objects, convertGCSAttrs(item.Name, item))
		}
	}
	return page, nil
}

func (s *gcsService) Delete(ctx context.Context, key, tag string) error {
	object := s.bucket.Object(key)
	if tag != "" {
		generation, err := strconv.ParseInt(tag, 10, 64)
		if err != nil {
			return err
		}
		object = object.If(gcs.Conditions{GenerationMatch: generation})
	}
	return translateGCS(object.Delete(ctx))
}

func newGCSWriter(ctx context.Context, object *gcs.ObjectHandle, target Target, chunkSize int) *gcs.Writer {
	if target.IfAbsent {
		object = object.If(gcs.Conditions{DoesNotExist: true})
	}
	w := object.NewWriter(ctx)
	w.ChunkSize, w.ContentType, w.Metadata = chunkSize, contentType, map[string]string{writeIDKey: target.WriteID}
	return w
}

func (s *gcsService) Put(ctx context.Context, target Target, data []byte) error {
	// Without chunks there is one request and no buffer.
	w := newGCSWriter(ctx, s.bucket.Object(target.Key), target, 0)
	_, writeErr := w.Write(data)
	if err := w.Close(); err != nil {
		return translateGCS(err)
	}
	return translateGCS(writeErr)
}

func (s *gcsService) StartUpload(ctx context.Context, target Target) (Upload, error) {
	ctx, cancel := context.WithCancel(ctx)
	// Only the SDK knows where to resume, so here it does the retrying.
	object := s.bucket.Object(target.Key).Retryer(gcs.WithPolicy(gcs.RetryAlways),
		gcs.WithErrorFunc(func(err error) bool { return Transient(translateGCS(err)) }))
	w := newGCSWriter(ctx, object, target, PartSize)
	w.ChunkRetryDeadline = 2 * time.Minute // the default would end with the first stall
	return &gcsUpload{writer: w, cancel: cancel}, nil
}

type gcsUpload struct {
	writer *gcs.Writer
	cancel context.CancelFunc
}

func (*gcsUpload) Concurrency() int { return 1 }

func (u *gcsUpload) Part(_ context.Context, _ int, data []byte) error {
	_, err := u.writer.Write(data)
	return final(err)
}

func (u *gcsUpload) Finish(context.Context, int) error {
	defer u.cancel()
	return final(u.writer.Close())
}

func (u *gcsUpload) Abort(context.Context) { u.cancel() }

// final keeps an error from being taken for transient.
func final(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(translateGCS(err).Error())
}
