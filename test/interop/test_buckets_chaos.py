"""Eight processes load one zone, and some archive it, while they are killed and their requests fail."""

import json
import os
import random
import signal
import subprocess
import time

import emulator
import pytest
from deltalake import DeltaTable

PROCESSES, WAVES, FILES_IN_A_WAVE, ROWS_IN_A_FILE = 8, 30, 10, 20
FAULTS = {
    "unavailable": 0.04,
    "conflict": 0.08,
    "timeout": 0.01,
    "lost_reply": 0.04,
    "broken_body": 0.02,
}


def wave_of_files(zone, wave):
    files = {}
    for number in range(wave * FILES_IN_A_WAVE, (wave + 1) * FILES_IN_A_WAVE):
        ids = range(number * ROWS_IN_A_FILE, (number + 1) * ROWS_IN_A_FILE)
        files[f"{zone}/{number}.csv"] = "id\n" + "".join(f"{id}\n" for id in ids)
    return files


@pytest.mark.parametrize("kind", os.environ.get("CHAOS_SERVERS", "s3").split(","))
def test_every_row_is_there_once(deltaload, tmp_path, kind):
    seed = int(os.environ.get("CHAOS_SEED", "1"))
    chance, log = random.Random(seed), tmp_path / "log"
    with emulator.start(kind) as server, log.open("a") as stderr:
        zone, table = f"{server.url}/zone", f"{server.url}/table"
        archive = f"{server.url}/archive"
        server.set_faults(seed=seed, latency_ms=2, hold_ms=3000, **FAULTS)

        def start(shard):
            command = [deltaload.binary, "watch", f"--shard={shard}"]
            command += [f"{place}?stall_timeout=1s" for place in (zone, table)]
            command += ["--poll-interval=200ms", "--commit-interval=0s"]
            command += ["--commit-files=4"]
            if chance.random() < 0.25:
                command += [f"--archive-to={archive}?stall_timeout=1s"]
            env = os.environ | server.proxy_env
            return subprocess.Popen(command, env=env, stderr=stderr)

        def any_shard():
            shares = chance.randint(1, 5)
            return f"{chance.randrange(shares)}/{shares}"

        def replace(at, shard):
            running[at].kill()
            assert running[at].wait() == -signal.SIGKILL, log.read_text()
            running[at] = start(shard)

        def await_rows(rows):
            deadline = time.monotonic() + 120
            status = [deltaload.binary, "status", table, "--json"]
            while time.monotonic() < deadline:
                env = os.environ | server.env
                done = subprocess.run(status, env=env, capture_output=True)
                if done.returncode == 0 and json.loads(done.stdout)["rows"] >= rows:
                    return
                time.sleep(0.2)
            pytest.fail(f"the table never had {rows} rows:\n{log.read_text()}")

        total = WAVES * FILES_IN_A_WAVE * ROWS_IN_A_FILE
        running = [start(any_shard()) for _ in range(PROCESSES)]
        try:
            for wave in range(WAVES):
                server.put(wave_of_files(zone, wave))
                # The pause only moves the kill about within a load.
                time.sleep(chance.uniform(0.1, 0.9))
                replace(chance.randrange(PROCESSES), any_shard())
            # Random shards need not cover the zone. These two do.
            replace(0, "0/2")
            replace(1, "1/2")
            await_rows(total)
        finally:
            for process in running:
                process.terminate()
        assert {process.wait(60) for process in running} <= {0, -signal.SIGTERM}
        counts = server.counts()
        assert all(counts.get(fault) for fault in FAULTS), counts

        def copy(*args):
            result = deltaload.json("copy", *args, env=server.env)
            return result["files_loaded"], result["files_skipped"]

        assert copy(zone, table, "--archive-to", archive)[0] == 0
        assert copy(zone, table) == (0, 0)
        assert copy(archive, table, "--dry-run") == (0, WAVES * FILES_IN_A_WAVE)
        print(counts)
        rows = deltaload.json_lines("show", table, "--limit", 0, env=server.env)
        assert sorted(row["id"] for row in rows) == list(range(total))
        if kind == "s3":
            theirs = DeltaTable(table, storage_options=server.env).to_pyarrow_table(
                engine="datafusion"
            )
            assert sorted(theirs["id"].to_pylist()) == list(range(total))
