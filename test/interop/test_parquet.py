"""Parquet that other engines write, and what they read of ours: codecs, calendars, NaN, VARIANT and limits."""

import math
import subprocess
import tarfile
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, convert_to_deltalake
from spark_session import ROOT, checkpoint, forget_tables

CORPUS = ROOT.parent / "shared" / "corpus" / "parquet-testing.tar.gz"
MERGE = ["--mode", "merge", "--key", "id"]
ANCIENT_DATES = [
    "0001-01-01",
    "0100-02-28",
    "0100-03-01",
    "1000-03-01",
    "1500-02-28",
    "1582-10-04",
    "1582-10-15",
    "1899-12-31",
    "2024-02-29",
]


@contextmanager
def configure(spark, settings):
    previous = {key: spark.conf.get(key) for key in settings}
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key, value in previous.items():
            spark.conf.set(key, value)


def build_rebase_settings(direction, mode):
    return {
        f"spark.sql.parquet.{kind}RebaseModeIn{direction}": mode
        for kind in ("datetime", "int96")
    }


def select_ancient_rows(spark, *, has_timestamps=True):
    values = ", ".join(f"({i}, '{text}')" for i, text in enumerate(ANCIENT_DATES))
    time = "timestamp(t || ' 23:59:59.999')" if has_timestamps else "date(t)"
    return spark.sql(
        f"SELECT bigint(id) id, date(t) day, {time} at, map(date(t), array(named_struct('at', {time}))) nested "
        f"FROM VALUES {values} v(id, t)"
    )


def collect_json(rows):
    """Spark formats the values, since Python converts ancient ones differently."""
    return sorted(row[0] for row in rows.selectExpr("to_json(struct(*))").collect())


def read_table(spark, table):
    forget_tables(spark)
    return spark.read.format("delta").load(str(table))


def test_spark_lz4_table_is_checked_merged_and_optimized(spark, landing, deltaload):
    # Spark's pages of 1 MiB span several Hadoop LZ4 buffers.
    rows = spark.range(0, 60_000, 1, 2).selectExpr("id", "sha2(string(id), 256) note")
    with configure(spark, {"spark.sql.parquet.compression.codec": "lz4"}):
        rows.write.format("delta").save(str(landing.table))
    footers = [pq.read_metadata(path) for path in landing.table.glob("*.parquet")]
    assert [footer.num_rows for footer in footers] == [30_000, 30_000]
    assert len(list(landing.table.glob("*.lz4hadoop.parquet"))) == 2

    assert deltaload.json("fsck", landing.table, "--deep")["data_files_dropped"] == []
    landing.put("change.csv", "id,note\n7,changed\n")
    landing.copy(*MERGE)
    assert deltaload.json("optimize", landing.table)["data_files_added"] == 1
    actual = read_table(spark, landing.table)
    assert actual.count() == 60_000
    assert [tuple(row) for row in actual.exceptAll(rows).collect()] == [(7, "changed")]


def test_fsck_keeps_int96_with_nanoseconds(landing, deltaload):
    landing.table.mkdir()
    times = pa.array([1_700_000_000_123_456_789], pa.timestamp("ns"))
    pq.write_table(
        pa.table({"id": [1], "at": times}),
        landing.table / "a.parquet",
        use_deprecated_int96_timestamps=True,
    )
    convert_to_deltalake(landing.table)
    result = deltaload.json("fsck", landing.table, "--deep", status=3)
    assert result["data_files_dropped"] == []
    assert "finer than a microsecond" in result["data_files_unreadable"][0]["reason"]
    report = deltaload.json("verify", landing.zone, landing.table, "--deep", status=3)
    assert [finding["state"] for finding in report["findings"]] == [
        "data-file-unreadable"
    ]
    assert len(DeltaTable(landing.table).file_uris()) == 1


