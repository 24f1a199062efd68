"""A filter that skips files by their statistics finds the same rows as one that reads them all."""

import operator
from functools import reduce

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from deltalake import DeltaTable, QueryBuilder
from landing import Landing
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from samples import PRIMITIVES, as_json, rows_of, schema_of, text_of

COMPARISONS = [operator.eq, operator.ge, operator.le, operator.gt, operator.lt]


@pytest.fixture(scope="module", params=["log", "checkpoint"])
def table(request, deltaload, tmp_path_factory):
    """Each value is in a data file of its own, and in another beside the next value."""
    landing = Landing(deltaload, tmp_path_factory.mktemp("statistics"))
    rows = rows_of(PRIMITIVES)
    drops = [rows[i : i + size] for size in (1, 2) for i in range(len(rows))]
    for number, drop in enumerate(drops):
        if number == 1 and request.param == "checkpoint":
            interval = {"delta.checkpointInterval": str(len(drops))}
            DeltaTable(landing.table).alter.set_table_properties(interval)
        landing.put(f"{number}.json", as_json(drop))
        landing.copy("--schema", schema_of(PRIMITIVES))
    if request.param == "checkpoint":
        landing.keep_only_checkpoint()
    return landing.table


def ids(rows):
    return sorted(pa.table(rows)["id"].to_pylist())


def test_the_statistics_let_files_be_skipped(table):
    dataset = DeltaTable(table).to_pyarrow_dataset()
    assert len(list(dataset.get_fragments())) == 16
    # Two files hold the id. The others are skipped, including those with a NaN.
    assert len(list(dataset.get_fragments(pc.field("id") == 0))) == 2


@pytest.mark.parametrize("name", PRIMITIVES)
def test_delta_rs_with_pyarrow(table, name):
    dataset = DeltaTable(table).to_pyarrow_dataset()
    everything, column = dataset.to_table(), pc.field(name)
    kind = everything.schema.field(name).type
    filters = [column.is_null(), column.is_valid()] + [
        compare(column, pa.scalar(value, kind))
        for value in PRIMITIVES[name].values
        for compare in COMPARISONS
        # Given any bounds at all, pyarrow takes a comparison with NaN for true.
        if value == value
    ]
    for condition in filters:
        found = dataset.to_table(["id"], condition)
        assert ids(found) == ids(everything.filter(condition)), condition


@pytest.mark.parametrize("name", PRIMITIVES)
def test_polars(table, name):
    scan = pl.scan_delta(str(table))
    everything, column = scan.collect(), pl.col(name)
    filters = [column.is_null(), column.is_not_null()] + [
        compare(column, pl.lit(value, everything.schema[name]))
        for value in PRIMITIVES[name].values
        for compare in COMPARISONS
    ]
    for condition in filters:
        found = scan.filter(condition).select("id").collect()
        assert ids(found) == ids(everything.filter(condition).select("id")), condition


@pytest.mark.parametrize(
    "name", ["i64", "f32", "f64", "d38", "text", "day", "at", "wall"]
)
def test_delta_rs_with_sql(table, name):
    engine = QueryBuilder().register("t", DeltaTable(table))
    kind = str(
        pa.table(engine.execute(f"SELECT arrow_typeof({name}) FROM t").read_all())[0][0]
    )
    for value in PRIMITIVES[name].values:
        for sign in "=", ">=", "<=":
            condition = f"{name} {sign} arrow_cast('{text_of(value)}', '{kind}')"
            found = engine.execute(f"SELECT id FROM t WHERE {condition}").read_all()
            verdicts = engine.execute(
                f"SELECT id, {condition} AS hit FROM t"
            ).read_all()
            assert ids(found) == ids(pa.table(verdicts).filter(pc.field("hit"))), (
                condition
            )


@pytest.mark.parametrize("table", ["checkpoint"], indirect=True)
def test_spark(table, spark):
    rows = spark.read.format("delta").load(str(table))
    # The values whose bounds have to be rounded, cut short or left out.
    hardest = {
        "i64": [1],
        "f32": [0],
        "f64": [3, 4],
        "d38": [0],
        "text": [2, 3, 4],
        "at": [0, 2, 5],
        "wall": [0, 5],
    }
    picks = [(name, id) for name, positions in hardest.items() for id in positions]

    def search(name, id):
        column = PRIMITIVES[name]
        value = F.lit(text_of(column.values[id])).cast(column.type)
        return rows.where(F.col(name) == value).select(F.lit(name), "id")

    found = reduce(DataFrame.union, (search(*pick) for pick in picks)).collect()
    # The first row is in two files, and every other in three.
    expected = [(name, id) for name, id in picks for _ in range(3 if id else 2)]
    assert sorted(map(tuple, found)) == sorted(expected)
