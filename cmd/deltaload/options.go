package main

import (
	"errors"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/deltaload/deltaload/ingest"
)

// loadFlags declares the options that copy, watch and replay share.
func loadFlags(flags *pflag.FlagSet, o *ingest.Options) {
	selectionFlags(flags, &o.Selection)
	flags.BoolVar(&o.FollowLinks, "follow-links", false, "load the targets of symbolic links that leave the source, instead of rejecting the links")
	flags.Var(moment(&o.ModifiedAfter), "modified-after", "only the files modified after this `time`")
	flags.Var(moment(&o.ModifiedBefore), "modified-before", "only the files modified before this `time`")
	flags.StringVar(&o.Shard, "shard", "", "take only share `I/N` of the files; I counts from 0")
	flags.Var(optionalDuration(&o.Settle, ingest.DefaultSettle), "settle", "how long a local file that may be unfinished must stay unchanged")
	flags.StringVar(&o.ReadyMarker, "ready-marker", "", "hold a folder until this `file` is in it, then load all its files or none")
	flags.Var(choice(&o.OnChange, ingest.OnChangeAppend, ingest.OnChangeAppend, ingest.OnChangeReplace, ingest.OnChangeSkip),
		"on-change", "other bytes under a loaded name: append, replace (needs --source-column) or skip")
	flags.BoolVar(&o.LoadDuplicates, "load-duplicates", false, "load the whole of a file whose records may have been loaded already")
	flags.BoolVar(&o.SkipDuplicates, "skip-duplicates", false, "skip records that may have been loaded already, and every copy of a loaded file")

	flags.Var(choice(&o.Mode.Name, ingest.ModeAppend, ingest.ModeAppend, ingest.ModeOverwrite, ingest.ModeReplacePartitions, ingest.ModeMerge, ingest.ModeSCD2),
		"mode", "what files do to the table: append, overwrite, replace-partitions, merge or scd2")
	flags.BoolVar(&o.Mode.OverwriteSchema, "overwrite-schema", false, "let an overwrite take its columns from the files")
	flags.StringVar(&o.Mode.ReplaceWhere, "replace-where", "", "limit an overwrite to the rows that match this `condition`, as in \"day = '2026-11-06'\"")
	flags.Var(names(&o.Mode.Key), "key", "the `columns` that identify a row, for merge and scd2")
	flags.Var(newClearableValue(&o.Mode.SequenceBy, &o.Cleared.SequenceBy), "sequence-by", "the `column` that orders a key's changes (default the order of loading)")
	flags.Var(choice(&o.OrderBy, "", ingest.OrderByName, ingest.OrderByTime),
		"order-by", "the order of files: name or time (default name, and stop where the times contradict it)")
	flags.Var(newClearableValue(&o.Mode.DeleteWhen, &o.Cleared.DeleteWhen), "delete-when", "the `condition` under which a row deletes its key, as in \"op = 'D'\"")

	flags.BoolVar(&o.Widen, "widen", false, "give a column a wider type when a file needs it, rewriting the table")
	flags.StringVar(&o.Schema, "schema", "", "pin `columns`, as in 'id BIGINT NOT NULL, amount DECIMAL(10,2)'; the rest are inferred")
	flags.Var(choice(&o.Infer, "all", "all", "none"), "infer", "the types of new columns: all, or none to keep them as text")
	flags.Var(names(&o.PartitionBy), "partition-by", "partition a new table by these `columns`")
	flags.Var(newClearableValue(&o.SourceColumn, &o.Cleared.SourceColumn), "source-column", "put each row's file name in this `column`")
	flags.StringArrayVar(&o.Checks, "check", nil, "a CHECK `constraint`, as in 'positive: amount > 0'; may be repeated")
	flags.StringArrayVar(&o.Generate, "generate", nil, "a generated `column` of a new table, as in 'day = CAST(ts AS DATE)'; may be repeated")
	flags.StringArrayVar(&o.Properties, "property", nil, "a property of a new table, as `key=value`; may be repeated")
	flags.Var(comment(o), "comment", "words describe a new table; punctuation such as # is short for --comment-prefix")
	flags.Var(choice(&o.NewColumns, "", "add", "reject", "rescue", "ignore"),
		"new-columns", "columns that the table lacks: add, reject, rescue or ignore (default add, but reject in tables made elsewhere)")
	flags.Var(choice(&o.OnError, "reject-file", "reject-file", "skip-row", "rescue", "abort"),
		"on-error", "a row that does not fit: reject-file, skip-row, rescue or abort")
	flags.Var(errorLimit(&o.MaxErrors), "max-errors", "reject a file with more than `N` skipped or rescued rows (default no limit)")

	flags.Var(choice(&o.Format, "", "csv", "json", "parquet"), "format", "csv, json or parquet (default by extension)")
	flags.StringVar(&o.Encoding, "encoding", "", "`charset` of the text, such as windows-1252 (default UTF-8, or as a byte-order mark says)")
	flags.StringVar(&o.Delimiter, "delimiter", "", "CSV separator `char` (default found for each file)")
	flags.StringVar(&o.Quote, "quote", "", "CSV quote `char` (default \")")
	flags.StringVar(&o.Escape, "escape", "", "CSV escape `char` (default a doubled quote)")
	flags.StringVar(&o.Comment, "comment-prefix", "", "skip CSV lines that start with this `text`")
	flags.BoolVar(&o.NoHeader, "no-header", false, "CSV files have no header line")
	flags.IntVar(&o.SkipLines, "skip-lines", 0, "skip `N` lines at the top of each CSV file")
	flags.StringArrayVar(&o.Null, "null", nil, "CSV `text` that means null; may be repeated")
	flags.BoolVar(&o.Trim, "trim", false, "strip spaces around CSV values")
	flags.StringVar(&o.JSONRoot, "json-root", "", "dotted `path` to the records within each JSON document")
	flags.Var(choice(&o.DecimalMark, "", "point", "comma"), "decimal-mark", "point or comma (default as the values show)")
	flags.StringVar(&o.DateFormat, "date-format", "", "`pattern` of dates, such as dd/MM/yyyy")
	flags.StringVar(&o.TimestampFormat, "timestamp-format", "", "`pattern` of timestamps, such as 'dd/MM/yyyy HH:mm'")
	flags.StringVar(&o.TimezoneName, "timezone", "", "`zone` of timestamps that name none (default UTC)")

	flags.StringVar(&o.ArchiveTo, "archive-to", "", "move each file to this directory or `URL` once it is loaded")
	flags.BoolVar(&o.DeleteSource, "delete-source", false, "delete each file once it is loaded")
	flags.Var(optionalDuration(&o.ClearDelay, 0), "clear-delay", "wait this long after the load before archiving or deleting")

	flags.Var(choice(&o.Compression, "", "snappy", "zstd", "gzip", "none"), "compression", "Parquet codec: snappy, zstd, gzip or none (default the table's codec property, or snappy)")
	flags.Var(choice(&o.Encodings, "v1", "v1", "v2"), "encodings", "Parquet encodings: v1, or v2, which is faster but needs newer readers")
	flags.Var(byteSize(&o.CommitBytes, ingest.DefaultCommitBytes), "commit-size", "source bytes after which a backlog commits and goes on")
	flags.IntVar(&o.CommitFiles, "commit-files", ingest.DefaultCommitFiles, "most source files in one commit")
}

// errorLimit refuses 0, which the options take for no limit.
func errorLimit(target *int64) *parsed {
	return &parsed{kind: "int", set: func(text string) (err error) {
		if *target, err = strconv.ParseInt(text, 10, 64); err != nil || *target < 1 {
			return errors.New("use a whole number from 1; to allow no bad row, use --on-error reject-file")
		}
		return nil
	}}
}

// comment serves both meanings that the word has for users of CSV and of tables.
func comment(o *ingest.Options) *parsed {
	return &parsed{kind: "text", set: func(text string) error {
		if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			o.Description = text
		} else {
			o.Comment = text
		}
		return nil
	}}
}

func selectionFlags(flags *pflag.FlagSet, s *ingest.Selection) {
	flags.StringArrayVar(&s.Include, "include", nil, "only the files that match this `glob`; may be repeated")
	flags.StringArrayVar(&s.Exclude, "exclude", nil, "not the files that match this `glob`; may be repeated")
}
