"""Taking over tables that other engines have written, and verifying those whose log they have cleaned."""

import time

import pyarrow
from deltalake import DeltaTable, write_deltalake


def test_spark_stream_is_adopted_by_its_file_paths(landing, spark, tmp_path):
    landing.drop("a b.csv")
    landing.drop("c.csv")
    stream = spark.readStream.schema("id BIGINT, note STRING").csv(
        str(landing.zone), header=True
    )
    writer = stream.selectExpr("*", "_metadata.file_path AS source").writeStream
    writer.format("delta").trigger(availableNow=True).option(
        "checkpointLocation", str(tmp_path / "checkpoint")
    ).start(str(landing.table)).awaitTermination()
    landing.drop("new.csv")

    locations = (landing.zone, landing.table)
    message = landing.deltaload("copy", *locations, status=1).stderr
    assert "deltaload adopt" in message and "--load-duplicates" in message
    adoption = landing.deltaload.json("adopt", *locations, "--from-column", "source")
    assert adoption["files_adopted"] == 2
    landing.copy()
    assert landing.ids() == landing.ids_of()


def test_verify_fails_after_a_restore_that_log_cleanup_hid(landing):
    for name in ("a.csv", "b.csv", "c.csv"):
        landing.drop(name)
        landing.copy("--property", "delta.logRetentionDuration=interval 1 seconds")
    DeltaTable(landing.table).restore(0)
    others = pyarrow.table({"id": range(100, 110), "note": ["other"] * 10})
    write_deltalake(landing.table, others, mode="append")
    time.sleep(2)  # the retention
    DeltaTable(landing.table).create_checkpoint()
    DeltaTable(landing.table).cleanup_metadata()

    locations = (landing.zone, landing.table)
    result = landing.deltaload.json("verify", *locations, status=3)
    assert [(f["name"], f["state"]) for f in result["findings"]] == [
        ("b.csv", "unverified"),
        ("c.csv", "unverified"),
    ]
    assert result["not_compared"]
    landing.deltaload("adopt", *locations, "--include", "b.csv")
    result = landing.deltaload.json("verify", *locations, status=3)
    assert [finding["name"] for finding in result["findings"]] == ["c.csv"]
    landing.copy("--force", "--include", "c.csv")
    landing.deltaload("verify", *locations)
