import os
import shutil

import pytest

import ctm_plugin as ctm
from ctm_plugin.utils.threads import ThreadPool
from tests import synthetic_data


@pytest.fixture(scope="session")
def corpus():
    return ctm.Corpus.from_frame(synthetic_data.make_documents())


@pytest.fixture(scope="session")
def lda(corpus):
    return ctm.LDA(4).fit(corpus)


@pytest.fixture(scope="session")
def ctr(corpus, lda):
    return ctm.CTR(topics=lda).fit(corpus, synthetic_data.make_reads())


@pytest.fixture
def threads():
    with ThreadPool(2) as pool:
        yield pool


@pytest.fixture(scope="module")
def browser():
    executable = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def browser_page(browser):
    """A browser page that records its requests, and fails the test on a console error."""
    page = browser.new_page()
    errors = []
    page.requested = []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield page
    page.close()
    assert errors == []
