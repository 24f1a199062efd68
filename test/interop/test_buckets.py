"""Zones and tables in MinIO, Azurite and fake-gcs-server."""

import csv
import io
import json
import os
import re
import subprocess
import time
from contextlib import contextmanager

import emulator
import pytest
from deltalake import DeltaTable, write_deltalake


@pytest.fixture(scope="module", params=emulator.KINDS)
def server(request):
    with emulator.start(request.param) as started:
        yield started


@pytest.fixture
def places(server, request):
    folder = f"{server.url}/{request.node.originalname}"
    return f"{folder}/zone", f"{folder}/table"


def ids(deltaload, server, table, *options):
    rows = deltaload.json_lines("show", table, "--limit", 0, *options, env=server.env)
    return sorted(row["id"] for row in rows)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def watching(deltaload, log, env, *args):
    command = [deltaload.binary, "watch", *args, "--json"]
    with log.open("w") as stderr:
        process = subprocess.Popen(command, env=os.environ | env, stderr=stderr)
    try:
        yield
    finally:
        process.terminate()
    assert process.wait(30) == 0, log.read_text()


def test_source_may_be_an_object_a_glob_or_a_prefix(deltaload, server, places):
    zone, table = places
    server.put(
        {
            f"{zone}/a b%20+é#.csv": "id\n1\n",
            f"{zone}/b.csv": "id\n2\n",
            f"{zone}/deep/c.csv": "id\n3\n",
            f"{zone}/deep/d.jsonl": '{"id":4}\n',
            f"{zone}/_hidden.csv": "id\n5\n",
            f"{zone}-other/e.csv": "id\n6\n",
        }
    )
    sources = ["/a b%20+é#.csv", "/*.csv", "/**/*.csv", ""]
    for before, source in enumerate(sources):
        result = deltaload.json("copy", zone + source, table, env=server.env)
        assert (result["files_loaded"], result["files_skipped"]) == (1, before)
    again = deltaload.json("copy", f"{zone}/", table, env=server.env)
    assert (again["files_loaded"], again["version"]) == (0, 3)
    assert ids(deltaload, server, table) == [1, 2, 3, 4]


def test_restore_and_replay(deltaload, server, places):
    zone, table = places
    for number in range(3):
        server.put({f"{zone}/{number}.csv": f"id\n{number}\n"})
        deltaload("copy", zone, table, env=server.env)
    deltaload("restore", table, "--version", 0, env=server.env)
    result = deltaload.json("copy", zone, table, env=server.env)
    assert (result["files_loaded"], result["files_rolled_back"]) == (0, 2)
    assert ids(deltaload, server, table) == [0]
    assert ids(deltaload, server, table, "--version", 1) == [0, 1]
    for expected in (2, 0):
        result = deltaload.json("replay", zone, table, env=server.env)
        assert result["files_loaded"] == expected
    assert ids(deltaload, server, table) == [0, 1, 2]


def test_archive_delete_and_replay_from_the_archive(deltaload, server, places):
    zone, table = places
    archiving = ["--archive-to", f"{zone}/done"]

    def copy(*options):
        result = deltaload.json("copy", zone, table, *options, env=server.env)
        return result["files_loaded"], result["files_skipped"]

    for number in range(3):
        server.put({f"{zone}/a b%.csv": f"id\n{number}\n"})
        assert copy(*archiving) == (1, 0)
    # MinIO and fake-gcs-server ignore the condition on a delete, so a reused name stays.
    remaining = 0 if server.url.startswith("azblob:") else 1
    assert copy() == (0, remaining)
    deltaload("restore", table, "--version", 0, env=server.env)
    assert deltaload.json("replay", zone, table, env=server.env)["files_loaded"] == 2

    server.put({f"{zone}/b.csv": "id\n3\n"})
    assert copy("--delete-source", "--clear-delay=1h") == (1, remaining)
    assert copy("--delete-source") == (0, 1 + remaining)
    assert copy() == (0, remaining)
    assert ids(deltaload, server, table) == [0, 1, 2, 3]


def test_watch_loads_arrivals_and_idles_cheaply(deltaload, server, places, tmp_path):
    zone, table = places
    log = tmp_path / "log"
    options = ["--poll-interval=100ms", "--commit-interval=0s"]
    with watching(deltaload, log, server.proxy_env, zone, table, *options):
        for number, text in enumerate(["id\n1\n", "id\n1\n2\n"], 1):
            server.put({f"{zone}/grows.csv": text})
            wait_for(lambda n=number: log.read_text().count('"committed"') == n)
        server.set_faults()
        start = time.monotonic()
        wait_for(lambda: server.counts().get("LIST", 0) >= 10)
        counts, polls = server.counts(), (time.monotonic() - start) / 0.1 + 2
    assert counts["total"] <= 3 * polls, counts
    assert not {"PUT", "POST", "DELETE"} & counts.keys()
    assert ids(deltaload, server, table) == [1, 2]


def test_status_page_holds_no_query_of_a_url(deltaload, server, places, tmp_path):
    zone, table = (f"{place}?stall_timeout=4321s" for place in places)
    server.put({f"{places[0]}/bad.csv": "id\n1,2\n", f"{places[0]}/a.csv": "id\n1\n"})
    log = tmp_path / "log"
    with watching(deltaload, log, server.env, zone, table, "--listen=127.0.0.1:0"):
        wait_for(lambda: '"rejected"' in log.read_text())
        address = json.loads(log.read_text().splitlines()[0])["address"]
        page, metrics = (
            emulator.request("GET", f"http://{address}/{path}").decode()
            for path in ("", "metrics")
        )
    assert re.search(r"deltaload unload \S+://lake\S*/table ", page)
    assert "4321s" not in page + metrics + log.read_text()


AWKWARD = ["a/b", "a b", "a+b", "50%", "%2F", "x=y", "q?#", "é日本", "a:b", "'\"", None]


def test_delta_rs_reads_and_writes_the_table(deltaload, server, places):
    if server.url.startswith("gs:"):
        pytest.skip("delta-rs writes through an API that fake-gcs-server lacks")
    zone, table = places
    text = io.StringIO()
    csv.writer(text).writerows([("id", "part"), *enumerate(AWKWARD)])
    server.put({f"{zone}/a.csv": text.getvalue()})
    deltaload("copy", zone, table, "--partition-by", "part", env=server.env)
    expected = [{"id": id, "part": part} for id, part in enumerate(AWKWARD)]

    def theirs():
        url = re.sub("^azblob:", "az:", table)
        return DeltaTable(url, storage_options=server.env)

    def by_id(rows):
        return sorted(rows, key=lambda row: row["id"])

    rows = theirs().to_pyarrow_table(engine="datafusion")
    assert by_id(rows.to_pylist()) == expected

    write_deltalake(theirs(), rows, mode="append")
    shown = deltaload.json_lines("show", table, "--limit", 0, env=server.env)
    assert by_id(shown) == by_id(2 * expected)

    server.put({f"{zone}/b.csv": "id,part\n99,a/b\n"})
    deltaload("copy", zone, table, env=server.env)
    theirs().restore(0)
    assert deltaload.json("replay", zone, table, env=server.env)["files_loaded"] == 1
    rows = theirs().to_pyarrow_table(engine="datafusion").to_pylist()
    assert by_id(rows) == [*expected, {"id": 99, "part": "a/b"}]
