"""Spark and delta-rs read what the write modes leave, and the modes work on what those engines leave."""

import json
import random
import signal
import time
from decimal import Decimal

import emulator
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import DeltaError
from landing import wait_until

FEED = ("--key", "id", "--sequence-by", "seq", "--delete-when", "op = 'D'")


def by_delta_rs(landing, *columns):
    table = DeltaTable(landing.table)
    rows = table.to_pyarrow_table(columns=list(columns), engine="datafusion")
    return sorted(zip(*(rows[name].to_pylist() for name in columns), strict=True))


def by_spark(spark, landing, *columns):
    rows = spark.sql(f"SELECT {', '.join(columns)} FROM {landing.sql_name}").collect()
    return sorted(map(tuple, rows))


def by_both(spark, landing, *columns):
    rows = by_delta_rs(landing, *columns)
    assert by_spark(spark, landing, *columns) == rows
    return rows


def test_every_mode_in_turn_on_one_table(landing, spark):
    layout = ("--partition-by", "day", "--check", "positive: n > 0")
    landing.put("1.csv", "id,day,n\n1,a/b,1\n2,c,2\n3,c,3\n")
    landing.copy(*layout, "--source-column", "file")
    landing.put("2.csv", "id,day,n\n4,c,4\n5,c,5\n")
    landing.copy("--mode", "replace-partitions", "--source-column", "file")
    landing.put("3.csv", "id,day,n,seq,op\n1,c,1.5,1,U\n4,,,1,D\n6,d,6,1,U\n")
    landing.copy("--mode", "merge", *FEED, "--widen")
    assert by_both(spark, landing, "id", "day", "n") == [
        (1, "c", 1.5),
        (5, "c", 5.0),
        (6, "d", 6.0),
    ]
    last = spark.sql(f"DESCRIBE HISTORY {landing.sql_name} LIMIT 1").first()
    changed = [f"numTargetRows{how}" for how in ("Inserted", "Updated", "Deleted")]
    assert last.operation == "MERGE"
    assert [last.operationMetrics[name] for name in changed] == ["1", "1", "1"]

    landing.put("4.csv", "n,day,label\n7,e,x\n")
    schema = ("--overwrite-schema", "--schema", "n DECIMAL(4,1)")
    landing.copy("--mode", "overwrite", *schema, "--source-column", "")
    assert by_both(spark, landing, "n", "label") == [(Decimal(7), "x")]

    # The constraint has outlasted every rewrite.
    with pytest.raises(Exception, match="CHECK constraint positive"):
        spark.sql(f"INSERT INTO {landing.sql_name} VALUES (-1, 'e', 'y')")
    row = {"n": pa.array([Decimal(-1)], pa.decimal128(4, 1)), "day": ["e"]}
    with pytest.raises(DeltaError, match="validation"):
        write_deltalake(landing.table, pa.table(row | {"label": ["y"]}), mode="append")


def test_history_after_a_restore_by_delta_rs(landing, spark):
    def load(name, rows):
        landing.put(name, f"id,seq,op,v\n{rows}")
        landing.copy("--mode", "scd2", *FEED)

    load("1.csv", "1,10,U,a\n1,30,U,a\n2,10,U,a\n")
    load("2.csv", "2,20,D,\n")
    DeltaTable(landing.table).restore(0)
    load("3.csv", "1,20,U,b\n2,15,U,b\n")
    DeltaTable(landing.table).optimize.compact()
    assert (2, 15, "b", None) in by_delta_rs(landing, "id", "seq", "v", "_valid_to")
    assert landing.replay()["files_loaded"] == 1
    assert by_both(spark, landing, "id", "_valid_from", "v", "_valid_to") == [
        (1, 10, "a", 20),
        (1, 20, "b", 30),
        (1, 30, "a", None),
        (2, 10, "a", 15),
        (2, 15, "b", 20),
    ]


def test_merge_into_sparks_table_with_vectors_and_mapped_columns(landing, spark):
    spark.sql(f"""
        CREATE TABLE {landing.sql_name} USING delta PARTITIONED BY (at)
        TBLPROPERTIES (delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name')
        AS SELECT int(id) AS id, 0 AS seq, named_struct('x', int(id)) AS s,
            timestamp_seconds(id div 5) AS at FROM range(0, 10, 1, 1)""")
    spark.sql(f"DELETE FROM {landing.sql_name} WHERE id IN (0, 2)")
    assert any("deletionVector" in add for add in landing.actions(1, "add"))
    landing.put(
        "1.jsonl",
        '{"id":1,"seq":1,"op":"D"}\n'
        '{"id":3,"seq":1,"s":{"x":30},"at":"1970-01-01T00:00:00Z"}\n',
    )
    landing.copy("--mode", "merge", *FEED)
    assert len(landing.actions(2, "remove")) == 1
    # Spark spells this partition's value in another way.
    landing.put("2.jsonl", '{"id":9,"s":{"x":0.5},"at":"1970-01-01T00:00:01Z"}\n')
    landing.copy("--mode", "replace-partitions", "--widen")
    assert by_spark(spark, landing, "id", "s.x") == [(3, 30.0), (4, 4.0), (9, 0.5)]


