// Package deltalog implements the Delta Lake protocol: actions, schemas,
// snapshots, commits, checkpoints and the table's data files. It knows nothing
// of ingestion, and of this module imports only parquetio, internal/columnar and internal/storage.
package deltalog
