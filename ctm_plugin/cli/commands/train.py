"""`ctm train`: one command for each kind of model."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import ctm_plugin as ctm
from ctm_plugin.cli.loading import read_columns, read_links
from ctm_plugin.cli.option_groups import (
    ClusterOptions,
    FitOptions,
    LogOptions,
    SideInformationOptions,
)
from ctm_plugin.cli.options import (
    DayFirst,
    Encoding,
    Iterations,
    LinksPath,
    Method,
    MinRating,
    RandomState,
    ReadsPath,
    Separator,
    ValueFilters,
    Workers,
)
from ctm_plugin.cli.parsing import parse_assignments, parse_column_bins
from ctm_plugin.cli.registration import create_app, register_command
from ctm_plugin.cli.training import SaveOptions, TrainingJob, check_parameters
from ctm_plugin.utils import log_status

app = create_app("Fit a model and save it in a directory.")

TopicsDirectory = Annotated[
    Path | None, Option("--topics", help="Use the topics of this saved model.")
]


@dataclass
class CTROptions:
    """The constructor arguments that only `CTR` has."""

    lambda_u: Annotated[
        float | None, Option("--lambda-u", help="The L2 penalty on the user factors.")
    ] = None
    lambda_v: Annotated[
        float | None,
        Option("--lambda-v", help="The L2 penalty on the item factors' offsets from the text."),
    ] = None
    lambda_w: Annotated[
        float | None, Option("--lambda-w", help="The L2 penalty on the word factors.")
    ] = None
    word_weight: Annotated[
        float | None, Option("--word-weight", help="The weight of item similarity by words.")
    ] = None
    reader_weight: Annotated[
        float | None, Option("--reader-weight", help="The weight of item similarity by users.")
    ] = None
    popularity_weight: Annotated[
        float | None, Option("--popularity-weight", help="The weight of item popularity.")
    ] = None
    new_weight: Annotated[
        float | None, Option("--new-weight", help="The score multiplier of cold-start items.")
    ] = None
    use_words: Annotated[
        bool | None,
        Option(
            "--use-words/--no-use-words",
            help="Use word features. Without them, the model is that of Wang and Blei (2011).",
        ),
    ] = None
    joint: Annotated[
        bool, Option("--joint", help="Fit the topics jointly with the interactions.")
    ] = False


@dataclass
class PLSAOptions:
    """The constructor arguments of `PLSA` and its subclasses."""

    background: Annotated[
        float, Option("--background", help="The fraction of tokens from the background model.")
    ] = 0.3
    seed_words: Annotated[
        list[str] | None,
        Option("--seed-words", help="NAME=word,word: one topic's seed words; repeatable."),
    ] = None
    seed_weight: Annotated[
        float, Option("--seed-weight", help="The weight of the seed words' prior.")
    ] = 0.1
    smoothing: Annotated[
        float, Option("--smoothing", help="Pseudo-counts; 0 is maximum likelihood.")
    ] = 0.01

    def parse_arguments(self) -> dict[str, Any]:
        """Return the fields as constructor arguments."""
        seed_words = parse_assignments("--seed-words", self.seed_words)
        return asdict(self) | {"seed_words": seed_words or None}


@dataclass
class CPLSAOptions:
    """The constructor arguments that only `CPLSA` has."""

    views: Annotated[
        list[str] | None,
        Option("--views", help="A column on which the topics' word distributions depend."),
    ] = None
    coverages: Annotated[
        list[str] | None,
        Option("--coverages", help="A column on which the topic proportions depend."),
    ] = None
    bins: Annotated[
        list[str] | None,
        Option("--bins", help="COLUMN=year, decade, month, day, a width, or cuts:A,B."),
    ] = None
    only: ValueFilters = None
    view_weight: Annotated[
        float, Option("--view-weight", help="The mixing weight of a document's views.")
    ] = 0.5
    coverage_weight: Annotated[
        float, Option("--coverage-weight", help="The mixing weight of a document's coverages.")
    ] = 0.1
    separator: Separator = None
    day_first: DayFirst = None

    def parse_arguments(self) -> dict[str, Any]:
        """Return the fields as constructor arguments. The last --bins of a column applies."""
        bins = {
            column: parse_column_bins(values[-1])
            for column, values in parse_assignments("--bins", self.bins).items()
        }
        return asdict(self) | {"bins": bins, "only": parse_assignments("--only", self.only)}


@register_command(app, "lda")
def train_lda(
    job: TrainingJob, fit_options: FitOptions, cluster: ClusterOptions, method: Method = "gibbs"
) -> None:
    """Latent Dirichlet allocation: topics from documents."""
    model = ctm.LDA(method=method, **asdict(fit_options))
    check_parameters(model)
    with job.train_model(model, cluster.client) as corpus:
        model.fit(corpus, client=cluster.client)


@register_command(app, "ctr")
def train_ctr(
    job: TrainingJob,
    reads: ReadsPath,
    log_options: LogOptions,
    fit_options: FitOptions,
    cluster: ClusterOptions,
    ctr_options: CTROptions,
    side_options: SideInformationOptions,
    method: Method = "gibbs",
    topics: TopicsDirectory = None,
    min_rating: MinRating = None,
    warm_start: Annotated[
        Path | None,
        Option("--warm-start", help="Adapt this saved model's topics, keeping numbers and names."),
    ] = None,
) -> None:
    """Collaborative topic regression: a recommender.

    Omitted penalties and weights are selected on a validation split.
    """
    model = ctm.CTR(
        topics=topics,
        min_rating=min_rating,
        method=method,
        **asdict(ctr_options),
        **asdict(fit_options),
    )
    check_parameters(model)
    interactions = log_options.read_log(reads, job.encoding)
    side_information = side_options.read_arguments(job.encoding)
    with job.train_model(model, cluster.client, interactions) as corpus:
        model.fit(
            corpus, interactions, **side_information, warm_start=warm_start, client=cluster.client
        )
        penalties = {name: value for name, value in model.chosen.items() if "lambda" in name}
        options = [f"--{name.replace('_', '-')} {value:g}" for name, value in penalties.items()]
        log_status(f"Penalties: {' '.join(options)}")


@register_command(app, "ctpf")
def train_ctpf(
    job: TrainingJob,
    reads: ReadsPath,
    log_options: LogOptions,
    fit_options: FitOptions,
    method: Method = "gibbs",
    topics: TopicsDirectory = None,
    min_rating: MinRating = None,
) -> None:
    """Collaborative topic Poisson factorization: a recommender.

    It is less accurate than ctr.
    """
    model = ctm.CTPF(topics=topics, min_rating=min_rating, method=method, **asdict(fit_options))
    check_parameters(model)
    interactions = log_options.read_log(reads, job.encoding)
    with job.train_model(model, reads=interactions) as corpus:
        model.fit(corpus, interactions)


@register_command(app, "plsa")
def train_plsa(
    job: TrainingJob, fit_options: FitOptions, cluster: ClusterOptions, plsa_options: PLSAOptions
) -> None:
    """PLSA: topics with a background model and seed words."""
    model = ctm.PLSA(**plsa_options.parse_arguments(), **asdict(fit_options))
    check_parameters(model)
    with job.train_model(model, cluster.client) as corpus:
        model.fit(corpus, client=cluster.client)


@register_command(app, "cplsa")
def train_cplsa(
    job: TrainingJob,
    fit_options: FitOptions,
    cluster: ClusterOptions,
    plsa_options: PLSAOptions,
    cplsa_options: CPLSAOptions,
) -> None:
    """Contextual PLSA: topics that vary with metadata.

    Repeat --views and --coverages for several columns; a+b crosses two.
    """
    model = ctm.CPLSA(
        **cplsa_options.parse_arguments(), **plsa_options.parse_arguments(), **asdict(fit_options)
    )
    check_parameters(model)
    with job.train_model(model, cluster.client) as corpus:
        model.fit(corpus, client=cluster.client)


@register_command(app, "sentiment")
def train_topic_sentiment(
    job: TrainingJob,
    fit_options: FitOptions,
    cluster: ClusterOptions,
    plsa_options: PLSAOptions,
    positive_path: Annotated[
        Path | None, Option("--positive", help="A file of positive words, one per line.")
    ] = None,
    negative_path: Annotated[
        Path | None, Option("--negative", help="A file of negative words, one per line.")
    ] = None,
    examples_path: Annotated[
        Path | None, Option("--examples", help="A table with the columns text and rating.")
    ] = None,
) -> None:
    """Topic-sentiment mixture: facets and opinions about each."""
    from ctm_plugin.context import read_word_list

    model = ctm.TopicSentiment(**plsa_options.parse_arguments(), **asdict(fit_options))
    check_parameters(model)
    positive_words = read_word_list(positive_path or [], job.encoding)
    negative_words = read_word_list(negative_path or [], job.encoding)
    examples = None
    if examples_path:
        examples = read_columns(examples_path, ["text", "rating"], job.encoding)
    with job.train_model(model, cluster.client) as corpus:
        model.fit(
            corpus,
            positive_words,
            negative_words,
            examples=examples,
            nlp=job.corpus_options.document_options.pipeline,
            client=cluster.client,
        )


@register_command(app, "netplsa")
def train_netplsa(
    job: TrainingJob,
    fit_options: FitOptions,
    cluster: ClusterOptions,
    plsa_options: PLSAOptions,
    links: Annotated[
        Path | None, Option("--links", help="A table with the columns source and target.")
    ] = None,
    authors_column: Annotated[
        str | None, Option("--authors", help="Use this column's co-author network, not --links.")
    ] = None,
    separator: Separator = ";",
    link_weight: Annotated[
        float, Option("--link-weight", help="The weight of the links, relative to the text.")
    ] = 1.0,
) -> None:
    """Network-regularized PLSA: topical communities."""
    model = ctm.NetPLSA(
        link_weight=link_weight, **plsa_options.parse_arguments(), **asdict(fit_options)
    )
    check_parameters(model)
    link_table = read_links(links, job.encoding) if links else None
    with job.train_model(model, cluster.client) as corpus:
        model.fit(
            corpus, link_table, authors=authors_column, separator=separator, client=cluster.client
        )


@register_command(app, "rtm")
def train_rtm(
    job: TrainingJob,
    links: LinksPath,
    fit_options: FitOptions,
    link_function: Annotated[
        str, Option("--link", help="The link probability function: exp or sigmoid.")
    ] = "sigmoid",
    non_edges: Annotated[
        str,
        Option(
            "--non-edges",
            help="The treatment of unlinked pairs: regression, ignore, fast or subsample.",
        ),
    ] = "subsample",
    link_weight: Annotated[
        float | None, Option("--link-weight", help="The exponent of the link likelihood.")
    ] = None,
) -> None:
    """Relational topic model: topics from text and links."""
    model = ctm.RTM(
        link=link_function, non_edges=non_edges, link_weight=link_weight, **asdict(fit_options)
    )
    check_parameters(model)
    link_table = read_links(links, job.encoding)
    with job.train_model(model) as corpus:
        model.fit(corpus, link_table)


@register_command(app, "offsets")
def train_link_offsets(
    job: TrainingJob,
    links: LinksPath,
    fit_options: FitOptions,
    method: Method = "gibbs",
    topics: TopicsDirectory = None,
    lambda_v: Annotated[
        float, Option("--lambda-v", help="The L2 penalty on the offsets from topic proportions.")
    ] = 1.0,
) -> None:
    """Link offsets: the most accurate link predictor."""
    model = ctm.LinkOffsets(topics=topics, lambda_v=lambda_v, method=method, **asdict(fit_options))
    check_parameters(model)
    link_table = read_links(links, job.encoding)
    with job.train_model(model) as corpus:
        model.fit(corpus, link_table)


@register_command(app, "authors")
def train_author_topic(
    job: TrainingJob,
    fit_options: FitOptions,
    authors_column: Annotated[str, Option("--authors", help="The column of authors.")] = "authors",
    separator: Separator = ";",
) -> None:
    """Author-topic model: each author's topic proportions."""
    model = ctm.AuthorTopic(**asdict(fit_options))
    check_parameters(model)
    with job.train_model(model) as corpus:
        model.fit(corpus, authors_column, separator=separator)


@register_command(app, "events")
def train_event_modes(
    log: Annotated[
        Path,
        Argument(metavar="LOG", help="A table with the columns source, target and optional time."),
    ],
    save_options: SaveOptions,
    num_modes: Annotated[
        int | None, Option("--num-modes", help="The number of modes.  [default: by log size]")
    ] = None,
    iterations: Iterations = None,
    random_state: RandomState = 0,
    workers: Workers = None,
    day_first: DayFirst = None,
    encoding: Encoding = None,
) -> None:
    """Event modes: latent classes of sender-receiver events."""
    model = ctm.EventModes(
        num_modes, iterations=iterations, random_state=random_state, workers=workers
    )
    check_parameters(model)
    with save_options.save_after_fit(model):
        model.fit(read_links(log, encoding), day_first=day_first)
    log_status(f"Saved the modes in {save_options.format_directory()}. It contains every event.")
