"""Opens a table of 10,000 commits and 100,000 data files, beside delta-rs.

Only the log exists, as neither reads a data file. Run as a script, this is delta-rs's turn.
"""

import json
import random
import sys
import time
import uuid
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable
from measure import OURS, Settings, expect, in_turns, self_timed, timed, verdict

COMMITS, FILES_A_COMMIT, ROWS_A_FILE = 10_000, 10, 1000
START_MS = 1_767_225_600_000


def add(rng: random.Random, number: int) -> dict[str, Any]:
    first = number * ROWS_A_FILE
    stats = {
        "numRecords": ROWS_A_FILE,
        "minValues": {"id": first, "city": "Alta", "amount": rng.random()},
        "maxValues": {
            "id": first + ROWS_A_FILE - 1,
            "city": "Voss",
            "amount": 1 + rng.random(),
        },
        "nullCount": {"id": 0, "city": rng.randrange(50), "amount": 0},
    }
    return {
        "path": f"part-{uuid.UUID(int=rng.getrandbits(128))}.snappy.parquet",
        "partitionValues": {},
        "size": rng.randrange(10_000, 20_000),
        "modificationTime": START_MS + number,
        "dataChange": True,
        "stats": json.dumps(stats, separators=(",", ":")),
    }


def write_log(table: Path, seed: int, checkpoint: int | None) -> None:
    rng = random.Random(seed)
    columns = {"id": "long", "city": "string", "amount": "double"}
    schema = {
        "type": "struct",
        "fields": [
            {"name": name, "type": kind, "nullable": True, "metadata": {}}
            for name, kind in columns.items()
        ],
    }
    metadata = {
        "id": str(uuid.UUID(int=seed)),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps(schema),
        "partitionColumns": [],
        "configuration": {},
    }
    (table / "_delta_log").mkdir(parents=True)
    for version in range(COMMITS):
        actions: list[Any] = [
            {"commitInfo": {"timestamp": START_MS + version, "operation": "WRITE"}}
        ]
        if version == 0:
            protocol = {"minReaderVersion": 1, "minWriterVersion": 2}
            actions += [{"protocol": protocol}, {"metaData": metadata}]
        first = version * FILES_A_COMMIT
        actions += [{"add": add(rng, first + i)} for i in range(FILES_A_COMMIT)]
        lines = (json.dumps(action, separators=(",", ":")) + "\n" for action in actions)
        (table / f"_delta_log/{version:020}.json").write_text("".join(lines))
        if version == checkpoint:
            DeltaTable(table).create_checkpoint()


def open_table(checkpoint: int | None, settings: Settings) -> bool:
    """Both count the files and sum their rows; deltaload as a whole process, `status`."""
    table = settings.scratch / "table"
    write_log(table, settings.seed, checkpoint)
    contenders = {
        OURS: lambda: timed(settings.binary, "status", table, "--json"),
        "delta-rs": lambda: self_timed(__file__, table, "rows"),
        "  (names only)": lambda: self_timed(__file__, table, "names"),
    }
    results = in_turns(contenders, settings.runs)
    ours, theirs, files = results[OURS], results["delta-rs"], COMMITS * FILES_A_COMMIT
    expect("the number of rows", json.loads(ours.stdout)["rows"], files * ROWS_A_FILE)
    expect("delta-rs's rows", int(theirs.stdout.split()[0]), files * ROWS_A_FILE)
    speed = theirs.seconds / ours.seconds
    return verdict(speed >= 1, f"{speed:.2f}x delta-rs", "1x")


BENCHMARKS = {
    "open-checkpoint": partial(open_table, COMMITS - 100),
    "open-commits": partial(open_table, None),
}

if __name__ == "__main__":
    start = time.perf_counter()
    # delta-rs reads the list of files only when it is asked for.
    opened = DeltaTable(sys.argv[1])
    if sys.argv[2] == "names":
        count = len(opened.file_uris())
    else:
        count = pc.sum(pa.table(opened.get_add_actions())["num_records"]).as_py()
    print(count, time.perf_counter() - start)
