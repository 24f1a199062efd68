package cloud

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

type azureService struct {
	client *container.Client
	name   string
}

func (s *azureService) Name() string { return s.name }

func translateAzure(err error) error {
	reply, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return err
	}
	refusal := &Refusal{Status: reply.StatusCode, Code: reply.ErrorCode, Missing: bloberror.HasCode(err, bloberror.BlobNotFound)}
	// As on the other services, 412 is to mean that our condition failed, and nothing else.
	switch bloberror.Code(reply.ErrorCode) {
	case bloberror.BlobAlreadyExists:
		refusal.Status = http.StatusPreconditionFailed
	case bloberror.LeaseIDMissing:
		refusal.Status, refusal.Message = http.StatusLocked, "another program holds a lease on the blob"
	case bloberror.BlobArchived, bloberror.BlobBeingRehydrated:
		refusal.lasting, refusal.Message = true, "the blob cannot be read until it is back from the archive tier"
	case bloberror.SnapshotsPresent, bloberror.BlobImmutableDueToPolicy, "BlobImmutableDueToLegalHold", "DirectoryIsNotEmpty":
		refusal.lasting = true
	default:
	}
	return refusal
}

// metadataValue ignores case, which passing through an HTTP header changes.
func metadataValue(metadata map[string]*string, name string) string {
	for key, text := range metadata {
		if strings.EqualFold(key, name) {
			return value(text)
		}
	}
	return ""
}

// isFolder recognises the blobs that stand for folders in Data Lake Storage and Hadoop.
func isFolder(metadata map[string]*string) bool {
	return strings.EqualFold(metadataValue(metadata, "hdi_isfolder"), "true")
}

func azureTag(etag *azcore.ETag) string { return unquote(string(value(etag))) }

func (s *azureService) Head(ctx context.Context, key string) (Object, error) {
	out, err := s.client.NewBlobClient(key).GetProperties(ctx, nil)
	if err != nil {
		return Object{}, translateAzure(err)
	}
	return Object{
		Size: value(out.ContentLength), ModTime: value(out.LastModified), Tag: azureTag(out.ETag),
		WriteID: metadataValue(out.Metadata, writeIDKey), IsFolder: isFolder(out.Metadata),
	}, nil
}

func (s *azureService) Get(ctx context.Context, key string, r Range) (io.ReadCloser, Object, error) {
	in := &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: r.Offset, Count: r.Length}}
	if r.Length > 0 {
		in.AccessConditions = azureIfMatch(r.Tag)
	}
	var reply *http.Response
	out, err := s.client.NewBlobClient(key).DownloadStream(policy.WithCaptureResponse(ctx, &reply), in)
	if err != nil {
		return nil, Object{}, translateAzure(err)
	}
	return out.Body, Object{
		Size: replyLength(out.ContentLength), ModTime: value(out.LastModified), Tag: azureTag(out.ETag),
		IsFolder: isFolder(out.Metadata),
		// Only Data Lake Storage sends the header. Its files appear empty, and grow with each flush.
		MayGrow: value(out.BlobType) == blob.BlobTypeAppendBlob || reply.Header.Get("X-Ms-Resource-Type") != "",
	}, nil
}

// List gives pages that are not Ordered: Data Lake Storage sorts "/" before every other character.
// It does not pass After on, since startFrom is specified for one level only in a listing by folder.
func (s *azureService) List(ctx context.Context, query Query) (Page, error) {
	var items []*container.BlobItem
	var page Page
	include := container.ListBlobsInclude{Metadata: true}
	if query.Recursive {
		out, err := s.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{
			Prefix: unlessEmpty(query.Prefix), Marker: unlessEmpty(query.Token), MaxResults: &query.Limit, Include: include,
		}).NextPage(ctx)
		if err != nil {
			return Page{}, translateAzure(err)
		}
		items, page.Token = value(out.Segment).BlobItems, value(out.NextMarker)
	} else {
		out, err := s.client.NewListBlobsHierarchyPager("/", &container.ListBlobsHierarchyOptions{
			Prefix: unlessEmpty(query.Prefix), Marker: unlessEmpty(query.Token), MaxResults: &query.Limit, Include: include,
		}).NextPage(ctx)
		if err != nil {
			return Page{}, translateAzure(err)
		}
		items, page.Token = value(out.Segment).BlobItems, value(out.NextMarker)
	}
	for _, item := range items {
		properties := value(item.Properties)
		page.Objects = append(page.Objects, Object{
			Key: value(item.Name), Size: value(properties.ContentLength), ModTime: value(properties.LastModified),
			Tag: azureTag(properties.ETag), IsFolder: isFolder(item.Metadata),
		})
	}
	return page, nil
}

func (s *azureService) Delete(ctx context.Context, key, tag string) error {
	var options blob.DeleteOptions
	if tag != "" {
		options.AccessConditions = azureIfMatch(tag)
	}
	_, err := s.client.NewBlobClient(key).Delete(ctx, &options)
	return translateAzure(err)
}

func azureIfMatch(tag string) *blob.AccessConditions {
	return &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(`"` + tag + `"`))}}
}

func azureConditions(target Target) *blob.AccessConditions {
	if !target.IfAbsent {
		return nil
	}
	return &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}}
}

func (s *azureService) Put(ctx context.Context, target Target, data []byte) error {
	_, err := s.client.NewBlockBlobClient(target.Key).Upload(ctx, streaming.NopCloser(bytes.NewReader(data)),
		&blockblob.UploadOptions{AccessConditions: azureConditions(target), Metadata: map[string]*string{writeIDKey: &target.WriteID}})
	return translateAzure(err)
}

func (s *azureService) StartUpload(_ context.Context, target Target) (Upload, error) {
	return &azureUpload{client: s.client.NewBlockBlobClient(target.Key), target: target}, nil
}

type azureUpload struct {
	client *blockblob.Client
	target Target
}

// blockID holds the write's id, as all who write one name share its uncommitted blocks.
func (u *azureUpload) blockID(index int) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s-%05d", u.target.WriteID, index))
}

func (*azureUpload) Concurrency() int { return concurrentParts }

func (u *azureUpload) Part(ctx context.Context, index int, data []byte) error {
	_, err := u.client.StageBlock(ctx, u.blockID(index), streaming.NopCloser(bytes.NewReader(data)), nil)
	return translateAzure(err)
}

func (u *azureUpload) Finish(ctx context.Context, parts int) error {
	ids := make([]string, parts)
	for i := range ids {
		ids[i] = u.blockID(i)
	}
	_, err := u.client.CommitBlockList(ctx, ids, &blockblob.CommitBlockListOptions{
		AccessConditions: azureConditions(u.target), Metadata: map[string]*string{writeIDKey: &u.target.WriteID},
	})
	return translateAzure(err)
}

// Abort has nothing to send: the service drops uncommitted blocks after a week.
func (*azureUpload) Abort(context.Context) {}
