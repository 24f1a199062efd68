package cloud

import (
	"bytes"
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

func ifNoneMatch(target Target) *string {
	if target.IfAbsent {
		return new("*")
	}
	return nil
}

func (s *s3Service) Put(ctx context.Context, target Target, data []byte) error {
	_, err := s.client.Load().PutObject(ctx, &s3.PutObjectInput{
		Bucket: s.bucket, Key: &target.Key, Body: bytes.NewReader(data), IfNoneMatch: ifNoneMatch(target),
		ContentType: new(contentType), Metadata: map[string]string{writeIDKey: target.WriteID},
		ServerSideEncryption: s.options.EncryptionType, SSEKMSKeyId: unlessEmpty(s.options.KMSEncryptionID),
	})
	return s.translate(err)
}

func (s *s3Service) StartUpload(ctx context.Context, target Target) (Upload, error) {
	upload := &s3Upload{s3Service: s, target: target, parts: map[int]types.CompletedPart{}}
	if s.options.RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired {
		upload.checksum = types.ChecksumAlgorithmCrc32
	}
	out, err := s.client.Load().CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: s.bucket, Key: &target.Key, ChecksumAlgorithm: upload.checksum,
		ContentType: new(contentType), Metadata: map[string]string{writeIDKey: target.WriteID},
		ServerSideEncryption: s.options.EncryptionType, SSEKMSKeyId: unlessEmpty(s.options.KMSEncryptionID),
	})
	if err != nil {
		return nil, s.translate(err)
	}
	upload.id = out.UploadId
	return upload, nil
}

type s3Upload struct {
	*s3Service
	target   Target
	id       *string
	checksum types.ChecksumAlgorithm

	mu    sync.Mutex
	parts map[int]types.CompletedPart
}

func (*s3Upload) Concurrency() int { return concurrentParts }

func (u *s3Upload) Part(ctx context.Context, index int, data []byte) error {
	number := int32(index + 1)
	out, err := u.client.Load().UploadPart(ctx, &s3.UploadPartInput{
		Bucket: u.bucket, Key: &u.target.Key, UploadId: u.id, PartNumber: &number,
		Body: bytes.NewReader(data), ChecksumAlgorithm: u.checksum,
	})
	if err != nil {
		return u.translate(err)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.parts[index] = types.CompletedPart{PartNumber: &number, ETag: out.ETag, ChecksumCRC32: out.ChecksumCRC32}
	return nil
}

func (u *s3Upload) Finish(ctx context.Context, parts int) error {
	ordered := make([]types.CompletedPart, parts)
	for i := range ordered {
		ordered[i] = u.parts[i]
	}
	_, err := u.client.Load().CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: u.bucket, Key: &u.target.Key, UploadId: u.id, IfNoneMatch: ifNoneMatch(u.target),
		MultipartUpload: &types.CompletedMultipartUpload{Parts: ordered},
	})
	return u.translate(err)
}

func (u *s3Upload) Abort(ctx context.Context) {
	// Parts that stay behind are invisible, and a lifecycle rule removes them.
	_, _ = u.client.Load().AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: u.bucket, Key: &u.target.Key, UploadId: u.id})
}
