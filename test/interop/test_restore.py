"""After any engine's restore, copy reloads nothing and one replay brings the lost rows back."""

import signal
from contextlib import suppress
from pathlib import Path

import pytest
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError
from landing import wait_until


@pytest.fixture(params=["deltaload", "delta-rs", "spark"])
def engine(request):
    return request.param


@pytest.fixture(params=["version", "timestamp"])
def by(request):
    return request.param


@pytest.fixture
def restore(request, landing, engine, by):
    spark = request.getfixturevalue("spark") if engine == "spark" else None

    def restore(version):
        target = version if by == "version" else landing.moment_of(version)
        text = str(target) if by == "version" else target.isoformat()
        if spark:
            literal = text if by == "version" else f"'{text}'"
            spark.sql(f"RESTORE {landing.sql_name} TO {by} AS OF {literal}")
        elif engine == "delta-rs":
            DeltaTable(landing.table).restore(target)
        else:
            landing.deltaload("restore", landing.table, f"--{by}", text)

    return restore


def test_restore(landing, restore):
    landing.load("a.csv", "b.csv", "c.csv", "d.csv")
    restore(1)
    assert landing.ids() == landing.ids_of("a.csv", "b.csv")
    landing.assert_only_replay_brings_back("c.csv", "d.csv")
    assert [row["id"] for row in landing.shown("--version", 2)] == landing.ids_of(
        "a.csv", "b.csv", "c.csv"
    )


def test_undoing_a_restore(landing, restore):
    whole = landing.load("a.csv", "b.csv", "c.csv")
    restore(0)
    landing.load("d.csv")
    assert landing.rolled_back() == ["b.csv", "c.csv"]
    restore(whole)
    assert landing.ids() == landing.ids_of("a.csv", "b.csv", "c.csv")
    landing.assert_only_replay_brings_back("d.csv")


def test_restore_past_a_replay(landing, restore):
    landing.load("a.csv", "b.csv", "c.csv")
    DeltaTable(landing.table).restore(0)
    landing.assert_only_replay_brings_back("b.csv", "c.csv")
    restore(1)
    assert landing.ids() == landing.ids_of("a.csv", "b.csv")
    landing.assert_only_replay_brings_back("c.csv")


def test_restore_past_a_schema_change(landing, restore):
    landing.load("a.csv")
    landing.load("b.csv", colour="red")
    restore(0)
    landing.assert_only_replay_brings_back("b.csv")
    assert [row["colour"] for row in landing.shown()] == [None, None, "red", "red"]


def test_restore_into_a_grown_file(landing, restore):
    landing.load("log.csv", "log.csv", "log.csv")
    restore(0)
    assert landing.ids() == [0, 1]
    landing.assert_only_replay_brings_back("log.csv", "log.csv")


def has_open(process, file):
    with suppress(FileNotFoundError):
        return any(
            fd.readlink() == file for fd in Path(f"/proc/{process.pid}/fd").iterdir()
        )
    return False


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs Linux's /proc")
def test_a_restore_overtakes_a_load(landing, restore):
    version = landing.load("a.csv", "b.csv")
    landing.drop("big.csv", 500_000)
    with landing.running("copy") as copy:
        # A copy that reads a source file has planned against the table as it was.
        wait_until(
            lambda: has_open(copy, landing.zone / "big.csv"), "the load has begun"
        )
        copy.send_signal(signal.SIGSTOP)
        assert landing.version() == version
        restore(0)
        copy.send_signal(signal.SIGCONT)
        assert copy.wait(60) == 0, landing.output()
    assert landing.status()["rows"] == 500_002
    assert landing.rolled_back() == ["b.csv"]
    assert landing.replay()["rows_loaded"] == 2
    assert landing.ids() == landing.ids_of()
    assert landing.replay()["files_loaded"] == landing.copy()["files_loaded"] == 0


def test_a_load_overtakes_a_restore(landing):
    landing.load("a.csv", "b.csv")
    stale = DeltaTable(landing.table)
    landing.load("c.csv")
    try:
        stale.restore(0)
    except DeltaError:
        DeltaTable(landing.table).restore(0)
    present = set(landing.ids())
    lost = [name for name, ids in landing.dropped.items() if present.isdisjoint(ids)]
    assert "b.csv" in lost
    landing.assert_only_replay_brings_back(*lost)


def test_truncate(landing, spark):
    landing.load("a.csv", "b.csv")
    spark.sql(f"TRUNCATE TABLE {landing.sql_name}")
    assert landing.ids() == []
    landing.assert_only_replay_brings_back("a.csv", "b.csv")


def test_create_or_replace(landing, spark):
    landing.load("a.csv", "b.csv")
    # Spark replaces only a table that its catalog knows.
    place = f"USING delta LOCATION '{landing.table}'"
    spark.sql(f"CREATE TABLE replaced {place}")
    spark.sql(f"CREATE OR REPLACE TABLE replaced (id BIGINT, note STRING) {place}")
    assert landing.ids() == []
    landing.assert_only_replay_brings_back("a.csv", "b.csv")


def test_a_recorded_restore_outlives_log_clean_up(landing):
    landing.load("a.csv", "b.csv")
    DeltaTable(landing.table).restore(0)
    landing.copy()
    DeltaTable(landing.table).create_checkpoint()
    landing.keep_only_checkpoint()
    landing.assert_only_replay_brings_back("b.csv")


def test_a_restore_of_vacuumed_files_is_refused(landing):
    landing.load("a.csv", "b.csv")
    table = DeltaTable(landing.table)
    table.optimize.compact()
    table.vacuum(0, dry_run=False, enforce_retention_duration=False)
    version = landing.version()
    refused = landing.deltaload("restore", landing.table, "--version", 0, status=1)
    assert "vacuum" in refused.stderr.lower()
    assert landing.version() == version
