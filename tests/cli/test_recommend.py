"""The commands that query a recommender."""

import io

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from tests import synthetic_data


def get_themes(ids):
    return {synthetic_data.get_theme(id) for id in ids}


def test_known_user_gets_documents_of_their_theme(check_output, ctr):
    best_item = ctr.recommend("u2").item[0]
    table = check_output(
        f"recommend model --user u2 -n 3 --exclude {best_item}",
        ctr.recommend("u2", 3, exclude=[best_item]),
    )
    assert get_themes(table.item) == {"law"}


def test_anonymous_user_is_described_by_text(check_output, ctr):
    table = check_output(
        "recommend model --text comet --candidates d1 --candidates d4",
        ctr.recommend_for(text="comet", candidates=["d1", "d4"]),
    )
    assert table.item.tolist() == ["d4", "d1"]


def test_empty_query_gets_the_most_read_documents(read_output):
    read_counts = synthetic_data.make_reads().item.value_counts()
    table = read_output("recommend model -n 3")
    assert table.popular.all()
    assert read_counts[table.item].tolist() == read_counts.head(3).tolist()


def test_all_users_match_python(check_output, ctr):
    assert len(check_output("recommend model --all -n 3", ctr.recommend_all(3))) == 240


def test_reasons_match_python(check_output, run_successfully, ctr):
    recommendations = ctr.recommend("u2", 2)
    reasons = ctr.reasons(recommendations, user="u2").drop(columns="item")
    check_output("recommend model --user u2 -n 2 --reasons", recommendations.join(reasons))
    header, *lines = run_successfully("recommend model --user u2 -n 2 --reasons").out.splitlines()
    assert header.split() == ["rank", "item", "score", "title", "labels", "titles"]
    label_offset = header.index("labels")
    assert [line[label_offset:].split("  ")[0] for line in lines] == ["Supreme Court"] * 2


def test_reasons_name_an_anonymous_users_item(read_output):
    table = read_output("recommend model --item d3 -n 2 --reasons")
    assert table.labels.tolist() == [["string quartet"]] * 2
    assert table.reads.tolist() == [["d3"]] * 2


@pytest.mark.parametrize("query", ["--user u3", "--item d3"])
def test_score_parts_sum_to_the_score(read_output, run_successfully, query):
    command_line = f"recommend model {query} -n 2 --explain"
    table = read_output(command_line)
    assert [parts[0]["label"] for parts in table.parts] == ["string quartet"] * 2
    assert get_themes(table.reads[0]) == {"music"}
    nested_sums = [sum(part["score"] for part in parts) for parts in table.parts]
    np.testing.assert_allclose(nested_sums, table.score, atol=1e-5)
    rows = pd.read_csv(io.StringIO(run_successfully(f"{command_line} --format csv").out))
    np.testing.assert_allclose(rows.groupby("rank").part.sum(), table.score, atol=1e-5)
    assert rows.columns[-1] == "title"


def test_explanation_starts_with_the_users_theme(check_output, ctr):
    table = check_output("explain model --user u1 --item d141 -n 2", ctr.explain("u1", "d141", 2))
    assert table.label[0] == "olive oil"


def test_influences_are_the_users_reads(check_output, ctr):
    table = check_output("influences model --user u1 --id d141", ctr.influences("u1", "d141"))
    assert set(table.item) < set(ctr.library("u1").item)


def test_library_lists_the_users_reads(read_output):
    expected = synthetic_data.make_reads().query("user == 'u1'").item
    assert sorted(read_output("library model --user u1").item) == sorted(expected)


def test_profile_starts_with_the_users_theme(check_output, ctr):
    table = check_output("profile model --user u3 -n 2", ctr.profile("u3", 2))
    assert table.label[0] == "string quartet"


def test_likely_users_share_the_documents_theme(check_output, ctr):
    table = check_output("readers model --item d1 -n 3", ctr.likely_readers("d1", 3))
    assert get_themes(table.user) == {"cooking"}


def test_corrections_and_readership_match_python(check_output, ctr):
    check_output("corrections model --item d1 -n 2", ctr.corrections("d1", 2))
    check_output(
        "readership model --topic 1 -n 2 --about 0.5 --not-about 0.1",
        ctr.readership(1, 2, about=0.5, not_about=0.1),
    )


def test_predicted_ratings_match_python(run_successfully, check_output, corpus):
    reads = synthetic_data.make_reads()
    reads.assign(rating=["4,5", "1"] * 480).to_csv("ratings.csv", sep=";", index=False)
    result = run_successfully("train ctr docs.csv rated --reads ratings.csv --topics model")
    assert "480 of 960" in result.err
    with pytest.warns(ctm.DataWarning, match="480 of 960"):
        model = ctm.CTR(topics="model").fit(corpus, reads.assign(rating=[4.5, 1] * 480))
    expected = pd.DataFrame({"user": "u1", "item": ["d1", "d2"]})
    expected["rating"] = model.predict(expected.user, expected.item)
    check_output("predict rated --user u1 --item d1 --item d2", expected)