@pytest.mark.parametrize(
    ("timestamp_type", "time_zone"),
    [
        ("INT96", "UTC"),
        ("TIMESTAMP_MICROS", "UTC"),
        ("TIMESTAMP_MILLIS", "Etc/UTC"),
        (None, "America/Los_Angeles"),
    ],
)
def test_copy_rebases_legacy_values(spark, landing, timestamp_type, time_zone):
    settings = build_rebase_settings("Write", "LEGACY") | {
        "spark.sql.parquet.outputTimestampType": timestamp_type or "INT96",
        "spark.sql.session.timeZone": time_zone,
    }
    with configure(spark, settings):
        rows = select_ancient_rows(spark, has_timestamps=bool(timestamp_type))
        rows.write.mode("append").parquet(str(landing.zone))
        landing.copy("--settle", "0s")
        assert collect_json(read_table(spark, landing.table)) == collect_json(rows)
    assert [row["day"] for row in landing.shown()] == ANCIENT_DATES


def test_copy_rejects_timestamps_that_depend_on_a_region(spark, landing, deltaload):
    settings = build_rebase_settings("Write", "LEGACY")
    with configure(spark, settings | {"spark.sql.session.timeZone": "Europe/Paris"}):
        select_ancient_rows(spark).write.mode("append").parquet(str(landing.zone))
    process = deltaload("copy", landing.zone, landing.table, "--settle", "0s", status=3)
    assert "Europe/Paris" in process.stderr
    assert landing.version() == -1


def test_legacy_table_is_unchanged_by_merge_and_optimize(spark, landing, deltaload):
    rows = select_ancient_rows(spark)
    with configure(spark, build_rebase_settings("Write", "LEGACY")):
        for remainder in range(3):
            part = rows.where(f"id % 3 = {remainder}")
            part.write.format("delta").mode("append").save(str(landing.table))
    assert [row["day"] for row in landing.shown()] == ANCIENT_DATES
    landing.put("change.csv", "id,op\n8,delete\n")
    landing.copy(*MERGE, "--delete-when", "op = 'delete'")
    assert deltaload.json("optimize", landing.table)["data_files_added"] == 1

    expected = collect_json(rows.where("id < 8"))
    for mode in ("EXCEPTION", "LEGACY", "CORRECTED"):
        with configure(spark, build_rebase_settings("Read", mode)):
            actual = read_table(spark, landing.table).select(*rows.columns)
            assert collect_json(actual) == expected, mode


STRUCT_STATISTICS = {
    "delta.checkpoint.writeStatsAsStruct": "true",
    "delta.checkpoint.writeStatsAsJson": "false",
}


def test_spark_skips_by_ancient_bounds_in_our_checkpoint(spark, landing):
    properties = STRUCT_STATISTICS | {"delta.checkpointInterval": "1"}
    options = [f"--property={key}={value}" for key, value in properties.items()]
    for index, day in enumerate(("1000-01-01", "1500-01-01")):
        landing.put(f"{index}.csv", f"id,day\n{index},{day}\n")
        landing.copy(*options)
    landing.keep_only_checkpoint()
    for mode in ("EXCEPTION", "LEGACY"):
        with configure(spark, build_rebase_settings("Read", mode)):
            rows = read_table(spark, landing.table).where("day = date'1000-01-01'")
            assert [row["id"] for row in rows.collect()] == [0], mode


def test_merge_finds_ancient_key_after_legacy_checkpoint(spark, landing):
    properties = ", ".join(f"'{k}' = '{v}'" for k, v in STRUCT_STATISTICS.items())
    with configure(spark, build_rebase_settings("Write", "LEGACY")):
        spark.sql(
            f"CREATE TABLE {landing.sql_name} USING delta TBLPROPERTIES ({properties}) "
            "AS SELECT date'1000-01-01' id, 'old' note"
        )
        checkpoint(spark, landing.table)
    landing.put("change.csv", "id,note\n1000-01-01,new\n")
    landing.copy(*MERGE)
    assert collect_json(read_table(spark, landing.table)) == [
        '{"id":"1000-01-01","note":"new"}'
    ]


