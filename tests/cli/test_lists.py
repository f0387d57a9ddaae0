"""Filters, diversity, time and visits in `ctm recommend`, and `ctm export-vectors`."""

import numpy as np
import pytest

import ctm_plugin as ctm
from tests import synthetic_data


@pytest.fixture(scope="module")
def timed_ctr(corpus, lda):
    reads = synthetic_data.make_reads()
    times = reads.item.str[1:].astype(int) + np.random.default_rng(0).integers(9, size=len(reads))
    return ctm.CTR(topics=lda).fit(corpus, reads.assign(time=times))


def test_filters_and_diversity_match_python(check_output, ctr):
    options = "--where theme=law --where theme=music --where year>=2003 --where year<=2004"
    where = {"theme": ["law", "music"], "year": {"min": 2003, "max": 2004}}
    table = check_output(
        f"recommend model --user u2 -n 4 --diversity 0.9 {options}",
        ctr.recommend("u2", 4, where=where, diversity=0.9),
    )
    assert set(table.item.map(synthetic_data.get_theme)) == {"law", "music"}
    assert table.item.str[1:].astype(int).between(48, 79).all()
    check_output(f"recommend model --all {options}", ctr.recommend_all(where=where))
    check_output("recommend model --where year=2003", ctr.recommend_for(where={"year": 2003}))


def test_duplicates_are_kept_on_request(read_output):
    model = ctm.load("model")
    model.add_documents([model.corpus.texts[150]], ["copy"]).save("model")
    command_line = "recommend model --user u2 --candidates d150 --candidates copy"
    assert len(read_output(command_line)) == 1
    assert len(read_output(f"{command_line} --keep-duplicates")) == 2


def test_visit_and_time_reach_every_query(check_output, read_output, timed_ctr):
    timed_ctr.save("timed")
    arguments = {"items": ["d135"], "now": 400}
    expected = timed_ctr.recommend("u2", **arguments)
    assert not np.allclose(expected.score, timed_ctr.recommend("u2", items=["d135"]).score)
    command_line = "recommend timed --user u2 --item d135 --now 400"
    reasons = timed_ctr.reasons(expected, user="u2", **arguments).drop(columns="item")
    check_output(f"{command_line} --reasons", expected.join(reasons))
    all_parts = read_output(f"{command_line} --explain").parts
    sums = [sum(part["score"] for part in parts) for parts in all_parts]
    np.testing.assert_allclose(sums, expected.score, rtol=1e-3)
    options = "timed --user u2 --item d138 --items d135 --now 400"
    check_output(f"explain {options}", timed_ctr.explain("u2", "d138", **arguments))
    check_output(f"influences {options}", timed_ctr.influences("u2", "d138", **arguments))
    check_output("readers timed --item d138 --now 400", timed_ctr.likely_readers("d138", now=400))
    check_output("recommend timed --all --now 400", timed_ctr.recommend_all(now=400))


def test_exported_vectors_match_python(run_successfully, ctr):
    expected = ctr.compute_vectors()
    assert f"{expected.recall:.1%}" in run_successfully("export-vectors model vectors.npz").err
    with np.load("vectors.npz") as arrays:
        np.testing.assert_array_equal(arrays["item_vectors"], expected.item_vectors)


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("recommend model --where year>2003", "'year>2003'"),
        ("recommend model --where year>=1 --where year>=2", ">= twice"),
        ("recommend model --where year>=1 --where year=2", "both a value and a bound"),
        ("recommend model --user u1 --nlp blank:en", "--nlp requires --text"),
        ("recommend model --user u1 --text comet", "Omit --user or --text"),
        ("recommend model --all --item d1", "--all cannot"),
        ("export-vectors model vectors.npz --now 5", "now='5' needs"),
        ("add model --reads reads.csv --links links.csv", "--links requires --documents"),
        ("add model --reads reads.csv --text body", "--text requires --documents"),
        ("remove model --user u1 --user-column who", "--user-column requires --reads"),
        ("update model", "either --documents"),
        ("update model docs.csv --embeddings vectors.npy", "--embeddings requires --documents"),
        ("evaluate recommender docs.csv --reads reads.csv --model model", "requires --test"),
    ],
)
def test_unusable_options_are_rejected(run_command, command_line, message):
    result = run_command(command_line)
    assert result.status == 2
    assert message in result.err
