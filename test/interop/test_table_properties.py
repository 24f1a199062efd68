"""Table properties, and the auxiliary files of other engines: manifests, checksums and sidecars."""

import json
import os
import time

import pyarrow.parquet as pq
import pytest
import spark_session
from deltalake import DeltaTable

CODEC = "delta.parquet.compression.codec"


def read_codec(path):
    return pq.read_metadata(path).row_group(0).column(0).compression


def read_data_codecs(landing):
    return {read_codec(path) for path in DeltaTable(landing.table).file_uris()}


def count_rows(spark, landing):
    spark_session.forget_tables(spark)
    return spark.read.format("delta").load(str(landing.table)).count()


def test_a_lower_case_key_takes_effect(landing, spark):
    landing.drop("a.csv")
    landing.copy("--property", "delta.appendonly=true")
    with pytest.raises(Exception, match="(?i)append.?only"):
        spark.sql(f"DELETE FROM {landing.sql_name}")
    with pytest.raises(Exception, match="(?i)append.?only"):
        DeltaTable(landing.table).delete()
    assert landing.ids() == landing.ids_of()


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("ZSTD", "ZSTD"),
        ("gzip", "GZIP"),
        ("uncompressed", "UNCOMPRESSED"),
        ("lz4", "SNAPPY"),
    ],
)
def test_the_codec_property_is_the_default(landing, spark, value, expected):
    landing.drop("a.csv")
    landing.copy(f"--property={CODEC}={value}", "--property=delta.checkpointInterval=1")
    landing.put("b.csv", "id,note\n0,updated\n")
    landing.copy("--mode", "merge", "--key", "id")
    assert read_data_codecs(landing) == {expected}
    assert set(map(read_codec, landing.log.glob("*.parquet"))) == {expected}
    landing.keep_only_checkpoint()
    assert landing.ids() == landing.ids_of()
    assert count_rows(spark, landing) == 2


def test_the_compression_option_overrides_the_codec_property(landing):
    for name in "a.csv", "b.csv":
        landing.drop(name)
        landing.copy(f"--property={CODEC}=zstd", "--compression=gzip")
    assert read_data_codecs(landing) == {"GZIP"}
    landing.deltaload("optimize", landing.table)
    assert read_data_codecs(landing) == {"ZSTD"}


@pytest.mark.parametrize("automatic", [True, False])
def test_stale_symlink_manifests_are_reported(landing, spark, automatic):
    def is_reported(*arguments):
        stderr = landing.deltaload(*arguments).stderr
        return stderr.count("_symlink_format_manifest are stale") == 1

    copy = ["copy", landing.zone, landing.table, "--source-column=file"]
    for name in "a.csv", "b.csv":
        landing.drop(name)
        assert not is_reported(*copy, "--partition-by=note")
    if automatic:
        enabled = "'delta.compatibility.symlinkFormatManifest.enabled' = 'true'"
        spark.sql(f"ALTER TABLE {landing.sql_name} SET TBLPROPERTIES ({enabled})")
    else:
        spark.sql(f"GENERATE symlink_format_manifest FOR TABLE {landing.sql_name}")
    assert not is_reported(*copy)
    version = landing.version()

    landing.drop("c.csv")
    landing.drop("d.csv")
    assert is_reported(*copy, "--commit-files=1")
    assert is_reported("unload", landing.table, "--include=d.csv")
    assert is_reported("restore", landing.table, f"--version={version}")


def test_a_checkpoint_leaves_no_stale_hadoop_checksum(landing, spark):
    landing.drop("a.csv")
    landing.copy("--property=delta.checkpointInterval=2")
    landing.load("b.csv")
    spark_session.checkpoint(spark, landing.table)
    assert (landing.log / "._last_checkpoint.crc").exists()
    landing.load("c.csv")
    # Hadoop's local file system verifies the checksum, and raises if it is stale.
    hadoop = spark._jvm.org.apache.hadoop
    path = hadoop.fs.Path(str(landing.log / "_last_checkpoint"))
    stream = path.getFileSystem(hadoop.conf.Configuration()).open(path)
    assert json.loads(stream.readAllBytes())["version"] == 2
    stream.close()


def test_log_cleanup_deletes_the_sidecars_of_expired_checkpoints(landing, spark):
    def list_sidecars():
        return set(landing.log.glob("_sidecars/*"))

    landing.drop("a.csv")
    landing.copy(
        "--property=delta.checkpointPolicy=v2", "--property=delta.checkpointInterval=4"
    )
    landing.load("b.csv")
    spark_session.checkpoint(spark, landing.table)
    expired = list_sidecars()
    retained_version = landing.load("c.csv")
    spark_session.forget_tables(spark)
    spark_session.checkpoint(spark, landing.table)
    retained = list_sidecars() - expired
    assert expired and retained

    last_year = time.time() - 365 * 24 * 3600
    for path in landing.log.rglob("*"):
        os.utime(path, (last_year, last_year))
    landing.load("d.csv", "e.csv")
    assert list_sidecars() == retained
    assert not landing.entry(retained_version - 1).exists()
    assert len(DeltaTable(landing.table, version=retained_version).file_uris()) == 3
    assert count_rows(spark, landing) == 10
