package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob/s3blob"
)

type s3Service struct {
	// client is replaced when the server names another region.
	client  atomic.Pointer[s3.Client]
	bucket  *string
	options s3blob.Options
}

// OpenS3 opens a bucket of S3, or of a server like it.
func OpenS3(ctx context.Context, config Config) (Service, error) {
	var opener s3blob.URLOpener
	bucket, err := opener.OpenBucketURL(ctx, &url.URL{Scheme: "s3", Host: config.Bucket, RawQuery: config.Options.Encode()})
	if err != nil {
		return nil, err
	}
	var client *s3.Client
	if !bucket.As(&client) {
		return nil, errors.New("gocloud gave no S3 client")
	}
	options := client.Options()
	transport := defaultTransport()
	if configured, ok := options.HTTPClient.(*awshttp.BuildableClient); ok {
		transport = configured.GetTransport() // holds AWS_CA_BUNDLE
	}
	options.HTTPClient = newClient(transport, config.StallTimeout)
	options.Retryer, options.RetryMaxAttempts = aws.NopRetryer{}, 0
	options.Logger = logging.Nop{}
	options.Region = cmp.Or(options.Region, "us-east-1")
	if !config.Options.Has("use_path_style") && !config.Options.Has("s3ForcePathStyle") {
		// Other servers seldom have a host name for each bucket.
		endpoint := cmp.Or(config.Options.Get("endpoint"), value(options.BaseEndpoint))
		options.UsePathStyle = endpoint != "" && !strings.Contains(endpoint, ".amazonaws.com")
	}
	service := &s3Service{bucket: &config.Bucket, options: opener.Options}
	service.client.Store(s3.New(options))
	return service, nil
}

func (s *s3Service) Name() string { return *s.bucket }

func (s *s3Service) translate(err error) error {
	reply, ok := errors.AsType[*awshttp.ResponseError](err)
	if !ok || reply.HTTPStatusCode() == 0 {
		return err
	}
	// A refusal from STS or SSO says nothing about the bucket.
	if outer, ok := errors.AsType[*smithy.OperationError](err); ok {
		if _, nested := errors.AsType[*smithy.OperationError](outer.Err); nested {
			return err
		}
	}
	refusal := &Refusal{Status: reply.HTTPStatusCode()}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		refusal.Code, refusal.Message = api.ErrorCode(), api.ErrorMessage()
	} else if refusal.Status < http.StatusMultipleChoices {
		return err // the reply broke off
	}
	refusal.Missing = refusal.Code == "NoSuchKey"
	refusal.again = refusal.Code == "RequestTimeout" || refusal.Code == "InternalError" || refusal.Code == "SlowDown"
	region := reply.Response.Header.Get("X-Amz-Bucket-Region")
	if region != "" && (refusal.Status == http.StatusMovedPermanently || refusal.Status == http.StatusBadRequest) {
		signedFor := reply.Response.Request.Header.Get("Authorization")
		if !strings.Contains(signedFor, "/"+region+"/") {
			s.client.Store(s3.New(s.client.Load().Options(), func(o *s3.Options) { o.Region = region }))
			refusal.again = true
		}
	}
	return refusal
}

func unquote(etag string) string { return strings.Trim(etag, `"`) }

func (s *s3Service) Head(ctx context.Context, key string) (Object, error) {
	out, err := s.client.Load().HeadObject(ctx, &s3.HeadObjectInput{Bucket: s.bucket, Key: &key})
	if err != nil {
		return Object{}, s.translate(err)
	}
	return Object{
		Size: value(out.ContentLength), ModTime: value(out.LastModified), Tag: unquote(value(out.ETag)),
		WriteID: out.Metadata[writeIDKey],
	}, nil
}

func (s *s3Service) Get(ctx context.Context, key string, r Range) (io.ReadCloser, Object, error) {
	in := &s3.GetObjectInput{Bucket: s.bucket, Key: &key}
	if r.Length > 0 {
		in.Range = new(fmt.Sprintf("bytes=%d-%d", r.Offset, r.Offset+r.Length-1))
		in.IfMatch = new(`"` + r.Tag + `"`)
	}
	out, err := s.client.Load().GetObject(ctx, in)
	if err != nil {
		return nil, Object{}, s.translate(err)
	}
	return out.Body, Object{Size: replyLength(out.ContentLength), ModTime: value(out.LastModified), Tag: unquote(value(out.ETag))}, nil
}

func (s *s3Service) List(ctx context.Context, query Query) (Page, error) {
	in := &s3.ListObjectsV2Input{
		Bucket: s.bucket, Prefix: &query.Prefix, MaxKeys: &query.Limit,
		StartAfter: unlessEmpty(query.After), ContinuationToken: unlessEmpty(query.Token),
		EncodingType: types.EncodingTypeUrl, // XML cannot carry every key
	}
	if !query.Recursive {
		in.Delimiter = new("/")
	}
	out, err := s.client.Load().ListObjectsV2(ctx, in)
	if err != nil {
		return Page{}, s.translate(err)
	}
	page := Page{Token: value(out.NextContinuationToken), Ordered: true}
	if value(out.IsTruncated) && page.Token == "" {
		return Page{}, errors.New("the server cut the listing short and gave no way to continue it")
	}
	for _, item := range out.Contents {
		key := value(item.Key)
		if out.EncodingType == types.EncodingTypeUrl {
			if key, err = url.QueryUnescape(key); err != nil {
				return Page{}, err
			}
		}
		page.Objects = append(page.Objects,
			Object{Key: key, Size: value(item.Size), ModTime: value(item.LastModified), Tag: unquote(value(item.ETag))})
	}
	return page, nil
}

func (s *s3Service) Delete(ctx context.Context, key, tag string) error {
	in := &s3.DeleteObjectInput{Bucket: s.bucket, Key: &key}
	if tag != "" {
		in.IfMatch = new(`"` + tag + `"`)
	}
	_, err := s.client.Load().DeleteObject(ctx, in)
	return s.translate(err)
}
