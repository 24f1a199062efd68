"""CREATE OR REPLACE ... CLONE over a loaded table."""

import spark_session


def replace_with_clone(spark, landing, source):
    # Open-source Delta replaces only an empty table. A DELETE is not a rollback.
    spark_session.forget_tables(spark)
    spark.sql(f"DELETE FROM {landing.sql_name}")
    spark.sql(f"CREATE OR REPLACE TABLE {landing.sql_name} SHALLOW CLONE {source}")


def read_ids(spark, landing):
    spark_session.forget_tables(spark)
    rows = spark.sql(f"SELECT id FROM {landing.sql_name}").collect()
    return sorted(row.id for row in rows)


def test_clone_of_another_table_rolls_back_every_load(landing, spark, tmp_path):
    landing.load("a.csv", "b.csv")
    other = f"delta.`{tmp_path / 'other'}`"
    spark.sql(f"CREATE TABLE {other} USING delta AS SELECT -1L AS id, 'x' AS note")
    replace_with_clone(spark, landing, other)
    assert landing.rolled_back() == ["a.csv", "b.csv"]
    landing.replay()
    assert read_ids(spark, landing) == [-1, *landing.ids_of()]


def test_clone_of_a_backup_rolls_back_only_later_loads(landing, spark, tmp_path):
    landing.load("a.csv")
    backup = f"delta.`{tmp_path / 'backup'}`"
    spark.sql(f"CREATE TABLE {backup} SHALLOW CLONE {landing.sql_name}")
    landing.load("b.csv")
    replace_with_clone(spark, landing, backup)
    assert landing.rolled_back() == ["b.csv"]
    landing.replay()
    assert read_ids(spark, landing) == landing.ids_of()


def test_the_clone_does_not_roll_back_an_inherited_ledger(landing, spark):
    landing.load("a.csv", "b.csv")
    original_name = landing.sql_name
    landing.table = landing.table.with_name("clone")
    landing.sql_name = f"delta.`{landing.table}`"
    spark.sql(f"CREATE TABLE {landing.sql_name} (id BIGINT, note STRING) USING delta")
    replace_with_clone(spark, landing, original_name)
    landing.deltaload("repair", landing.table)
    assert landing.rolled_back() == []
    landing.drop("c.csv")
    assert landing.copy()["files_loaded"] == 1
    assert landing.replay()["files_loaded"] == 0
    assert read_ids(spark, landing) == landing.ids_of()
