"""Tables that the release with ledger format 1 wrote carry on under this build."""

import gzip
import os
import shutil
import subprocess

import pytest
from conftest import Deltaload
from deltalake import DeltaTable
from spark_session import ROOT

RELEASE = "fca585c"
KEYED = ["--key", "id"]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Builds the release with the current libraries, which the build cache has."""
    archive = subprocess.run(
        ["git", "-C", ROOT, "archive", RELEASE], capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip(f"the checkout's history lacks commit {RELEASE}")
    directory = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x", "-C", directory], input=archive.stdout, check=True)
    for name in ("go.mod", "go.sum"):
        shutil.copy(ROOT / name, directory)
    flags = ["-mod=mod", "-trimpath", "-tags=disable_grpc_modules"]
    subprocess.run(
        ["go", "build", *flags, "-o", "deltaload", "./cmd/deltaload"],
        cwd=directory,
        env=os.environ | {"CGO_ENABLED": "0"},
        check=True,
    )
    return Deltaload(directory / "deltaload")


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    (tmp_path / "s").mkdir()
    monkeypatch.chdir(tmp_path)


def write_rows(directory, name, *rows, mode="w"):
    header = "id,v,w\n" if mode == "w" else ""
    opener = gzip.open if name.endswith(".gz") else open
    with opener(directory / "s" / name, mode + "t") as file:
        file.write(header + "".join(f"{key},{v},{v}\n" for key, v in rows))


def read_rows():
    rows = DeltaTable("t").to_pyarrow_table(engine="datafusion").to_pylist()
    return sorted((row["id"], row["v"]) for row in rows)


@pytest.mark.parametrize(
    ("options", "later_options", "expected"),
    [
        ([], [], [(1, 1), (1, 2), (1, 3), (2, 1)]),
        (["--mode", "overwrite"], None, [(1, 3)]),
        (
            ["--mode", "replace-partitions", "--partition-by", "id"],
            None,
            [(1, 3), (2, 1)],
        ),
        (["--mode", "merge", *KEYED], [], [(1, 3), (2, 1)]),
        (["--mode", "merge", *KEYED, "--sequence-by", "v"], [], [(1, 3), (2, 1)]),
        (
            ["--mode", "scd2", *KEYED, "--sequence-by", "v"],
            [],
            [(1, 1), (1, 2), (1, 3), (2, 1)],
        ),
    ],
)
def test_every_mode_carries_on(
    release, deltaload, tmp_path, options, later_options, expected
):
    write_rows(tmp_path, "1.csv", (1, 1), (2, 1))
    release("copy", "s", "t", *options)
    write_rows(tmp_path, "2.csv.gz", (1, 2))
    release("copy", "s", "t", *options)
    later_options = options if later_options is None else later_options
    before = read_rows()
    for name in ("1.csv", "2.csv.gz"):
        (tmp_path / "s" / name).touch()
    assert deltaload.json("copy", "s", "t", *later_options)["files_loaded"] == 0
    assert read_rows() == before

    write_rows(tmp_path, "3.csv", (1, 3))
    deltaload("copy", "s", "t", *later_options)
    assert read_rows() == expected
    deltaload("restore", "t", "--version", 0)
    deltaload("replay", "s", "t")
    assert read_rows() == expected
    deltaload("verify", "s", "t", "--deep", *later_options)
    assert "upgrade deltaload" in release("copy", "s", "t", *options, status=1).stderr


def test_files_grow_move_and_rotate(release, deltaload, tmp_path):
    source = tmp_path / "s"
    for key, name in enumerate(("grows.csv", "grows2.csv.gz", "log.csv", "a.csv")):
        write_rows(tmp_path, name, (key, 0))
    release("copy", "s", "t")
    (source / "a.csv").rename(source / "b.csv")
    release("copy", "s", "t")

    for key, name in enumerate(("grows.csv", "grows2.csv.gz", "log.csv")):
        write_rows(tmp_path, name, (key, 1), mode="a")
    (source / "log.csv").rename(source / "log-20270108.csv")
    (source / "b.csv").rename(source / "c.csv")
    deltaload("copy", "s", "t")
    write_rows(tmp_path, "c.csv", (3, 1), mode="a")
    deltaload("copy", "s", "t")
    assert read_rows() == [(key, value) for key in range(4) for value in (0, 1)]


def test_corrections_find_earlier_rows(release, deltaload, tmp_path):
    write_rows(tmp_path, "a.csv", (1, 1))
    release("copy", "s", "t", "--source-column", "file")
    write_rows(tmp_path, "a.csv", (1, 2))
    deltaload("copy", "s", "t", "--on-change", "replace")
    assert read_rows() == [(1, 2)]


def test_archives_are_remembered(release, deltaload, tmp_path):
    for value in (1, 2):
        write_rows(tmp_path, "a.csv", (1, value))
        release("copy", "s", "t", "--archive-to", "s/done")
    write_rows(tmp_path, "a.csv", (1, 2), (1, 3))
    deltaload("copy", "s", "t", "--archive-to", "s/done", status=3)
    write_rows(tmp_path, "a.csv", (1, 3))
    deltaload("copy", "s", "t")
    deltaload("copy", "s", "t", "--force", "--mode", "overwrite")
    assert read_rows() == [(1, 1), (1, 2), (1, 3)]
