"""--format, --output and --plot."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

import ctm_plugin as ctm
from ctm_plugin.cli import show
from ctm_plugin.cli.output import Format, Output


def test_aligned_text_pads_by_display_width(capsys):
    show(pd.DataFrame({"name": ["日本", "a"], "score": [1.5, None], "tags": [["x", "y"], []]}))
    assert capsys.readouterr().out.splitlines() == ["name   score  tags", "日本  1.5000  x; y", "a"]


def test_last_column_is_truncated_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    show(pd.DataFrame({"id": [7], "title": ["x" * 50]}))
    assert capsys.readouterr().out.splitlines() == ["id  title", " 7  " + "x" * 25 + "…", ""]


@pytest.mark.parametrize(
    ("output_format", "expected"),
    [
        (Format.TABLE, "n\n1\n2\n"),
        (Format.CSV, "n\n1\n2\n"),
        (Format.JSON, '[{"n": 1},\n{"n": 2}]\n'),
    ],
)
def test_batches_are_written_as_one_table(capsys, output_format, expected):
    Output(output_format).write_batches(pd.DataFrame({"n": values}) for values in ([1], [], [2]))
    assert capsys.readouterr().out == expected


def test_suffix_selects_the_format(run_successfully, ctr):
    expected = ctr.top_words(n=2).word.tolist()
    for name in ("words.csv", "words.json", "words.txt"):
        assert run_successfully(f"top-words model -n 2 --output {name}").out == ""
    assert pd.read_csv("words.csv").word.tolist() == expected
    assert pd.read_json("words.json").word.tolist() == expected
    assert Path("words.txt").read_text() == run_successfully("top-words model -n 2").out


def test_formulas_and_control_characters_are_escaped(run_command):
    ids = ["=1+1", "\x1b[31m[bold]x", "-7"]
    pd.DataFrame({"id": ids, "text": "comet"}).to_csv("unsafe.csv", index=False)
    text_lines = run_command("annotate model unsafe.csv").out.splitlines()
    assert [line.split()[0] for line in text_lines] == ["id", "=1+1", "\\x1b[31m[bold]x", "-7"]
    csv_result = run_command("annotate model unsafe.csv --format csv")
    assert pd.read_csv(io.StringIO(csv_result.out)).id.tolist() == ["'=1+1", *ids[1:]]
    assert csv_result.err.startswith("Warning: 1 ")
    records = json.loads(run_command("annotate model unsafe.csv --format json").out)
    assert [record["id"] for record in records] == ids


@pytest.fixture
def figures(monkeypatch):
    """The figures that commands have converted to HTML."""
    recorded_figures = []
    to_html = ctm.plots.to_html

    def record_figure(figure):
        recorded_figures.append(figure)
        return to_html(figure)

    monkeypatch.setattr(ctm.plots, "to_html", record_figure)
    return recorded_figures


@pytest.mark.parametrize(
    ("command_line", "build_figure"),
    [
        ("topics model", lambda ctr: ctm.plots.topic_sizes(ctr.topics.summary())),
        ("top-words model -n 3", lambda ctr: ctm.plots.top_words(ctr.top_words(n=3))),
        ("trace model", lambda ctr: ctm.plots.trace(ctr.trace)),
        (
            "trends model --by year --topic 1",
            lambda ctr: ctm.plots.trends(ctm.trends(ctr, "year").query("topic == 1")),
        ),
        ("corrections model --item d0", lambda ctr: ctm.plots.corrections(ctr.corrections("d0"))),
        (
            "train lda docs.csv new --iterations 10",
            lambda _: ctm.plots.trace(ctm.load("new").trace),
        ),
        (
            "evaluate topics docs.csv --num-topics 2 --seeds 1",
            lambda ctr: ctm.plots.topic_choice(ctm.evaluate_topics(ctr.corpus, [2], 1)),
        ),
        (
            "evolution docs.csv --time year --bins 5 --num-topics 4",
            lambda ctr: ctm.plots.evolution(
                ctm.theme_evolution(ctr.corpus, "year", bins=5, num_topics=4)
            ),
        ),
    ],
)
def test_plot_writes_the_figure_of_the_result(
    run_successfully, figures, ctr, command_line, build_figure
):
    run_successfully(f"{command_line} --plot figure.html")
    (figure,) = figures
    assert figure.to_json() == build_figure(ctr).to_json()
    assert "Plotly.newPlot" in Path("figure.html").read_text("utf-8")
