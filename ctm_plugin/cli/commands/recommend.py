"""Commands that query a recommender."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import ctm_plugin as ctm
from ctm_plugin.cli.loading import load_model, load_pipeline, load_recommender, make_kind_error
from ctm_plugin.cli.option_groups import ClusterOptions
from ctm_plugin.cli.options import (
    ItemId,
    ModelDirectory,
    Now,
    PipelineName,
    ResultCount,
    Topic,
    UserId,
    VisitItems,
)
from ctm_plugin.cli.output import Format, Output, Plot
from ctm_plugin.cli.parsing import parse_conditions, reject_options
from ctm_plugin.cli.registration import Heading, create_app, register_command
from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import log_status

if TYPE_CHECKING:
    import pandas as pd
    from spacy.language import Language

    from ctm_plugin.recommend import Recommender

app = create_app(heading=Heading.RECOMMENDATIONS)

_REASON_COUNT = 2
_SCORE_PART_COUNT = 3


@dataclass
class ListOptions:
    """The arguments that every method for recommendation lists takes."""

    n: ResultCount = 10
    candidates: Annotated[
        list[str] | None, Option("--candidates", help="Rank only this id; repeatable.")
    ] = None
    exclude: Annotated[
        list[str] | None, Option("--exclude", help="Exclude this id; repeatable.")
    ] = None
    where: Annotated[
        list[str] | None,
        Option("--where", help="A filter: venue=ACL, 'year>=2020' or 'year<=2022'; repeatable."),
    ] = None
    diversity: Annotated[
        float, Option("--diversity", help="From 0 to 1, the weight of variety in topics.")
    ] = 0
    keep_duplicates: Annotated[
        bool, Option("--keep-duplicates", help="Keep near-duplicate documents.")
    ] = False
    now: Now = None

    def parse_arguments(self) -> dict[str, Any]:
        """Return the fields as keyword arguments."""
        return asdict(self) | {"where": parse_conditions(self.where)}


@dataclass(frozen=True)
class _Query:
    """A known `user` and their visit's `items`, or an anonymous user with `items` and a `text`."""

    recommender: "Recommender"
    user: str | None
    items: list[str]
    text: str | None
    nlp: "Language | None"
    now: str | None

    def recommend_items(self, arguments: dict[str, Any]) -> "pd.DataFrame":
        if self.user is not None:
            return self.recommender.recommend(self.user, items=self.items, **arguments)
        return self.recommender.recommend_for(self.items, self.text, nlp=self.nlp, **arguments)

    def explain_item(self, item: str, n: int) -> "pd.DataFrame":
        if self.user is not None:
            return self.recommender.explain(self.user, item, n, items=self.items, now=self.now)
        return self.recommender.explain_for(
            item, self.items, self.text, n, nlp=self.nlp, now=self.now
        )

    def get_reasons(self, table: "pd.DataFrame", n: int) -> "pd.DataFrame":
        return self.recommender.reasons(
            table, user=self.user, items=self.items, text=self.text, n=n, nlp=self.nlp, now=self.now
        )


@register_command(app, "recommend")
def recommend_documents(
    model: ModelDirectory,
    output: Output,
    cluster: ClusterOptions,
    list_options: ListOptions,
    user: Annotated[str | None, Option("--user", help="A known user's id.")] = None,
    items: Annotated[
        list[str] | None,
        Option("--item", help="A liked document, or one of --user's current visit; repeatable."),
    ] = None,
    text: Annotated[
        str | None, Option("--text", help="A description of an anonymous user's interests.")
    ] = None,
    all_users: Annotated[bool, Option("--all", help="Recommend to every known user.")] = False,
    reasons: Annotated[
        bool, Option("--reasons", help="Add the topics and reads that contribute most.")
    ] = False,
    explain: Annotated[bool, Option("--explain", help="Decompose each score into parts.")] = False,
    pipeline_name: PipelineName = None,
) -> None:
    """Recommend documents to one user or to all.

    Without a user, items or a text, the most popular documents are listed, and marked as such.
    """
    if all_users and (user is not None or items or text is not None):
        raise InputError("--all cannot be used with --user, --item or --text. Omit one of them.")
    if user is not None and text is not None:
        raise InputError("--text describes an anonymous user. Omit --user or --text.")
    if text is None:
        reject_options({"--nlp": pipeline_name}, "--text")
    if cluster.client and not all_users:
        raise InputError("--scheduler requires --all.")
    if sum([reasons, explain, all_users]) > 1:
        raise InputError("Pass only one of --reasons, --explain and --all.")
    arguments = list_options.parse_arguments()
    recommender = load_recommender(model)
    if all_users:
        output.write_batches(recommender.recommend_batches(**arguments, client=cluster.client))
        return
    nlp = load_pipeline(pipeline_name)
    query = _Query(recommender, user, items or [], text, nlp, list_options.now)
    table = query.recommend_items(arguments)
    if output.format == Format.TABLE and not table.popular.any():
        table = table.drop(columns="popular")
    if reasons:
        table = _add_reasons(table, query, output.format)
    if explain:
        table = _add_score_parts(table, query, output.format)
    output.write_table(table)


