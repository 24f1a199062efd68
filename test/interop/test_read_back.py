"""Other engines read exactly the rows that were dropped."""

import random
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pyarrow.parquet
import pytest
from deltalake import DeltaTable
from samples import (
    NESTED,
    PRIMITIVES,
    Column,
    as_csv,
    as_json,
    in_order,
    rows_of,
    schema_of,
)

EVERY_TYPE = PRIMITIVES | NESTED

AWKWARD_TEXTS = ["a/b", "a%2Fb", "50% off", "k=v:1+2", "../up", ".", " x ", "#?*", "_x"]
AWKWARD_TEXTS += ["Tromsø 😀", "a\\b", "'\"", "[{^}]", "two\nlines", "null"]
PARTITIONS = {
    "text": Column("STRING", AWKWARD_TEXTS),
    "i64": PRIMITIVES["i64"],
    "i8": PRIMITIVES["i8"],
    "flag": PRIMITIVES["flag"],
    "f64": Column("DOUBLE", [0.1, -2.0, 1e300]),
    "price": Column(
        "DECIMAL(9,2)", [Decimal("1.50"), Decimal("0.00"), Decimal("0.05")]
    ),
    "day": Column("DATE", [date(2024, 2, 29), date(1969, 12, 31)]),
    "at": Column("TIMESTAMP", PRIMITIVES["at"].values[:4]),
    "wall": Column("TIMESTAMP_NTZ", PRIMITIVES["wall"].values[:4]),
}


def by_delta_rs(table):
    rows = DeltaTable(table).to_pyarrow_table(engine="datafusion")
    return rows.to_pylist(maps_as_pydicts="strict")


def by_pyarrow(table):
    """delta-rs reads the log, and Arrow's C++ library the data files."""
    rows = DeltaTable(table).to_pyarrow_dataset().to_table()
    return rows.to_pylist(maps_as_pydicts="strict")


def by_polars(table):
    return pl.read_delta(str(table)).to_dicts()


def by_spark(spark, table):
    rows = spark.read.format("delta").load(str(table)).toArrow()
    return rows.to_pylist(maps_as_pydicts="strict")


READERS = [by_delta_rs, by_pyarrow, by_polars]
each_reader = pytest.mark.parametrize("read", READERS)


def load(landing, columns, *options):
    rows = rows_of(columns)
    landing.put("rows.json", as_json(rows))
    landing.copy("--schema", schema_of(columns), *options)
    return rows


@each_reader
def test_every_type_from_json(landing, read):
    rows = load(landing, EVERY_TYPE)
    assert in_order(read(landing.table)) == in_order(rows)


@each_reader
def test_every_primitive_type_from_csv(landing, read):
    rows = rows_of(PRIMITIVES)
    landing.put("rows.csv", as_csv(rows))
    landing.copy("--schema", schema_of(PRIMITIVES))
    assert in_order(read(landing.table)) == in_order(rows)


@each_reader
def test_inferred_types_and_a_later_column(landing, read):
    at = datetime(2026, 1, 5, 7, 0, 0, 1, UTC)
    first = {"id": 0, "at": at, "day": at.date(), "user": {"tags": ["a", None]}}
    second = {"id": 1, "at": None, "day": None, "user": None, "ratio": 0.5}
    for row in first, second:
        landing.put(f"{row['id']}.json", as_json([row]))
        landing.copy()
    assert in_order(read(landing.table)) == in_order([first | {"ratio": None}, second])


@each_reader
@pytest.mark.parametrize("column", PARTITIONS)
def test_partition_values(landing, read, column):
    rows = load(landing, {column: PARTITIONS[column]}, "--partition-by", column)
    assert DeltaTable(landing.table).metadata().partition_columns == [column]
    assert in_order(read(landing.table)) == in_order(rows)


def test_from_a_checkpoint_alone(landing):
    columns = EVERY_TYPE | {"lane": PARTITIONS["text"]}
    samples = rows_of(columns)
    rows = [samples[id % len(samples)] | {"id": id} for id in range(101)]
    for row in rows:
        landing.put(f"{row['id']}.json", as_json([row]))
    options = ["--schema", schema_of(columns), "--partition-by", "lane"]
    assert landing.copy(*options, "--commit-files", 1)["version"] == 100
    landing.keep_only_checkpoint()
    for read in READERS:
        assert in_order(read(landing.table)) == in_order(rows)
    assert landing.copy(*options)["files_skipped"] == len(rows)


@pytest.mark.parametrize("encodings", ["v1", "v2"])
@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "none"])
def test_codecs_and_encodings_over_many_pages(landing, codec, encodings):
    rng, samples = random.Random(1), rows_of(EVERY_TYPE)
    # The edge values repeat, and so get dictionaries. These two columns do not.
    rows = [
        rng.choice(samples)
        | {"id": id, "i64": rng.randrange(-(2**63), 2**63), "text": f"t{rng.random()}"}
        for id in range(9000)
    ]
    landing.put("rows.json", as_json(rows))
    landing.copy(
        "--schema",
        schema_of(EVERY_TYPE),
        "--compression",
        codec,
        "--encodings",
        encodings,
    )
    expected = in_order(rows)
    for read in READERS:
        assert in_order(read(landing.table)) == expected

    file = pyarrow.parquet.read_metadata(next(landing.table.glob("*.parquet")))
    chunks = [file.row_group(0).column(i) for i in range(file.num_columns)]
    assert {chunk.compression for chunk in chunks} | {"UNCOMPRESSED"} == {
        codec.upper().replace("NONE", "UNCOMPRESSED"),
        "UNCOMPRESSED",
    }
    used = {encoding for chunk in chunks for encoding in chunk.encodings}
    assert ("DELTA_BINARY_PACKED" in used) == (encodings == "v2")


def test_spark_reads_every_type_codec_and_encoding(landing, spark):
    rows = []
    for codec in "snappy", "zstd", "gzip", "none":
        for encodings in "v1", "v2":
            drop = [row | {"id": len(rows) + row["id"]} for row in rows_of(EVERY_TYPE)]
            landing.put(f"{codec}-{encodings}.json", as_json(drop))
            landing.copy(
                "--schema",
                schema_of(EVERY_TYPE),
                "--compression",
                codec,
                "--encodings",
                encodings,
            )
            rows += drop
    assert in_order(by_spark(spark, landing.table)) == in_order(rows)


def test_spark_reads_partition_values(landing, spark):
    rows = load(landing, PARTITIONS, "--partition-by", ",".join(PARTITIONS))
    assert in_order(by_spark(spark, landing.table)) == in_order(rows)
