"""The commands that query an author-topic model, in which each theme is an author."""

import pytest

import ctm_plugin as ctm
from tests import synthetic_data


@pytest.fixture
def author_model(run_command, corpus):
    ctm.AuthorTopic(4, iterations=20).fit(corpus, "theme").save("authors")
    return ctm.load("authors")


def test_each_author_is_the_expert_on_their_theme(check_output, author_model):
    experts = check_output("experts authors -n 1", author_model.experts(n=1))
    assert experts.set_index("author").label.to_dict() == synthetic_data.PHRASES
    profile = check_output("profile authors --author law -n 1", author_model.profile("law", 1))
    assert profile.label.tolist() == ["Supreme Court"]


def test_text_is_attributed_to_its_themes_author(check_output, author_model):
    table = check_output("attribute authors --text comet -n 1", author_model.attribute("comet", 1))
    assert table.author.tolist() == ["space"]


def test_reviewers_exclude_the_authors(check_output, author_model):
    by_id = check_output("reviewers authors --id d0", author_model.reviewers(id="d0"))
    assert sorted(by_id.author) == ["cooking", "law", "music"]
    by_text = check_output(
        "reviewers authors --text jury --authors music", author_model.reviewers("jury", ["music"])
    )
    assert by_text.author[0] == "law"
    assert "music" not in set(by_text.author)


def test_outliers_and_similar_authors_match_python(check_output, author_model):
    check_output("unusual authors", author_model.unusual())
    check_output("unusual authors --author law -n 2", author_model.unusual("law", 2))
    check_output(
        "similar-authors authors --author law -n 2", author_model.similar_authors("law", 2)
    )
