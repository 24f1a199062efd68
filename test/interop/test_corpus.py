"""status and show on public tables that other engines wrote."""

import json
import tarfile

import pytest
from spark_session import ROOT

ARCHIVE = ROOT.parent / "shared" / "corpus" / "delta-tables.tar.gz"
NO_STATISTICS = {
    "data-reader-escaped-chars",
    "data-reader-partition-values",
    "delta-0.2.0",
    "delta-0.8.0-special-partition",
}

if not ARCHIVE.exists():
    pytest.skip(f"there is no corpus at {ARCHIVE}", allow_module_level=True)

with tarfile.open(ARCHIVE) as archive:
    EXPECTED = json.load(archive.extractfile("delta-tables/expected.json"))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    with tarfile.open(ARCHIVE) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder / "delta-tables"


@pytest.mark.parametrize("name", EXPECTED)
def test_table(deltaload, corpus, name):
    expected, status = EXPECTED[name], deltaload.json("status", corpus / name)
    assert status["version"] == expected["version"]
    assert status["data_files"] == expected["files"]
    assert status["partition_columns"] == expected["partition_columns"]
    assert status["transactions"] == expected["txn"]

    if expected["rows"] is None:
        missing = deltaload("show", corpus / name, status=1)
        assert ".parquet" in missing.stderr
    else:
        assert status["rows"] == (None if name in NO_STATISTICS else expected["rows"])
        rows = deltaload.json_lines("show", corpus / name, "--limit", 0)
        assert len(rows) == expected["rows"]
