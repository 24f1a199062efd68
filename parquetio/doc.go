// Package parquetio turns Arrow batches into Parquet files with statistics, and
// back. It knows nothing of the Delta log, and imports nothing else of this module.
//
// Writing shreds a batch into the cells of each leaf column, encodes those as
// the pages of a row group, and appends finished row groups to shared files.
// Partitioned rows wait in a stage, and if need be in a scratch file, until
// there are enough of them for a row group.
package parquetio

// FieldIDKey is the Arrow field metadata that holds a Parquet field id.
const FieldIDKey = "PARQUET:field_id"
