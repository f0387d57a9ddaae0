"""Each recipe, run as a script on the synthetic corpus."""

import runpy
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import ctm_plugin as ctm
from tests import synthetic_data

RECIPE_DIRECTORY = Path(__file__).parents[1] / "recipes"


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    documents = synthetic_data.make_documents()
    documents["authors"] = documents.theme + (documents.index % 3).astype(str)
    documents["side"] = ["left", "right", "neither"] * 53 + ["left"]
    documents.to_csv("docs.csv", index=False)
    synthetic_data.make_reads().to_csv("reads.csv", index=False)
    Path("draft.txt").write_text(synthetic_data.THEMES["law"])


@pytest.fixture
def run_recipe(monkeypatch, capsys):
    """A function that runs a command line, checks its exit status, and returns its output."""

    def run_command(command_line, expected_status=0):
        name, *arguments = command_line.split()
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        with pytest.raises(SystemExit) as exit_info:
            runpy.run_path(str(RECIPE_DIRECTORY / f"{name}.py"), run_name="__main__")
        output = capsys.readouterr()
        assert exit_info.value.code == expected_status, output.err
        return output

    return run_command


def parse_rows(output):
    """Return the words of each nonempty line of standard output."""
    return [line.split() for line in output.out.splitlines() if line]


def test_recommend_articles_matches_the_theme_of_the_user(run_recipe):
    output = run_recipe("recommend_articles docs.csv reads.csv u2 --n 3 --model model")
    _, *rows = parse_rows(output)
    assert [synthetic_data.get_theme(row[0]) for row in rows] == ["law"] * 3
    assert ctm.load("model").kind == "ctr"


def test_recommend_articles_rejects_an_unknown_user(run_recipe):
    output = run_recipe("recommend_articles docs.csv reads.csv nobody", expected_status=2)
    assert "Unknown user" in output.err


def test_spacy_pipeline_packages_the_topics(run_recipe, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    run_recipe("spacy_pipeline docs.csv out --num-topics 4")
    with tarfile.open(next(Path("out").rglob("*.tar.gz"))) as archive:
        assert any(name.endswith("ctm_topics/manifest.json") for name in archive.getnames())


def test_from_gensim_labels_topics_and_recommends(run_recipe, lda):
    lda.to_gensim().save("lda.gensim")
    output = run_recipe("from_gensim lda.gensim docs.csv --reads reads.csv --model model")
    assert ["Supreme", "Court"] in [row[2:4] for row in parse_rows(output)]
    top_item = ctm.load("model").recommend("u1").item[0]
    assert synthetic_data.get_theme(top_item) == "cooking"


def test_compare_groups_shows_only_the_selected_groups(run_recipe):
    output = run_recipe("compare_groups docs.csv side year --only left --only right --num-topics 4")
    assert parse_rows(output)[0] == ["topic", "label", "common", "left", "right"]
    html = Path("trends.html").read_text("utf-8")
    assert '"name":"left"' in html
    assert '"name":"neither"' not in html


def test_summarise_reviews_learns_sentiment_from_ratings(run_recipe):
    reviews = synthetic_data.make_documents()
    reviews["rating"] = [5] * 80 + [1] * 80
    predicates = reviews.rating.map({5: " is superb.", 1: " is awful."})
    reviews["text"] += " The " + reviews.theme.map(synthetic_data.PHRASES) + predicates
    reviews.to_csv("reviews.csv", index=False)
    rows = parse_rows(run_recipe("summarise_reviews reviews.csv --num-topics 4"))
    assert ["negative", "The", "olive", "oil", "is", "awful."] in [row[-6:] for row in rows]


def test_summarise_reviews_uses_a_lexicon(run_recipe):
    Path("good.txt").write_text("comet")
    Path("bad.txt").write_text("garlic")
    output = run_recipe(
        "summarise_reviews docs.csv --positive good.txt --negative bad.txt --num-topics 4"
    )
    opinion_rows = parse_rows(output)[6:]
    assert any("negative" in row and "garlic" in " ".join(row) for row in opinion_rows)


def test_suggest_citations_matches_the_theme_of_the_draft(run_recipe):
    links = [(f"d{index}", f"d{index + 4}") for index in range(150)]
    pd.DataFrame(links, columns=["source", "target"]).to_csv("links.csv", index=False)
    _, *rows = parse_rows(run_recipe("suggest_citations docs.csv links.csv draft.txt --n 3"))
    assert [synthetic_data.get_theme(row[1]) for row in rows] == ["law"] * 3


def test_find_reviewers_excludes_the_author(run_recipe):
    output = run_recipe("find_reviewers docs.csv draft.txt --author law0 --num-topics 4 --n 2")
    _, *rows = parse_rows(output)
    assert {row[1] for row in rows} == {"law1", "law2"}


def test_citeulike_rejects_a_wrong_article_count(run_recipe):
    Path("vocabulary.dat").write_text("comet\ngarlic")
    Path("mult.dat").write_text("1 0:2\n1 1:3")
    Path("users.dat").write_text("1 0\n3 0 1")
    output = run_recipe("citeulike .", expected_status=2)
    assert "line 2: the first field must be the number of articles, 2; got '3'" in output.err
