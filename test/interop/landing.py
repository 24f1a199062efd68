"""A landing zone and its table, with a record of the rows that each dropped file holds."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deltalake import DeltaTable

if TYPE_CHECKING:
    from conftest import Deltaload


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.001)


class Landing:
    """Every row that drop writes has an id of its own, so a lost or doubled row shows."""

    def __init__(self, deltaload: Deltaload, folder: Path) -> None:
        self.deltaload = deltaload
        self.zone, self.table = folder / "zone", folder / "table"
        self.log = self.table / "_delta_log"
        self.sql_name = f"delta.`{self.table}`"
        self.dropped: dict[str, list[int]] = {}
        self.zone.mkdir(parents=True)

    def drop(self, name: str, rows: int = 2, **columns: str) -> None:
        """Renames a CSV file into the zone. Under a known name, that file grows."""
        columns = {"note": name} | columns
        first = sum(map(len, self.dropped.values()))
        ids = self.dropped.setdefault(name, [])
        ids.extend(range(first, first + rows))
        rest = ",".join(columns.values())
        lines = [",".join(["id", *columns]), *(f"{id},{rest}" for id in ids), ""]
        self.put(name, "\n".join(lines))

    def put(self, name: str, text: str) -> None:
        staged = self.zone.with_name("staged")
        staged.write_bytes(text.encode())
        staged.rename(self.zone / name)

    def copy(self, *options: object, status: int = 0) -> Any:
        return self.deltaload.json(
            "copy", self.zone, self.table, *options, status=status
        )

    def replay(self, *options: object, status: int = 0) -> Any:
        return self.deltaload.json(
            "replay", self.zone, self.table, *options, status=status
        )

    def status(self) -> Any:
        return self.deltaload.json("status", self.table)

    def load(self, *names: str, **columns: str) -> int:
        """Drops and commits files one by one, and returns the table's version."""
        for name in names:
            self.drop(name, 2, **columns)
            report = self.copy()
            assert (report["files_loaded"], report["rows_loaded"]) == (1, 2)
        return self.version()

    @contextmanager
    def running(self, verb: str, *options: str) -> Iterator[subprocess.Popen[bytes]]:
        """Runs copy or watch in the background, and kills it if it outlives the block."""
        command = [str(self.deltaload.binary), verb, str(self.zone), str(self.table)]
        with (
            self.zone.with_name("output").open("ab") as output,
            subprocess.Popen(
                [*command, *options], stdout=output, stderr=output
            ) as process,
        ):
            try:
                yield process
            finally:
                process.kill()

    def output(self) -> str:
        """What the background processes have printed."""
        return self.zone.with_name("output").read_text()

    def version(self) -> int:
        entries = self.log.glob("[0-9]" * 20 + ".json")
        return max((int(entry.stem) for entry in entries), default=-1)

    def entry(self, version: int) -> Path:
        return self.log / f"{version:020}.json"

    def actions(self, version: int, kind: str) -> list[Any]:
        actions = map(json.loads, self.entry(version).read_bytes().splitlines())
        return [action[kind] for action in actions if kind in action]

    def moment_of(self, version: int) -> datetime:
        """A time at which a version, not the last, was the current one."""
        start, end = (self.entry(v).stat().st_mtime for v in (version, version + 1))
        return datetime.fromtimestamp(round((start + end) / 2, 3), UTC)

    def keep_only_checkpoint(self) -> None:
        """Deletes all that a reader could use in place of the last version's checkpoint."""
        last = f"{self.version():020}"
        kept = {f"{last}.json", f"{last}.checkpoint.parquet", "_last_checkpoint"}
        assert kept <= {file.name for file in self.log.iterdir()}
        for file in self.log.iterdir():
            if file.is_file() and file.name not in kept:
                file.unlink()

    def ids_of(self, *names: str) -> list[int]:
        """The ids in the named files, or in all."""
        return sorted(id for name in names or self.dropped for id in self.dropped[name])

    def ids(self) -> list[int]:
        """The ids in the table, as delta-rs reads them."""
        rows = DeltaTable(self.table).to_pyarrow_table(
            columns=["id"], engine="datafusion"
        )
        return sorted(rows["id"].to_pylist())

    def shown(self, *options: object) -> list[Any]:
        """The rows in the table, as deltaload reads them."""
        rows = self.deltaload.json_lines("show", self.table, "--limit", 0, *options)
        return sorted(rows, key=lambda row: row["id"])

    def rolled_back(self) -> list[str]:
        loads = self.deltaload.json_lines("files", self.table, "--state", "rolled-back")
        return sorted(load["name"] for load in loads)

    def assert_nothing_reloads(self) -> None:
        before = self.ids()
        assert self.copy()["files_loaded"] == 0
        assert self.rolled_back() == []
        assert self.replay()["files_loaded"] == 0
        assert self.ids() == before

    def assert_only_replay_brings_back(self, *lost: str) -> None:
        """The named files' loads are rolled back, and one replay makes the table whole."""
        before = self.ids()
        assert self.rolled_back() == sorted(lost)
        assert self.copy()["files_loaded"] == 0
        assert self.ids() == before
        assert self.rolled_back() == sorted(lost)

        replayed = self.replay()
        assert replayed["rows_loaded"] == len(self.ids_of()) - len(before)
        assert self.ids() == self.ids_of()
        self.assert_nothing_reloads()
        assert self.version() == replayed["version"]