def test_nan_leaves_other_columns_skippable(spark, landing):
    for index, values in enumerate((("1.5", "NaN"), ("NaN", "NaN"), ("2.5", "3.5"))):
        landing.put(
            f"{index}.csv", "id,x\n" + "".join(f"{index},{v}\n" for v in values)
        )
        landing.copy("--schema", "id BIGINT, x DOUBLE")

    dataset = DeltaTable(landing.table).to_pyarrow_dataset()
    assert len(list(dataset.get_fragments(pc.field("id") == 2))) == 1
    found = dataset.to_table(["x"], pc.field("x") >= 0)["x"].to_pylist()
    assert sorted(found) == [1.5, 2.5, 3.5]

    rows = read_table(spark, landing.table)
    assert [row["x"] for row in rows.where("x < 2").collect()] == [1.5]
    # In Spark, NaN is greater than every number.
    above = [row["x"] for row in rows.where("x > 100").collect()]
    assert [math.isnan(x) for x in above] == [True] * 3
    # The query succeeds without the files that hold a NaN only if it skips them.
    for version in (0, 1):
        (landing.table / landing.actions(version, "add")[0]["path"]).unlink()
    assert sorted(row["x"] for row in rows.where("id = 2").collect()) == [2.5, 3.5]


def test_variant_loads_as_spark_formats_it(spark, landing, deltaload):
    expressions = [
        "double('NaN')::variant",
        "to_variant_object(named_struct('a', array(float('-Infinity'), 1.5F), 'b', 'text'))",
        "timestamp_ntz'2024-02-29 12:00:00.5'::variant",
        'parse_json(\'{"n": 12345678901234567890.123456789, "o": [null, true]}\')',
    ]
    rows = spark.sql(
        " UNION ALL ".join(f"SELECT {i} id, {e} v" for i, e in enumerate(expressions))
    )
    rows.coalesce(1).write.mode("append").parquet(str(landing.zone))
    arguments = ["copy", landing.zone, landing.table, "--settle", "0s"]
    deltaload(*arguments, env={"TZ": "Asia/Tokyo"})
    expected = [row[0] for row in rows.sort("id").selectExpr("to_json(v)").collect()]
    assert [row["v"] for row in landing.shown()] == expected


@pytest.mark.parametrize(
    ("build_value", "options"),
    [
        (lambda: "x" * (100 << 20), {"compression": "zstd"}),
        (lambda: ["x" * (1 << 20)] * 100, {"compression": "snappy"}),
        (
            lambda: {"text": "x" * (65 << 20)},
            {"compression": "lz4", "use_dictionary": False},
        ),
    ],
    ids=["dictionary", "list", "plain-struct"],
)
def test_oversized_values_reject_only_their_files(
    landing, deltaload, build_value, options
):
    for index in range(3):
        table = pa.table({"id": [index], "large": [build_value()]})
        pq.write_table(table, landing.zone / f"{index}.parquet", **options)
    landing.put("small.csv", "id\n99\n")
    command = [deltaload.binary, "copy", landing.zone, landing.table, "--settle", "0s"]
    process = subprocess.run(
        ["/usr/bin/time", "--format=%M", *command],
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 3
    assert process.stderr.count("exceeds the limit of 64 MiB") == 3
    assert int(process.stderr.split()[-1]) < 512 << 10
    assert landing.ids() == [99]


@pytest.mark.parametrize(
    "name",
    [
        "hadoop_lz4_compressed",
        "non_hadoop_lz4_compressed",
        "unknown-logical-type",
        "old_list_structure",
        "repeated_no_annotation",
    ],
)
def test_public_file_loads_as_pyarrow_reads_it(landing, name):
    if not CORPUS.exists():
        pytest.skip(f"the public Parquet test files are not at {CORPUS}")
    source = landing.zone / "a.parquet"
    with tarfile.open(CORPUS) as archive:
        member = archive.extractfile(f"parquet-testing/{name}.parquet")
        source.write_bytes(member.read())
    landing.copy("--settle", "0s")
    actual = DeltaTable(landing.table).to_pyarrow_table(engine="datafusion")
    # The names of the loaded columns have underscores for spaces.
    assert [column.to_pylist() for column in actual.columns] == [
        column.to_pylist() for column in pq.read_table(source).columns
    ]
