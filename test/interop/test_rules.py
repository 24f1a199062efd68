"""Constraints, generated columns and defaults mean the same to deltaload, Spark and delta-rs."""

from datetime import UTC, date, datetime

import pyarrow as pa
import pytest
from delta.tables import DeltaTable as SparkTable
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import DeltaError


def test_other_engines_enforce_our_rules(landing, spark):
    landing.put("a.csv", "id,ts,qty\n1,2027-01-02T23:30:00Z,5\n")
    landing.copy(
        *("--check", "positive: QTY > 0 AND year(Ts) > 2000"),
        *("--generate", "day = CAST(ts AS DATE)", "--partition-by", "day"),
        *("--comment", "Orders by day", "--property", "owner=sales"),
    )
    landing.copy("--check", "small: qty < 100")
    metadata = DeltaTable(landing.table).metadata()
    assert (metadata.description, metadata.configuration["owner"]) == (
        "Orders by day",
        "sales",
    )

    insert = f"INSERT INTO {landing.sql_name} (id, ts, qty) VALUES (2, TIMESTAMP '2027-01-03', {{}})"
    for qty, broken in [(0, "positive"), (100, "small")]:
        with pytest.raises(Exception, match=broken):
            spark.sql(insert.format(qty))
    spark.sql(insert.format(7))

    def write(qty):
        moment = pa.array([datetime(2027, 1, 4, tzinfo=UTC)], pa.timestamp("us", "UTC"))
        row = {"id": [3], "ts": moment, "qty": [qty], "day": [date(2027, 1, 4)]}
        write_deltalake(landing.table, pa.table(row), mode="append")

    with pytest.raises(DeltaError, match="(?i)valid"):
        write(-1)
    write(8)

    rows = spark.sql(f"SELECT id, qty, day FROM {landing.sql_name} ORDER BY id")
    assert [tuple(row) for row in rows.collect()] == [
        (1, 5, date(2027, 1, 2)),
        (2, 7, date(2027, 1, 3)),
        (3, 8, date(2027, 1, 4)),
    ]


def test_we_honour_sparks_rules(landing, spark):
    (
        SparkTable.create(spark)
        .location(str(landing.table))
        .addColumn("id", "BIGINT", nullable=False)
        .addColumn("twice", "BIGINT", nullable=False, generatedAlwaysAs="id * 2")
        .addColumn("status", "STRING")
        .addColumn("price", "DECIMAL(6,2)")
        .property("delta.feature.allowColumnDefaults", "supported")
        .execute()
    )
    for change in [
        "ADD CONSTRAINT known CHECK (status IN ('new', 'paid'))",
        "ALTER COLUMN status SET DEFAULT 'new'",
        "ALTER COLUMN price SET DEFAULT 9.5",
    ]:
        spark.sql(f"ALTER TABLE {landing.sql_name} {change}")

    landing.put("a.csv", "id\n1\n")
    landing.put(
        "b.json", '{"id":2,"status":"paid","price":null}\n{"id":3,"status":"lost"}\n'
    )
    landing.put("c.csv", "id,twice\n4,8\n5,11\n")
    report = landing.copy("--on-error", "skip-row", status=3)
    assert (report["rows_loaded"], report["rows_rejected"]) == (3, 2)
    rows = spark.sql(f"SELECT * FROM {landing.sql_name} ORDER BY id").collect()
    assert [tuple(row) for row in rows] == [
        (1, 2, "new", 9.5),
        (2, 4, "paid", None),
        (4, 8, "new", 9.5),
    ]
