"""Where Spark leaves a table without its marker, a load stops until `repair` has run."""

import time

import spark_session
from landing import wait_until


def assert_stops_until_repaired(landing):
    version = landing.version()
    stopped = landing.deltaload("copy", landing.zone, landing.table, status=1)
    assert f"deltaload repair {landing.table}" in stopped.stderr
    assert landing.version() == version
    assert landing.deltaload.json("repair", landing.table)["repaired"]


def test_a_shallow_clone(landing, spark):
    cloned = landing.load("a.csv", "b.csv")
    landing.load("c.csv")
    clone = landing.table.with_name("clone")
    spark.sql(
        f"CREATE TABLE delta.`{clone}` SHALLOW CLONE {landing.sql_name} VERSION AS OF {cloned}"
    )
    landing.table, landing.log = clone, clone / "_delta_log"

    assert_stops_until_repaired(landing)
    report = landing.copy()
    assert (report["files_skipped"], report["files_loaded"]) == (2, 1)
    rows = spark.read.format("delta").load(str(clone)).collect()
    assert sorted(row.id for row in rows) == landing.ids_of()
    assert [row["id"] for row in landing.shown()] == landing.ids_of()


def test_an_expired_marker(landing, spark):
    (marker,) = landing.actions(landing.load("a.csv", "b.csv"), "txn")
    retention = "'delta.setTransactionRetentionDuration'"
    wait_until(
        lambda: time.time() > marker["lastUpdated"] / 1000 + 1, "the marker is old"
    )
    spark.sql(
        f"ALTER TABLE {landing.sql_name} SET TBLPROPERTIES ({retention} = 'interval 1 second')"
    )
    spark_session.checkpoint(spark, landing.table)
    landing.keep_only_checkpoint()
    spark.sql(f"ALTER TABLE {landing.sql_name} UNSET TBLPROPERTIES ({retention})")
    assert landing.status()["transactions"] == {}

    assert_stops_until_repaired(landing)
    landing.assert_nothing_reloads()
    landing.load("c.csv")
    assert landing.ids() == landing.ids_of()
