"""Merges 100,000 rows into a table of 10 million, beside delta-rs.

Nine changes in ten update a row. Clustered keys lie side by side, so most files can stay; scattered
keys touch every file. Both start from the same table, and read the changes from the same CSV file.
Run as a script, this is delta-rs's turn.
"""

import os
import shutil
import sys
import time
from functools import partial
from pathlib import Path

import duckdb
from deltalake import DeltaTable
from measure import OURS, Run, Settings, expect, in_turns, self_timed, timed, verdict
from pyarrow import csv

ROWS, FILES, UPDATES, INSERTS = 10_000_000, 10, 90_000, 10_000


def write_rows(path: Path, ids: str, seed: int) -> None:
    """Writes a row for each id of a query, whose other values follow from the id and the seed."""
    path.parent.mkdir(exist_ok=True)
    duckdb.sql(f"""
        COPY (
            SELECT id, (h % 500000)::BIGINT AS customer, 'city-' || (h >> 20) % 300 AS city,
                ((h >> 30) % 1000000) / 100 AS amount, 'ref-' || hex(h >> 24) AS reference,
                strftime(make_timestamp((1767225600 + id) * 1000000), '%Y-%m-%dT%H:%M:%SZ') AS placed,
                {seed} AS revision
            FROM (SELECT id, hash(id, {seed}) AS h FROM ({ids}) t(id)) ORDER BY id
        ) TO '{path}'""")


def make_table(settings: Settings) -> Path:
    zone, table = settings.scratch / "first", settings.scratch / "original"
    for part in range(FILES):
        first, end = part * ROWS // FILES, (part + 1) * ROWS // FILES
        write_rows(zone / f"{part}.csv", f"FROM range({first}, {end})", settings.seed)
        timed(settings.binary, "copy", zone, table, "--delete-source")
    return table


def summary(table: Path) -> object:
    files = DeltaTable(table).file_uris()
    return duckdb.execute(f"""
        SELECT count(*), sum(revision), bit_xor(hash(id, customer, city, amount, reference, epoch(placed)))
        FROM read_parquet({files})""").fetchall()


def merge(step: int, settings: Settings) -> bool:
    original, zone = make_table(settings), settings.scratch / "changes"
    start = (ROWS - UPDATES * step) // 3
    updates = f"FROM range({start}, {start + UPDATES * step}, {step})"
    ids = f"{updates} UNION ALL FROM range({ROWS}, {ROWS + INSERTS})"
    write_rows(zone / "changes.csv", ids, settings.seed + 1)

    def fresh(who: str) -> Path:
        table = settings.scratch / who
        shutil.rmtree(table, ignore_errors=True)
        return Path(shutil.copytree(original, table, copy_function=os.link))

    def ours() -> Run:
        options = ["--mode", "merge", "--key", "id"]
        return timed(settings.binary, "copy", zone, fresh(OURS), *options)

    def theirs() -> Run:
        return self_timed(__file__, zone / "changes.csv", fresh("delta-rs"))

    results = in_turns({OURS: ours, "delta-rs": theirs}, settings.runs)
    merged = summary(settings.scratch / OURS)
    expect("the merged table", merged, summary(settings.scratch / "delta-rs"))
    speed = results["delta-rs"].seconds / results[OURS].seconds
    memory = results[OURS].peak_mb / results["delta-rs"].peak_mb
    fast = verdict(
        speed >= settings.goal, f"{speed:.2f}x delta-rs", f"{settings.goal}x"
    )
    return verdict(memory < 1, f"{memory:.2f}x its memory", "less") and fast


BENCHMARKS = {
    "merge-clustered": partial(merge, 1),
    "merge-scattered": partial(merge, ROWS // UPDATES),
}

if __name__ == "__main__":
    began = time.perf_counter()
    (
        DeltaTable(sys.argv[2])
        # Without streaming, delta-rs uses the source's bounds to skip files.
        .merge(csv.read_csv(sys.argv[1]), "t.id = s.id", "s", "t", streamed_exec=False)
        .when_matched_update_all()
        .when_not_matched_insert_all()
        .execute()
    )
    print(time.perf_counter() - began)
