"""The manual's commands run, and show the rows that it says."""

import os
import re
import subprocess

import pytest
from spark_session import ROOT


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


SECTIONS = page("docs/recipes.md").split("\n## ")[1:]
RECIPES = dict(section.split("\n", 1) for section in SECTIONS)


def blocks(text, language="sh"):
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def words_by_line(text):
    return sorted(line.split() for line in text.splitlines())


@pytest.fixture
def last_shown(deltaload, tmp_path):
    """Runs a script in an empty folder, and returns the lines after its last summary."""
    (tmp_path / "deltaload").symlink_to(deltaload.binary)

    def run(*scripts):
        done = subprocess.run(
            ["sh", "-e", "-c", "".join(scripts)],
            cwd=tmp_path,
            env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        assert done.returncode == 0, done.stderr
        shown = done.stdout.split("table at version")[-1].split("\n", 1)[1]
        return words_by_line(shown)

    return run


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(title, last_shown):
    (rows,) = blocks(RECIPES[title], "text")
    assert last_shown(*blocks(RECIPES[title])) == words_by_line(rows)


def test_the_readme(last_shown):
    _, first_load = blocks(page("README.md"))
    assert ["1", "rope", "12.5"] in last_shown(first_load)


def test_the_run_book(last_shown):
    shown = last_shown(*blocks(page("docs/restore.md")))
    assert shown == words_by_line("item price\nrope 12\noar 30\nnet 99")


def test_upkeep(last_shown):
    load = """mkdir landing; printf 'customer,placed,day\\na,1,2027-01-31\\n' > landing/a.csv
    deltaload copy landing tables/orders --partition-by day\n"""
    shown = last_shown(
        load, *blocks(page("docs/upkeep.md")), "deltaload show tables/orders"
    )
    assert ["a", "1", "2027-01-31"] in shown


def test_links_lead_somewhere():
    for file in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        text = file.read_text(encoding="utf-8")
        for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
            path = file.parent / target if target else file
            assert path.exists(), f"{file.name} links to {target}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", page(path), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", t.lower()) for t in titles]
                assert anchor in [slug.replace(" ", "-") for slug in slugs], file.name