def test_replace_where_and_partial_merge_in_sparks_table(landing, spark):
    spark.sql(f"""
        CREATE TABLE {landing.sql_name} USING delta PARTITIONED BY (day)
        TBLPROPERTIES (delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name')
        AS SELECT id, id div 3 AS day, 'old' AS note FROM range(0, 6, 1, 1)""")
    spark.sql(f"DELETE FROM {landing.sql_name} WHERE id = 3")
    landing.put("1.csv", "id,day,note\n9,1,new\n")
    assert landing.copy("--mode", "replace-partitions", "--dry-run")["replaced"] == [
        {"partition": {"day": "1"}, "rows": 2}
    ]
    landing.copy("--mode", "overwrite", "--replace-where", "day = 1 AND id > 4")
    last = spark.sql(f"DESCRIBE HISTORY {landing.sql_name} LIMIT 1").first()
    assert json.loads(last.operationParameters["predicate"]) == ["day = 1 AND id > 4"]

    landing.put("2.jsonl", '{"id":0,"day":1}\n{"id":4,"note":"set"}\n')
    landing.copy("--mode", "merge", "--key", "id")
    assert by_spark(spark, landing, "id", "day", "note") == [
        (0, 1, "old"),
        (1, 0, "old"),
        (2, 0, "old"),
        (4, 1, "set"),
        (9, 1, "new"),
    ]


def test_names_with_the_same_full_lower_case_are_one_column(landing):
    landing.put("1.csv", "İl,ΟΔΟΣ\n1,2\n")
    landing.put("2.csv", "i\u0307l,οδος\n3,4\n")
    landing.copy()
    assert by_delta_rs(landing, "İl", "ΟΔΟΣ") == [(1, 2), (3, 4)]


def test_change_feed_shows_an_overwrite_and_refuses_a_merge(landing, spark):
    landing.drop("1.csv", 1)
    landing.copy("--property", "delta.enableChangeDataFeed=true")
    landing.drop("2.csv", 1)
    merge = ("copy", landing.zone, landing.table, "--mode", "merge", "--key", "id")
    assert "delta.enableChangeDataFeed" in landing.deltaload(*merge, status=1).stderr
    landing.copy("--mode", "overwrite")
    feed = spark.sql(
        f"SELECT id, _change_type FROM table_changes('{landing.sql_name}', 1)"
    )
    assert sorted(map(tuple, feed.collect())) == [(0, "delete"), (1, "insert")]


def test_replace_and_unload_after_another_engines_optimize(landing):
    for name in ("a.csv", "b.csv", "c.csv"):
        landing.drop(name)
        landing.copy("--source-column", "file")
    DeltaTable(landing.table).optimize.compact()
    landing.put("a.csv", "id\n100\n")
    landing.copy("--source-column", "file", "--on-change", "replace")
    unloaded = landing.deltaload.json("unload", landing.table, "--include", "b.csv")
    assert (unloaded["rows_unloaded"], landing.version()) == (2, 5)
    assert landing.ids() == [*landing.ids_of("c.csv"), 100]
    landing.assert_nothing_reloads()


def test_killed_merges_leave_no_duplicate_key(landing):
    rng, latest, interrupted, window = random.Random(1), {}, 0, 0.02
    merge = ("--mode", "merge", "--key", "id", "--commit-files", "1")

    def drop(round):
        for part in range(2):
            rows = {rng.randrange(20_000): 2 * round + part for _ in range(5000)}
            lines = "".join(f"{id},{value}\n" for id, value in rows.items())
            landing.put(f"{round:03}-{part}.csv", f"id,v\n{lines}")
            latest.update(rows)

    drop(0)
    landing.copy(*merge)
    for round in range(1, 100):
        drop(round)
        before = set(landing.table.iterdir())
        with landing.running("copy", *merge) as process:
            wait_until(lambda: set(landing.table.iterdir()) != before, "it writes")  # noqa: B023
            time.sleep(rng.uniform(0, window))
            process.kill()
            killed = process.wait() == -signal.SIGKILL
        ids = landing.ids()
        assert len(ids) == len(set(ids))
        interrupted, window = interrupted + killed, window * (1.2 if killed else 0.5)
        if interrupted == 10:
            break
    assert interrupted == 10
    drop(100)
    landing.copy(*merge)
    assert by_delta_rs(landing, "id", "v") == sorted(latest.items())


def test_change_feed_in_a_bucket(deltaload):
    with emulator.start("s3") as server:
        zone, table = f"{server.url}/feed/zone", f"{server.url}/feed/table"
        for name, rows in [("b", "1,5,D\n2,1,U\n3,1,U"), ("a", "1,4,U\n2,2,U")]:
            server.put({f"{zone}/{name}.csv": f"id,seq,op\n{rows}\n"})
            deltaload("copy", zone, table, "--mode", "merge", *FEED, env=server.env)
        rows = deltaload.json_lines("show", table, env=server.env)
    assert sorted((row["id"], row["seq"]) for row in rows) == [(2, 2), (3, 1)]
