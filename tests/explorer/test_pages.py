import copy
import html
import re
from collections import Counter, deque

import pytest

import ctm_plugin as ctm
from tests.synthetic_data import MARKUP_PAYLOAD, fit_model
from tests.test_contract import MODELS

MAX_PAGES = 60
MAX_URLS_PER_PATH = 3
# A text that identifies an optional section, and the models whose pages have that section.
SECTION_MODELS = {
    "Leading authors": ctm.AuthorTopic,
    "own words": ctm.CPLSA,
    "Suggested links": ctm.RTM | ctm.LinkOffsets,
    "by its readers": ctm.CTR | ctm.CTPF,
    "read elsewhere": ctm.CTR | ctm.CTPF,
}


def fetch_linked_pages(client):
    """Crawl breadth-first from the home page, and return the HTML by URL."""
    pages = {}
    queue = deque(["/"])
    url_counts = Counter(["/"])
    while queue and len(pages) < MAX_PAGES:
        url = queue.popleft()
        response = client.get(url)
        assert response.status_code == 200, url
        pages[url] = response.text
        for link in map(html.unescape, re.findall(r'<a [^>]*href="(/[^"]*)"', response.text)):
            path = link.partition("?")[0]
            if link not in pages and link not in queue and url_counts[path] < MAX_URLS_PER_PATH:
                url_counts[path] += 1
                queue.append(link)
    return pages


@pytest.mark.parametrize("name", MODELS)
def test_sections_match_model_class(name, corpus, create_client, tmp_path):
    model_class, settings = MODELS[name]
    model = fit_model(model_class(4, iterations=30, **settings), corpus)
    model.save(tmp_path / name)
    client = create_client(tmp_path / name)
    all_html = "".join(fetch_linked_pages(client).values())
    for text, classes in SECTION_MODELS.items():
        assert (text in all_html) == isinstance(model, classes), text
    assert "by year" in all_html
    assert "Because you picked" in client.post("/try", data={"add": "d2", "text": "jury"}).text


def test_exported_topics_have_no_document_pages(lda, create_client, tmp_path):
    lda.topics.save(tmp_path / "topics")
    client = create_client(tmp_path / "topics")
    assert "/documents" not in fetch_linked_pages(client)
    assert "Supreme Court" in client.post("/try", data={"text": "jury"}).text
    assert "has no documents" in client.get("/api/similar?id=1").json()["detail"]


def test_model_of_counts_is_browsable(corpus, create_client, tmp_path):
    ctm.LDA(4).fit(ctm.Corpus.from_counts(corpus.counts, corpus.words)).save(tmp_path / "counts")
    pages = fetch_linked_pages(create_client(tmp_path / "counts"))
    assert "Similar documents" in "".join(pages.values())


def test_model_without_users_rejects_user_routes(lda, create_client, tmp_path):
    copy.deepcopy(lda).save(tmp_path / "lda")
    client = create_client(tmp_path / "lda")
    for url in ("/readers", "/reader?id=u1", "/api/recommend?user=u1", "/api/explain?item=d1"):
        response = client.get(url)
        assert response.status_code == 400
        assert "has no users" in response.text


def test_user_text_is_escaped(client):
    pages = [
        *fetch_linked_pages(client).values(),
        client.get("/documents", params={"q": MARKUP_PAYLOAD}).text,
        client.get("/reader", params={"id": MARKUP_PAYLOAD + "?"}).text,
        client.post(
            "/try",
            data={"text": "</textarea>" + MARKUP_PAYLOAD, "add": MARKUP_PAYLOAD},
        ).text,
    ]
    assert sum("&lt;img" in page for page in pages) > 10
    assert not any("<img" in page or 'x.invalid">' in page for page in pages)


def test_pagination_lists_every_document_once(client):
    document_ids = []
    url = "/documents?q=on"
    while True:
        page = client.get(url).text
        document_ids += re.findall(r"/document\?id=(d\d+)", page)
        if not (link := re.search(r'rel="next" href="([^#]*)', page)):
            break
        url = "/documents" + html.unescape(link[1])
    assert document_ids == [f"d{row}" for row in range(1, 160)]
    assert "path=x&amp;page=2" in client.get("/documents?path=x").text
    assert client.get("/documents?page=-1").status_code == 400
    assert client.get("/reader?id=u1&recommended=999").status_code == 200
    assert client.get("/topics/4").status_code == 404


def test_rename_saves_only_the_label(client, model_directory):
    expected = ctm.load(model_directory).recommend("u1")
    assert "Kitchen" in client.post("/topics/1", data={"name": "Kitchen"}).text
    assert client.get("/api/topics").json()[1]["label"] == "Kitchen"
    assert ctm.load(model_directory).topics.labels[1] == "Kitchen"
    assert ctm.load(model_directory).recommend("u1").equals(expected)


def test_rename_does_not_overwrite_concurrent_save(client, model_directory):
    ctm.load(model_directory).add_reads([("late", "d1")]).save(model_directory)
    assert "has changed" in client.post("/topics/1", data={"name": "Kitchen"}).text
    assert "Kitchen" not in client.get("/").text
    assert "late" in ctm.load(model_directory).users


def test_out_of_vocabulary_text_stays_in_form(client):
    page = client.post("/try", data={"text": "zzz qqq"}).text
    assert "no word that the model knows" in page
    assert "zzz qqq" in page


def test_duplicate_topic_name_is_rejected(client):
    client.post("/topics/0", data={"name": "Same"})
    page = client.post("/topics/1", data={"name": "Same"}).text
    assert "Topic 0 already has the label &#39;Same&#39;" in page


def test_unread_document_has_no_corrections(client):
    assert "by its readers" in client.get("/document?id=d5").text
    assert "by its readers" not in client.get("/document?id=d150").text


def test_playground_names_the_text_as_a_reason(create_client):
    html = create_client().post("/try", data={"add": "d2", "text": "a piano concert"}).text
    assert "Because of your text" in html
    assert "Because you picked" in html
