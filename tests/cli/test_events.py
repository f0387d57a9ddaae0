"""The commands that query a model of event modes."""

import pytest

import ctm_plugin as ctm


@pytest.fixture
def event_model(run_command, links):
    ctm.EventModes(3, iterations=20).fit(links).save("events")
    return ctm.load("events")


def test_modes_and_receivers_match_python(check_output, event_model):
    check_output("modes events -n 2", event_model.modes(2))
    check_output("receivers events --source d0 -n 3", event_model.suggest_receivers("d0", 3))


def test_activity_counts_every_event_once(check_output, event_model):
    table = check_output("activity events --bins 2", event_model.activity(2))
    assert table.groupby("time").events.sum().tolist() == [100, 50]
