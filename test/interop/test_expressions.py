"""Checks the evaluator's table of cases against Spark. The Go tests check the evaluator against that table.

A line of cases.tsv is an expression, its type and its result for each row of columns.jsonl.
To add a case, append its expression and run this file with RECORD=1.
"""

import json
import math
import os
from pathlib import Path
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from spark_session import ROOT

TESTDATA = ROOT / "deltalog" / "expr" / "testdata"
FAILS = "!"
EXPRESSIONS_PER_QUERY = 50


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")


def text_literal(value: object) -> str:
    if value is None:
        return "CAST(NULL AS STRING)"
    text = value if isinstance(value, str) else json.dumps(value)
    return f"CAST(X'{text.encode().hex()}' AS STRING)"


def edge_rows(spark: SparkSession) -> DataFrame:
    texts, columns = [], []
    for number, line in enumerate(read_lines(TESTDATA / "columns.jsonl")):
        column = json.loads(line)
        kind, text = column["type"], F.col(f"c{number}")
        texts.append([text_literal(value) for value in column["values"]])
        if kind == "binary":
            value = F.unbase64(text)
        elif kind.startswith("map"):
            value = F.map_from_entries(
                F.from_json(text, "array<struct<key:string,value:int>>")
            )
        else:
            value = F.from_json(text, kind) if "<" in kind else text.cast(kind)
        columns.append(value.alias(column["name"]))
    # Rows given as literals stay in the driver, so no query starts a job.
    rows = ", ".join(f"({', '.join(row)})" for row in zip(*texts, strict=True))
    names = ", ".join(f"c{c}" for c in range(len(texts)))
    return spark.sql(f"SELECT * FROM VALUES {rows} AS t({names})").select(columns)


def or_null_on_failure(spark: Any, text: str) -> Column:
    """Wraps the value in a struct that is null where Spark fails, so that one row cannot end the query."""
    sql = spark._jvm.org.apache.spark.sql
    parser = spark._jsparkSession.sessionState().sqlParser()
    guarded = sql.catalyst.expressions.TryEval(
        parser.parseExpression(f"named_struct('v', {text}\n)")
    )
    return Column(sql.classic.ExpressionUtils.column(guarded))


def portable(value: Column, kind: str) -> Column:
    """Turns what JSON cannot hold exactly into text, and times into microseconds."""
    if kind == "binary":
        return F.hex(value)
    if kind.startswith("timestamp"):
        return F.unix_micros(value.cast("timestamp"))
    if kind == "date" or kind.startswith("decimal"):
        return value.cast("string")
    return value


def cell(failed: bool, value: object) -> object:
    if failed:
        return FAILS
    if isinstance(value, float) and not math.isfinite(value):
        return {"nan": "NaN", "inf": "+Inf", "-inf": "-Inf"}[str(value)]
    return value


def evaluate(spark: SparkSession, rows: DataFrame, texts: list[str]) -> list[str]:
    guarded = rows.select(
        [or_null_on_failure(spark, text).alias(f"e{n}") for n, text in enumerate(texts)]
    )
    kinds = [t.removeprefix("struct<v:").removesuffix(">") for _, t in guarded.dtypes]
    columns = []
    for n, kind in enumerate(kinds):
        columns += [F.isnull(f"e{n}"), portable(F.col(f"e{n}.v"), kind)]
    results = guarded.select(columns).collect()
    lines = []
    for n, (text, kind) in enumerate(zip(texts, kinds, strict=True)):
        cells = [cell(row[2 * n], row[2 * n + 1]) for row in results]
        lines.append(
            f"{text}\t{kind}\t{json.dumps(cells, ensure_ascii=False, separators=(',', ':'))}"
        )
    return lines


def test_spark_gives_the_recorded_results(spark):
    session = spark.newSession()
    # Otherwise the optimizer may move a part that fails out of its guard.
    session.conf.set("spark.sql.alwaysInlineCommonExpr", "true")
    session.conf.set("spark.sql.subexpressionElimination.enabled", "false")
    rows = edge_rows(session)
    recorded = read_lines(TESTDATA / "cases.tsv")
    texts = [line.split("\t")[0] for line in recorded]
    actual = []
    for first in range(0, len(texts), EXPRESSIONS_PER_QUERY):
        actual += evaluate(session, rows, texts[first : first + EXPRESSIONS_PER_QUERY])
    if os.environ.get("RECORD"):
        (TESTDATA / "cases.tsv").write_text("\n".join(actual) + "\n", encoding="utf-8")
    else:
        assert actual == recorded


def test_spark_stores_a_constraint_as_the_cases_spell_it(spark, tmp_path):
    table = f"delta.`{tmp_path}`"
    spark.sql(
        f"CREATE TABLE {table} USING delta AS SELECT 1.5 AS amount, 'a' AS status"
    )
    spark.sql(
        f"ALTER TABLE {table} ADD CONSTRAINT c CHECK (amount>0 AND status IN ('a','b'))"
    )

    assert spark.sql(f"SELECT status FROM {table}").first().status == "a"
    stored = dict(spark.sql(f"SHOW TBLPROPERTIES {table}").collect())[
        "delta.constraints.c"
    ]
    assert stored in [
        line.split("\t")[0] for line in read_lines(TESTDATA / "cases.tsv")
    ]
