"""Small awkward files, from cases/*.json.

A case is a list of `drops`. Each drop's files land in the zone, and `copy` runs with the
case's `args`. After the last, the exit status must be `exit` (default 0), the output must
hold each text in `says`, and delta-rs must read `rows`, in any order, under `columns`
(name to Delta type, or to null for any type). A `\\udcXX` in a file is the raw byte XX.
"""

import json
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from deltalake import DeltaTable

CASES = [
    case
    for file in sorted(Path(__file__).with_name("cases").glob("*.json"))
    for case in json.loads(file.read_bytes())
]


def plain(value):
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    return str(value)


def canonical(rows):
    return sorted(json.dumps(row, default=plain, sort_keys=True) for row in rows)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(landing, tmp_path, case):
    command = [landing.deltaload.binary, "copy", landing.zone, landing.table]
    for drop in case["drops"]:
        for name, text in drop.items():
            data = text.encode(case.get("encoding", "utf-8"), "surrogateescape")
            (landing.zone / name).write_bytes(data)
        done = subprocess.run(
            [*command, *case.get("args", [])], capture_output=True, timeout=60
        )
    # The folder's name must not pass for a text that the output should hold.
    output = (done.stdout + done.stderr).decode().replace(str(tmp_path), "")
    assert done.returncode == case.get("exit", 0), output
    for text in case.get("says", []):
        assert text in output

    if not case["rows"] and landing.version() < 0:
        return
    table, columns = DeltaTable(landing.table), case["columns"]
    fields = json.loads(table.schema().to_json())["fields"]
    types = {field["name"]: field["type"] for field in fields}
    assert types == {name: kind or types.get(name) for name, kind in columns.items()}
    rows = table.to_pyarrow_table(engine="datafusion").to_pylist()
    values = [[row[name] for name in columns] for row in rows]
    assert canonical(values) == canonical(case["rows"])
