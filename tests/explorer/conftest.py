import shutil

import pytest
from starlette.testclient import TestClient

import ctm_plugin as ctm
from ctm_plugin.explorer import create_app
from tests import synthetic_data
from tests.synthetic_data import MARKUP_PAYLOAD


@pytest.fixture(scope="session")
def shared_model_directory(tmp_path_factory):
    """A recommender with markup in an id, a title, a text, a column, a user and a topic name."""
    documents = synthetic_data.make_documents()
    documents["title"] = "On " + documents.theme + " " + documents.id
    documents[MARKUP_PAYLOAD] = MARKUP_PAYLOAD
    documents.loc[0, ["id", "title"]] = MARKUP_PAYLOAD
    documents.loc[0, "text"] += MARKUP_PAYLOAD
    reads = synthetic_data.make_reads().replace(
        {"user": {"u0": MARKUP_PAYLOAD}, "item": {"d0": MARKUP_PAYLOAD}}
    )
    model = ctm.CTR(4).fit(ctm.Corpus.from_frame(documents), reads)
    model.rename(synthetic_data.find_topic(model, "space"), MARKUP_PAYLOAD)
    directory = tmp_path_factory.mktemp("explorer") / "model"
    model.save(directory)
    return directory


@pytest.fixture
def model_directory(shared_model_directory, tmp_path):
    """A copy that the test may modify."""
    return shutil.copytree(shared_model_directory, tmp_path / "model")


@pytest.fixture
def create_client(model_directory):
    """A factory of clients that call the app in process, without a socket."""

    def create_test_client(directory=model_directory, **settings):
        return TestClient(create_app(directory, **settings), "http://localhost:8000")

    return create_test_client


@pytest.fixture
def client(create_client):
    return create_client()
