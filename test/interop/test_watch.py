"""watch, as a process."""

from deltalake import DeltaTable
from landing import wait_until

EAGER = ["--commit-interval", "0s", "--poll-interval", "20ms"]


def pass_through(landing, name):
    """Drops a file and waits for it, which shows that the watch has been round."""
    landing.drop(name)
    wanted = set(landing.ids_of(name))
    wait_until(
        lambda: landing.version() >= 0 and wanted <= set(landing.ids()),
        f"{name} is loaded",
    )


def test_a_file_that_is_being_written_is_not_loaded_in_part(landing):
    ids = range(1000, 1005)
    with landing.running("watch", *EAGER, "--settle", "1ms"):
        with (landing.zone / "slow.csv").open("w") as file:
            file.write("id,note\n")
            # The writer pauses within each record, and between records.
            for number, piece in enumerate(
                p for id in ids for p in (f"{id},sl", "ow\n")
            ):
                file.write(piece)
                file.flush()
                pass_through(landing, f"{number}.csv")
                assert landing.ids() == landing.ids_of()
        wait_until(
            lambda: landing.ids() != landing.ids_of(), "the closed file is loaded"
        )
    slow = [row for row in landing.shown() if row["id"] in ids]
    assert slow == [{"id": id, "note": "slow"} for id in ids]


def test_sigterm_when_idle(landing):
    with landing.running("watch") as watch:
        pass_through(landing, "a.csv")
        watch.terminate()
        assert watch.wait(60) == 0, landing.output()
    landing.assert_nothing_reloads()


def test_sigterm_during_a_backlog(landing):
    for number in range(200):
        landing.drop(f"{number}.csv", 100)
    with landing.running("watch", "--commit-files", "1") as watch:
        wait_until(lambda: landing.version() >= 0, "the load has begun")
        watch.terminate()
        assert watch.wait(60) == 0, landing.output()
    assert landing.copy()["files_loaded"] > 0
    assert landing.ids() == landing.ids_of()


def test_a_restore_is_reported_and_new_files_still_load(landing):
    with landing.running("watch", *EAGER):
        pass_through(landing, "a.csv")
        pass_through(landing, "b.csv")
        DeltaTable(landing.table).restore(0)
        wait_until(
            lambda: "deltaload replay" in landing.output(), "the restore is reported"
        )
        pass_through(landing, "c.csv")
    assert landing.ids() == landing.ids_of("a.csv", "c.csv")
    landing.assert_only_replay_brings_back("b.csv")


def test_the_marker_is_renewed_before_it_expires(landing):
    landing.load("a.csv")
    retention = {"delta.setTransactionRetentionDuration": "interval 4 seconds"}
    DeltaTable(landing.table).alter.set_table_properties(retention)
    with landing.running("watch"):
        wait_until(lambda: landing.version() >= 2, "the marker is renewed")
    (first,), (renewed,) = landing.actions(0, "txn"), landing.actions(2, "txn")
    assert renewed["lastUpdated"] > first["lastUpdated"]
    assert landing.ids() == landing.ids_of()