def _add_reasons(table: "pd.DataFrame", query: _Query, output_format: Format) -> "pd.DataFrame":
    """Add the columns of `reasons`. Aligned text gets only the labels and titles."""
    reasons = query.get_reasons(table, _REASON_COUNT).drop(columns="item")
    if output_format == Format.TABLE:
        reasons = reasons.filter(["labels", "titles"])
    return table.join(reasons)


def _add_score_parts(table: "pd.DataFrame", query: _Query, output_format: Format) -> "pd.DataFrame":
    """Add each score's parts: nested in JSON, and as one row per part in other formats."""
    import pandas as pd

    explanations = [query.explain_item(item, _SCORE_PART_COUNT) for item in table.item]
    if output_format == Format.JSON:
        return table.assign(
            parts=[explanation.to_dict("records") for explanation in explanations],
            reads=query.get_reasons(table, _SCORE_PART_COUNT).reads,
        )
    if not explanations:
        return table
    parts = pd.concat(explanations, keys=table.index).droplevel(1).rename(columns={"score": "part"})
    # The title goes last, where a terminal truncates it.
    titles = table.filter(["title"])
    return table.drop(columns=titles.columns).join(parts).join(titles)


@register_command(app, "explain")
def explain_score(
    model: ModelDirectory,
    user: UserId,
    item: ItemId,
    output: Output,
    n: Annotated[int, Option("-n", help="The number of topics to list.")] = 5,
    items: VisitItems = None,
    now: Now = None,
) -> None:
    """Decompose a score into parts, with their reads."""
    output.write_table(load_recommender(model).explain(user, item, n, items=items, now=now))


@register_command(app, "influences")
def list_influences(
    model: ModelDirectory,
    user: UserId,
    item: ItemId,
    output: Output,
    n: ResultCount = 5,
    items: VisitItems = None,
    now: Now = None,
) -> None:
    """List the reads that contribute most to a score."""
    output.write_table(load_recommender(model).influences(user, item, n, items=items, now=now))


@register_command(app, "library")
def list_user_reads(model: ModelDirectory, user: UserId, output: Output) -> None:
    """List the documents that a user has read."""
    output.write_table(load_recommender(model).library(user))


@register_command(app, "predict")
def predict_ratings(
    model: ModelDirectory,
    user: UserId,
    item: Annotated[list[str], Option("--item", help="A document's id; repeatable.")],
    output: Output,
) -> None:
    """Predict a user's ratings."""
    import pandas as pd

    ctr = load_model(model, ctm.CTR)
    # Arguments are strings; the round trip through the indexes restores the ids' own types.
    user_ids = ctr.users.get_ids(ctr.users.get_rows([user] * len(item)))
    item_ids = ctr.corpus.index.get_ids(ctr.corpus.index.get_rows(item))
    ratings = ctr.predict(user_ids, item_ids)
    output.write_table(pd.DataFrame({"user": user_ids, "item": item_ids, "rating": ratings}))


@register_command(app, "profile")
def show_profile(
    model: ModelDirectory,
    user: Annotated[str, Option("--user", "--author", help="The user's or the author's id.")],
    output: Output,
    n: ResultCount = 10,
) -> None:
    """List a user's or an author's main topics."""
    from ctm_plugin.recommend import Recommender

    estimator = ctm.load(model)
    if not isinstance(estimator, Recommender | ctm.AuthorTopic):
        raise make_kind_error(model, estimator.kind, Recommender, ctm.AuthorTopic)
    output.write_table(estimator.profile(user, n))


@register_command(app, "readers")
def rank_users(
    model: ModelDirectory, item: ItemId, output: Output, n: ResultCount = 10, now: Now = None
) -> None:
    """List the users most likely to read a document."""
    output.write_table(load_recommender(model).likely_readers(item, n, now=now))


@register_command(app, "corrections")
def show_corrections(
    model: ModelDirectory, item: ItemId, output: Output, plot: Plot, n: ResultCount = 10
) -> None:
    """Compare a document's topics from text and from reads."""
    table = load_recommender(model).corrections(item, n)
    if plot.is_requested:
        plot.write_figure(ctm.plots.corrections(table))
    output.write_table(table)


@register_command(app, "readership")
def show_readership(
    model: ModelDirectory,
    output: Output,
    topic: Topic = None,
    n: ResultCount = 5,
    about: Annotated[
        float, Option("--about", help="The minimum proportion of a document in a topic.")
    ] = 0.1,
    not_about: Annotated[
        float, Option("--not-about", help="The maximum proportion of a document outside it.")
    ] = 0.02,
) -> None:
    """List documents read within and across topics."""
    recommender = load_recommender(model)
    output.write_table(recommender.readership(topic, n, about=about, not_about=not_about))


@register_command(app, "export-vectors")
def export_vectors(
    model: ModelDirectory,
    path: Annotated[Path, Argument(metavar="FILE", help="The .npz or .parquet file to write.")],
    now: Now = None,
) -> None:
    """Write user and item vectors for an inner-product index."""
    recall = load_recommender(model).export_vectors(path, now=now)
    log_status(f"The vectors' dot product recovers {recall:.1%} of the model's top 10.")
