"""The explorer and the figures, in headless Chromium."""

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import ctm_plugin as ctm
from ctm_plugin.explorer.rendering import build_url
from tests import synthetic_data
from tests.synthetic_data import MARKUP_PAYLOAD

PAGE_URLS = [
    "/",
    "/topics/0",
    "/topics/1",
    "/topics/2",
    "/topics/3",
    "/documents",
    "/readers",
    "/try",
    "/docs",
    build_url("/document", id=MARKUP_PAYLOAD),
    build_url("/reader", id=MARKUP_PAYLOAD),
    build_url("/try", item=MARKUP_PAYLOAD, text="comet"),
]


class Server(NamedTuple):
    url: str
    model_directory: Path


@pytest.fixture(scope="module")
def server(browser, shared_model_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("served") / "model"
    ctm.load(shared_model_directory).save(directory)
    command = [sys.executable, "-m", "ctm_plugin", "explore", directory, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            matches = (re.search(r"http://127.0.0.1:\d+", line) for line in process.stderr)
            yield Server(next(filter(None, matches))[0], directory)
        finally:
            process.terminate()


@pytest.mark.parametrize("width", [320, 1280])
def test_pages_fit_viewport_and_load_only_own_resources(browser_page, server, width):
    browser_page.set_viewport_size({"width": width, "height": 800})
    for path in PAGE_URLS:
        assert browser_page.goto(server.url + path).status == 200
        if path.startswith("/topics/"):
            browser_page.wait_for_selector(".plot .scatterlayer path")
        assert browser_page.evaluate("document.documentElement.scrollWidth") <= width, path
        assert browser_page.evaluate("window.owned") is None
        assert browser_page.locator("img").count() == 0
    assert all(url.startswith(server.url) for url in browser_page.requested)


def move_focus_to(browser_page, selector):
    for _ in range(60):
        browser_page.keyboard.press("Tab")
        if browser_page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"The Tab key never focused {selector}.")


def submit_text(browser_page, text=""):
    browser_page.keyboard.type(text)
    with browser_page.expect_navigation():
        browser_page.keyboard.press("Enter")


def test_rename_by_keyboard(browser_page, server):
    topic = synthetic_data.find_topic(ctm.load(server.model_directory), "music")
    browser_page.goto(server.url)
    move_focus_to(browser_page, f"a[href='/topics/{topic}']")
    submit_text(browser_page)
    move_focus_to(browser_page, "input[name=name]")
    submit_text(browser_page, "Tunes")
    assert (
        browser_page.inner_text("h1")
        == ctm.load(server.model_directory).topics.labels[topic]
        == "Tunes"
    )


def test_playground_by_keyboard(browser_page, server):
    browser_page.goto(server.url + "/try")
    move_focus_to(browser_page, "#q")
    submit_text(browser_page, "LAW")
    move_focus_to(browser_page, "button[name=add]")
    submit_text(browser_page)
    first_result = browser_page.locator(".ranked li").first.inner_text()
    for expected in ("On law", "Supreme Court", "Because you picked On law d2"):
        assert expected in first_result
    with browser_page.expect_navigation():
        browser_page.click(".ranked a")
    assert "/document?" in browser_page.url
    browser_page.go_back()
    assert browser_page.locator(".ranked li").first.inner_text() == first_result


def test_api_page_sends_request(browser_page, server):
    browser_page.goto(server.url + "/docs")
    move_focus_to(browser_page, "input[name=user]")
    browser_page.keyboard.type("u2\n")
    output = browser_page.wait_for_selector("pre:has-text('GET /api/recommend?user=u2')")
    assert "On law" in output.inner_text()
