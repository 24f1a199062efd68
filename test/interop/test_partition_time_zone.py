"""TIMESTAMP partition values that Spark wrote in its session time zone, without an offset."""

import pytest
import spark_session

PROPERTY = "deltaload.partitionTimeZone"
TIME_ZONE = "America/Los_Angeles"
SET_TIME_ZONE = ["--property", f"{PROPERTY}={TIME_ZONE}"]
MERGE = ["--mode", "merge", "--key", "id"]
WINTER, SUMMER = "2024-01-01 00:00:00", "2024-07-01 00:00:00"
INITIAL_ROWS = [(1, "old", WINTER), (2, "old", WINTER), (3, "old", SUMMER)]


@pytest.fixture(autouse=True)
def legacy_table(landing, spark):
    utc_values = "spark.databricks.delta.write.utcTimestampPartitionValues"
    spark.conf.set("spark.sql.session.timeZone", TIME_ZONE)
    spark.conf.set(utc_values, "false")
    values = ", ".join(map(repr, INITIAL_ROWS))
    spark.sql(
        f"CREATE TABLE {landing.sql_name} USING delta PARTITIONED BY (ts) AS "
        f"SELECT id, note, timestamp(ts) AS ts FROM VALUES {values} AS v(id, note, ts)"
    )
    written = {add["partitionValues"]["ts"] for add in landing.actions(0, "add")}
    assert written == {WINTER, SUMMER}
    landing.put("a.csv", "id,note,ts\n1,new,2024-01-01T00:00:00-08:00\n")
    yield
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    spark.conf.unset(utc_values)


def read_rows(landing, spark):
    spark_session.forget_tables(spark)
    rows = spark.sql(f"SELECT id, note, string(ts) FROM {landing.sql_name}").collect()
    return sorted(map(tuple, rows))


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (MERGE, [(1, "new", WINTER), (2, "old", WINTER), (3, "old", SUMMER)]),
        (["--mode", "replace-partitions"], [(1, "new", WINTER), (3, "old", SUMMER)]),
    ],
    ids=["merge", "replace-partitions"],
)
def test_changing_rows_requires_the_time_zone(landing, spark, mode, expected):
    # --timezone describes the source files, not the table's earlier writer.
    arguments = ["copy", landing.zone, landing.table, *mode, "--timezone", "UTC"]
    assert f"--property {PROPERTY}=" in landing.deltaload(*arguments, status=1).stderr
    assert landing.copy(*mode, *SET_TIME_ZONE, "--dry-run")["rows_loaded"] == 1
    assert landing.version() == 0

    landing.copy(*mode, *SET_TIME_ZONE)
    assert read_rows(landing, spark) == expected


def test_the_time_zone_is_stored_for_later_runs(landing, spark):
    landing.copy(*MERGE, *SET_TIME_ZONE)
    landing.put("b.csv", "id,note,ts\n3,new,2024-07-01T07:00:00Z\n")
    landing.copy("--mode", "merge", "--key", "id,ts")
    expected = [(1, "new", WINTER), (2, "old", WINTER), (3, "new", SUMMER)]
    assert read_rows(landing, spark) == expected


def test_append_optimize_and_overwrite_need_no_time_zone(landing, spark):
    landing.copy()
    landing.deltaload("optimize", landing.table)
    assert read_rows(landing, spark) == sorted([*INITIAL_ROWS, (1, "new", WINTER)])
    landing.copy("--mode", "overwrite", "--force")
    assert read_rows(landing, spark) == [(1, "new", WINTER)]
