"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ctm_plugin.utils import check_method_dependency

# Files.
ModelDirectory = Annotated[Path, Argument(metavar="MODEL", help="The model's directory.")]
DocumentsPath = Annotated[
    Path,
    Argument(metavar="INPUT", help="Documents: a file, a directory, a glob pattern or a corpus."),
]
ReadsPath = Annotated[
    Path, Option("--reads", help="Interactions: a table of users and the items they read.")
]
LinksPath = Annotated[Path, Option("--links", help="A table with the columns source and target.")]
Encoding = Annotated[
    str | None, Option("--encoding", help="The input files' encoding.  [default: UTF-8]")
]
PipelineName = Annotated[str | None, Option("--nlp", help="A spaCy pipeline's name or directory.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace the model even if data or topic names are lost.")
]
UserColumn = Annotated[
    str | None, Option("--user-column", help="The reads' user ids.  [default: inferred]")
]
ItemColumn = Annotated[
    str | None, Option("--item-column", help="The reads' document ids.  [default: inferred]")
]
DocumentLinks = Annotated[
    Path | None, Option("--links", help="Links between documents: a table of source and target.")
]
Embeddings = Annotated[
    str | None,
    Option("--embeddings", help="A .npy file, or the name of a sentence-transformers model."),
]

# Training.
NumTopics = Annotated[
    int | None,
    Option("--num-topics", help="The number of topics.  [default: by model and corpus size]"),
]
Iterations = Annotated[
    int | None,
    Option("--iterations", help="The number of iterations.  [default: until convergence]"),
]
RandomState = Annotated[int, Option("--random-state", help="The random seed.")]
Workers = Annotated[
    int | None, Option("--workers", help="The number of threads.  [default: one per core]")
]
Method = Annotated[
    str,
    Option(
        "--method", help="The topic estimator: gibbs or gensim.", callback=check_method_dependency
    ),
]
MinRating = Annotated[
    float | None,
    Option("--min-rating", help="The lowest rating that is positive.  [default: 4 of 5]"),
]

# Queries.
ResultCount = Annotated[int, Option("-n", help="The number of results.")]
Topic = Annotated[int | None, Option("--topic", help="A topic's number.  [default: all]")]
UserId = Annotated[str, Option("--user", help="The user's id.")]
ItemId = Annotated[str, Option("--item", "--id", help="The document's id.")]
QueryId = Annotated[str | None, Option("--id", "--item", help="Query by a document's id.")]
QueryText = Annotated[str | None, Option("--text", help="Query by a text.")]
Now = Annotated[
    str | None, Option("--now", help="The time of the query.  [default: that of the latest like]")
]
VisitItems = Annotated[
    list[str] | None, Option("--items", help="A document of the user's current visit; repeatable.")
]

# Metadata.
TimeColumn = Annotated[str, Option("--time", help="The column of dates or years.")]
Bins = Annotated[
    str | None, Option("--bins", help="Periods: year, decade, month, day, a width, or cuts:A,B.")
]
DayFirst = Annotated[
    bool | None,
    Option("--day-first/--month-first", help="The order in ambiguous dates, such as 01/02/2003."),
]
Separator = Annotated[
    str | None, Option("--separator", help="The delimiter between several values in one field.")
]
ValueFilters = Annotated[
    list[str] | None, Option("--only", help="COLUMN=VALUE: use only these values; repeatable.")
]
