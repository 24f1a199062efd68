"""Other engines maintain and append to a loaded table, and nothing reloads or gets lost."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
import spark_session
from deltalake import DeltaTable, write_deltalake

YEAR = 365 * 24 * 3600


class DeltaRs:
    def __init__(self, landing):
        self.path = landing.table

    def delete(self, condition):
        DeltaTable(self.path).delete(condition)

    def optimize(self):
        DeltaTable(self.path).optimize.compact()

    def vacuum(self):
        DeltaTable(self.path).vacuum(
            0, dry_run=False, enforce_retention_duration=False, full=True
        )

    def checkpoint_and_clean(self):
        DeltaTable(self.path).create_checkpoint()
        DeltaTable(self.path).cleanup_metadata()

    def append(self, id):
        write_deltalake(
            self.path, pa.table({"id": [id], "note": ["theirs"]}), mode="append"
        )


class Spark:
    def __init__(self, landing, spark):
        self.path, self.name, self.spark = landing.table, landing.sql_name, spark

    def delete(self, condition):
        self.spark.sql(f"DELETE FROM {self.name} WHERE {condition}")

    def optimize(self):
        self.spark.sql(f"OPTIMIZE {self.name}")

    def vacuum(self):
        self.spark.sql(f"VACUUM {self.name} RETAIN 0 HOURS")

    def checkpoint_and_clean(self):
        spark_session.forget_tables(self.spark)
        spark_session.checkpoint(self.spark, self.path)

    def append(self, id):
        self.spark.sql(f"INSERT INTO {self.name} VALUES ({id}, 'theirs')")


@pytest.fixture(params=["delta-rs", "spark"])
def engine(request, landing):
    if request.param == "spark":
        return Spark(landing, request.getfixturevalue("spark"))
    return DeltaRs(landing)


def test_nothing_reloads(landing, engine):
    landing.load("a.csv", "b.csv", "c.csv", "d.csv")
    # All of a.csv, and half of b.csv.
    engine.delete("id <= 2")
    landing.assert_nothing_reloads()

    engine.optimize()
    assert landing.status()["data_files"] == 1
    landing.assert_nothing_reloads()

    engine.vacuum()
    assert len(list(landing.table.glob("*.parquet"))) == 1
    landing.assert_nothing_reloads()

    for file in landing.log.iterdir():
        os.utime(file, (file.stat().st_mtime - YEAR,) * 2)
    engine.checkpoint_and_clean()
    assert not landing.entry(3).exists()
    landing.assert_nothing_reloads()

    landing.load("e.csv")
    assert landing.ids() == landing.ids_of()[3:]


def test_racing_appends_lose_nothing(landing, engine):
    landing.load("first.csv")
    theirs = [-3, -2, -1] if isinstance(engine, Spark) else list(range(-30, 0))
    with ThreadPoolExecutor(1) as pool:
        appends = [pool.submit(engine.append, id) for id in theirs]
        while not appends[-1].done():
            landing.load(f"{len(landing.dropped)}.csv")
            # A writer that never pauses would starve a slower one of commits.
            time.sleep(0.3 if isinstance(engine, Spark) else 0.02)
    for append in appends:
        append.result()
    assert landing.ids() == theirs + landing.ids_of()
    ours = [bool(landing.actions(v, "txn")) for v in range(landing.version() + 1)]
    assert any(ours[ours.index(False) :]), "the writers did not overlap"
    landing.assert_nothing_reloads()
