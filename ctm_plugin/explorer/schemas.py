"""The request and response models of the JSON API. Field names are part of the interface."""

import json
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StrictFloat, StrictInt, field_validator

MAX_RESULTS = 1000
MAX_IDS = 1000
MAX_TEXTS = 1000

# Plain assignments, because pydantic would publish a `type` alias as a schema of its own.
JsonId = str | StrictInt | StrictFloat
Condition = JsonId | bool | list[JsonId | bool] | dict[str, JsonId]
QueryTime = Annotated[
    JsonId | None, Field(description="The time of the query. By default, that of the latest like.")
]
ResultCount = Annotated[int, Field(ge=1, le=MAX_RESULTS, description="The number of results.")]


class RequestModel(BaseModel):
    """Rejects unknown fields, and accepts a single id for a list of ids."""

    model_config = ConfigDict(extra="forbid")

    @field_validator("id", "items", "candidates", "exclude", mode="before", check_fields=False)
    @classmethod
    def _wrap_single_id(cls, value: object) -> object:
        return [value] if isinstance(value, str | int | float) else value


class UserRequest(RequestModel):
    """Specifies a known user, or a new one by items and text."""

    items: list[JsonId] = Field(
        [], max_length=MAX_IDS, description="Ids of documents that a new user likes."
    )
    text: str | None = Field(None, description="A description of a new user's interests.")
    user: JsonId | None = Field(None, description="A known user's id, instead of items and text.")


class RecommendRequest(UserRequest):
    n: ResultCount = 10
    candidates: list[JsonId] | None = Field(None, description="Rank only these documents.")
    exclude: list[JsonId] | None = Field(None, description="Exclude these documents.")
    reasons: bool = Field(False, description="Add the topics and reads that contribute most.")
    where: dict[str, Condition] | None = Field(
        None, description='A JSON object of metadata filters, such as {"year": {"min": 2020}}.'
    )
    diversity: float = Field(0, ge=0, le=1, description="The weight of variety in topics.")
    now: QueryTime = None

    @field_validator("where", mode="before")
    @classmethod
    def _parse_json_text(cls, value: object) -> object:
        return json.loads(value) if isinstance(value, str) else value


class ExplainRequest(UserRequest):
    item: JsonId = Field(description="The id of the document whose score is explained.")
    n: ResultCount = 5
    now: QueryTime = None


class SimilarRequest(RequestModel):
    id: list[JsonId] = Field([], max_length=MAX_IDS, description="Ids of known documents.")
    text: str | None = Field(None, description="A query text.")
    n: ResultCount = 10


class AnnotateRequest(RequestModel):
    text: list[str] = Field(min_length=1, max_length=MAX_TEXTS, description="One or more texts.")

    @field_validator("text", mode="before")
    @classmethod
    def _wrap_single_text(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value


class RecommendationRow(BaseModel):
    rank: int
    item: JsonId
    score: float
    popular: bool = Field(description="True if the ranking is by popularity alone.")
    title: JsonId | None = None
    topics: list[int] | None = None
    labels: list[str] | None = None
    reads: list[JsonId] | None = None
    titles: list[JsonId] | None = None
    from_text: bool | None = Field(None, description="True if the query text is a main cause.")


class ExplanationRow(BaseModel):
    topic: int | None
    label: str
    text: float
    readership: float
    score: float = Field(description="text plus readership. The rows sum to the document's score.")
    reads: list[JsonId]
    from_text: bool | None = Field(None, description="True if the query text is a main cause.")


class SimilarityRow(BaseModel):
    rank: int
    id: JsonId
    score: float
    title: JsonId | None = None


class AnnotationRow(BaseModel):
    id: int = Field(description="The text's index in the request.")
    topic: int = Field(description="The topic with the largest proportion.")
    label: str
    share: float
    topics: list[float] = Field(description="Every topic's proportion.")


class TopicRow(BaseModel):
    topic: int
    label: str
    share: float
    words: str
    colour: str


class ErrorResponse(BaseModel):
    detail: str
