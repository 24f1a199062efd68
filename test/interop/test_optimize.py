"""Spark and delta-rs read the same rows after deltaload's optimize and vacuum."""

import os
import time

import emulator
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import spark_session
from deltalake import DeltaTable, write_deltalake

RETAIN_NOTHING = "--retain", "0s", "--allow-short-retention"


def spark_rows(spark, landing, clause=""):
    spark_session.forget_tables(spark)
    query = f"SELECT * FROM {landing.sql_name} {clause} ORDER BY id"
    return spark.sql(query).collect()


def test_time_travel_restore_and_replay_outlive_upkeep(spark, deltaload, landing):
    for name, day in zip("abcdef", ["x/1", "x/1", "", "", "x/1", "é"], strict=True):
        landing.drop(f"{name}.csv", 2, day=day)
        landing.copy("--partition-by", "day")
    rows = spark_rows(spark, landing)

    assert deltaload.json("optimize", landing.table)["data_files_added"] == 2
    files = landing.actions(6, "add") + landing.actions(6, "remove")
    assert [file["dataChange"] for file in files] == [False] * 7
    assert deltaload.json("vacuum", landing.table)["files_deleted"] == 0
    assert spark_rows(spark, landing, "VERSION AS OF 1") == rows[:4]
    assert (
        DeltaTable(landing.table, version=2)
        .to_pyarrow_table(engine="datafusion")
        .num_rows
        == 6
    )
    landing.assert_nothing_reloads()

    spark.sql(f"RESTORE TABLE {landing.sql_name} TO VERSION AS OF 3")
    landing.assert_only_replay_brings_back("e.csv", "f.csv")
    deltaload("optimize", landing.table)
    assert deltaload.json("vacuum", landing.table, *RETAIN_NOTHING)["files_deleted"]
    assert len(list(landing.table.rglob("*.snappy.parquet"))) == 3
    assert spark_rows(spark, landing) == rows
    assert landing.ids() == landing.ids_of()
    landing.assert_nothing_reloads()
    assert deltaload.json("verify", landing.zone, landing.table)["rows_balance"]


def test_deletion_vectors_and_change_data_are_kept(spark, deltaload, landing):
    spark.sql(
        f"""CREATE TABLE {landing.sql_name} (id BIGINT, note STRING, `at which` TIMESTAMP)
        USING delta TBLPROPERTIES (delta.enableDeletionVectors = true,
        delta.enableChangeDataFeed = true, delta.columnMapping.mode = 'name')"""
    )
    landing.load("a.csv", "b.csv")
    spark.sql(
        f"UPDATE {landing.sql_name} SET `at which` = TIMESTAMP'0001-01-01' WHERE id = 1"
    )

    def changes():
        query = f"SELECT id, _change_type FROM table_changes('{landing.sql_name}', 0)"
        return sorted(spark.sql(query).collect())

    def text(clause=""):
        spark_session.forget_tables(spark)
        query = f"SELECT concat_ws(',', *) FROM {landing.sql_name} {clause}"
        return sorted(spark.sql(query).collect())

    rows, feed = text(), changes()
    (vector,) = landing.table.rglob("deletion_vector_*.bin")
    long_ago = time.time() - 40 * 24 * 3600
    for file in [vector, *landing.table.rglob("*.parquet")]:
        os.utime(file, (long_ago, long_ago))

    assert deltaload.json("vacuum", landing.table)["files_deleted"] == 0
    assert deltaload.json("optimize", landing.table)["data_files_added"] == 1
    assert deltaload.json("vacuum", landing.table)["files_deleted"] == 0
    assert (text("VERSION AS OF 3"), changes()) == (rows, feed)

    deltaload("vacuum", landing.table, *RETAIN_NOTHING)
    assert not vector.exists()
    assert len(list(landing.table.rglob("*.parquet"))) == 1
    assert text() == rows
    deltaload("verify", landing.zone, landing.table, "--deep")


@pytest.mark.parametrize("second", ["price", "customer"])
def test_filters_on_either_zordered_column_skip_most_files(deltaload, tmp_path, second):
    rng, count = np.random.default_rng(1), 200_000
    rows = pa.table(
        {
            "id": np.arange(count),
            "x": rng.integers(-1000, 1000, count),
            "price": rng.exponential(10, count) - 5,
            "customer": [f"customer-{n:06}" for n in rng.integers(0, 5000, count)],
            "tags": [[n % 3] * (n % 2) for n in range(count)],
        }
    )
    for first in range(0, count, count // 4):
        write_deltalake(tmp_path, rows.slice(first, count // 4), mode="append")
    deltaload("optimize", tmp_path, "--zorder", f"x,{second}", "--target-size", "64KB")

    table = DeltaTable(tmp_path)
    read = table.to_pyarrow_table(engine="datafusion").cast(rows.schema)
    assert read.sort_by("id").equals(rows)
    files = pa.table(table.get_add_actions(flatten=True))
    for column in "x", second:
        for value in rows[column][:20]:
            above = pc.less_equal(files[f"min.{column}"], value)
            below = pc.greater_equal(files[f"max.{column}"], value)
            assert 0 < pc.sum(pc.and_(above, below)).as_py() < len(files) / 4


def test_zorder_makes_several_files_of_a_small_table(deltaload, tmp_path):
    rng = np.random.default_rng(2)
    write_deltalake(tmp_path, pa.table({name: rng.random(300_000) for name in "xy"}))
    deltaload("optimize", tmp_path, "--zorder", "x,y")
    dataset = DeltaTable(tmp_path).to_pyarrow_dataset()
    for name in "xy":
        read = list(dataset.get_fragments(pc.field(name) == 0.3))
        assert 0 < len(read) < len(dataset.files) / 2


def test_upkeep_in_a_bucket(deltaload):
    with emulator.start("s3") as server:
        zone, table = f"{server.url}/upkeep/zone", f"{server.url}/upkeep/zone/table"

        def run(*args, status=0):
            return deltaload.json(*args, status=status, env=server.env)

        server.put({f"{zone}/{n}.csv": f"id,day\n{n},a/{n % 2}\n" for n in range(6)})
        run("copy", zone, table, "--partition-by", "day", "--commit-files", 1)
        assert run("copy", zone, f"{zone}/other")["rows_loaded"] == 6
        assert run("optimize", table)["data_files_added"] == 2
        assert run("vacuum", table)["files_deleted"] == 0
        assert run("vacuum", table, *RETAIN_NOTHING)["files_deleted"] == 6
        found = run("verify", zone, table, "--deep")
        assert (found["rows_in_table"], found["rows_balance"]) == (6, True)
        server.put({f"{zone}/late.csv": "id,day\n9,b\n"})
        assert run("verify", zone, table, status=3)["gaps"] == 1
