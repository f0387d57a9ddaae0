"""`EventModes`: latent classes of relational events."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from ctm_plugin.data import (
    Bins,
    Events,
    PairsLike,
    as_events,
    decode_metadata,
    encode_metadata,
    make_grouping,
)
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import Table, as_table
from ctm_plugin.network.event_modes.estimation import choose_num_modes, estimate_modes
from ctm_plugin.network.event_modes.mixture import ModeMixture
from ctm_plugin.numerics import find_top_indices
from ctm_plugin.topics import build_ranking_table
from ctm_plugin.training import (
    Fitted,
    build_trace_table,
    declare_array,
    estimator,
    publish_update,
    start_fit,
    use_snapshot,
)
from ctm_plugin.utils import (
    Id,
    IdIndex,
    IdSelection,
    SparseMatrix,
    ThreadPool,
    build_csr,
    check_integer,
    emit_warning,
)

if TYPE_CHECKING:
    from sklearn.utils import Tags

_MAX_MODES = 10_000
_MIN_UNIX_TIME = 1e8  # Larger numeric times are treated as Unix times.


def _as_event_table(events: PairsLike) -> Table:
    """Return one row per input row, unlike `as_events`, which drops duplicates."""
    return as_table(events, "events", ["source", "target", "time"])


def _mask_zeros(scores: np.ndarray) -> np.ndarray:
    """Replace zeros with -inf, which no ranking selects."""
    return np.where(scores > 0, scores, -np.inf)


class EventModes:
    """A latent class model of relational events (DuBois and Smyth, 2010).

    An event is one contact from a sender to a receiver. Each event belongs to a mode, which has
    its own distributions of senders and of receivers. The fit is by collapsed Gibbs sampling.
    `probabilities` and `suggest_receivers` average over samples from several chains. Modes are
    not aligned between chains, so `modes`, `activity` and `transform` use a single sample.

    Parameters
    ----------
    num_modes : int, optional
        The number of modes. By default the square root of the number of events, up to 100.
    iterations : int, optional
        The number of sweeps. By default, the fit stops when its objective converges.
    random_state : int, default=0
        The seed. The same seed and input give the same model.
    workers : int, optional
        Threads, which never affect a result. By default, one per core.

    Attributes
    ----------
    events : Events
        The training events: `node_ids`, the ids; `endpoints`, the rows in `node_ids` of the
        senders and receivers, of shape (2, event_count); and `times`, a DataFrame.
    trace : DataFrame
        The log joint probability per event during the fit. Columns: iteration, objective.

    References
    ----------
    DuBois and Smyth (2010). Modeling relational events via latent classes. KDD.

    Examples
    --------
    >>> events = [("a", "b")] * 30 + [("c", "d")] * 10
    >>> ctm.EventModes(2).fit(events).modes(n=1)
       mode  share source target
    0     0   0.75    [a]    [b]
    1     1   0.25    [c]    [d]
    """

    kind: ClassVar[str] = "events"
    format_version: ClassVar[int] = 1

    _person_index = Fitted[IdIndex](
        "people",
        lambda index: index.values,
        lambda archive, _: IdIndex(archive.read_json("people"), "person"),
    )
    _endpoints = Fitted[np.ndarray](
        "ends",
        np.asarray,
        lambda archive, model: archive.read_array(
            "ends", np.uint32, 2, None, upper_bound=len(model._person_index)
        ),
    )
    _times = Fitted[pd.DataFrame](
        "times",
        encode_metadata,
        lambda archive, model: decode_metadata(archive.read_json("times"), model._event_count),
    )
    _samples = Fitted[np.ndarray](
        "samples",
        np.asarray,
        lambda archive, model: archive.read_array(
            "samples", np.uint16, None, model._event_count, upper_bound=model._fitted_num_modes
        ),
    )
    _betas = declare_array("betas", np.float64, 2)
    trace = estimator.declare_trace()

    get_params = estimator.get_params
    set_params = estimator.set_params
    save = estimator.save
    settings = property(estimator.get_settings)
    __repr__ = estimator.format_estimator
    __getstate__ = estimator.get_estimator_state
    __sklearn_clone__ = estimator.clone_estimator
    __sklearn_is_fitted__ = estimator.is_fitted

    def __init__(
        self,
        num_modes: int | None = None,
        *,
        iterations: int | None = None,
        random_state: int = 0,
        workers: int | None = None,
    ) -> None:
        self.num_modes = num_modes
        self.iterations = iterations
        self.random_state = random_state
        self.workers = workers

    def _check_parameters(self) -> dict[str, Any]:
        num_modes = self.num_modes
        if num_modes is not None:
            num_modes = check_integer("num_modes", num_modes, 1, _MAX_MODES)
        return estimator.check_common_parameters(self) | {"num_modes": num_modes}

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(categorical=True, string=True),
        )

    @property
    @use_snapshot
    def events(self) -> Events:
        """The training events, without duplicates."""
        return Events(self._person_index, self._endpoints, self._times)

    @property
    def _event_count(self) -> int:
        return self._endpoints.shape[1]

    @property
    def _fitted_num_modes(self) -> int:
        return choose_num_modes(self.settings["num_modes"], self._event_count)

    @cached_property
    def _mixture(self) -> ModeMixture:
        person_count = len(self._person_index)
        return ModeMixture(
            self._endpoints, person_count, self._samples, self._fitted_num_modes, self._betas
        )

    @start_fit
    def fit(self, events: PairsLike, y: object = None, *, day_first: bool | None = None) -> Self:
        """Fit the modes, discarding any previous fit.

        Parameters
        ----------
        events : path, DataFrame or list of tuples
            The columns source, target and, optionally, time. Rows that agree in all three are one
            event.
        y : object, optional
            Part of scikit-learn's protocol. It has no effect.
        day_first : bool, optional
            Whether the day precedes the month in ambiguous dates such as 01/02/2003.

        Returns
        -------
        self

        Examples
        --------
        >>> events = [("a", "b", "2001-01-05"), ("a", "b", "2001-01-09"), ("c", "d", "2001-02-01")]
        >>> list(ctm.EventModes(2).fit(events).events.node_ids)
        ['a', 'c', 'b', 'd']
        """
        person_index, endpoints, times = as_events(events, day_first)
        num_modes = choose_num_modes(self.settings["num_modes"], endpoints.shape[1])
        with ThreadPool(self.workers) as threads:
            estimate = estimate_modes(
                endpoints, len(person_index), num_modes, self.iterations, self.random_state, threads
            )
        self._person_index = person_index
        self._endpoints = endpoints
        self._times = times
        self._samples = estimate.samples
        self._betas = estimate.betas
        self.trace = build_trace_table(estimate.trace)
        return self

    @publish_update
    def fit_transform(
        self, events: PairsLike, y: object = None, *, day_first: bool | None = None
    ) -> np.ndarray:
        """Fit the modes, and return `transform` of the same events.

        Parameters
        ----------
        events : path, DataFrame or list of tuples
            The training events, as in `fit`.
        y : object, optional
            Part of scikit-learn's protocol. It has no effect.
        day_first : bool, optional
            Whether the day precedes the month in ambiguous dates such as 01/02/2003.

        Returns
        -------
        ndarray of shape (row_count, mode_count)

        Examples
        --------
        >>> ctm.EventModes(2).fit_transform([("a", "b")] * 30 + [("c", "d")] * 10).shape
        (40, 2)
        """
        table = _as_event_table(events)  # An iterator or a stream can be read only once.
        return self.fit(table, day_first=day_first).transform(table)

    @use_snapshot
    def transform(self, events: PairsLike) -> np.ndarray:
        """Compute each event's posterior over the modes, given its sender and receiver.

        Parameters
        ----------
        events : path, DataFrame or list of tuples
            The columns source and target. Times are ignored. An unknown or missing person is
            marginalized out, with a warning, so an event with two of them gets the prior.

        Returns
        -------
        ndarray of shape (row_count, mode_count)
            One row per input row, summing to 1. Column k is mode k of `modes`, which omits empty
            modes, so mode_count may be less than `num_modes`.

        Examples
        --------
        >>> model = ctm.EventModes(2).fit([("a", "b")] * 30 + [("c", "d")] * 10)
        >>> model.transform([("c", "d"), ("a", "b")]).round(2).tolist()
        [[0.0, 1.0], [1.0, 0.0]]
        """
        mixture = self._mixture
        table = _as_event_table(events)
        senders = self._person_index.find_rows(table["source"])
        receivers = self._person_index.find_rows(table["target"])
        has_unknown_person = (senders < 0) | (receivers < 0)
        if has_unknown_person.any():
            # The warning gives a location and no id, because the ids identify persons.
            emit_warning(
                f"{has_unknown_person.sum():,} of {len(table):,} events have a source or target "
                f"that is not in the model (first: "
                f"{table.describe_row(int(has_unknown_person.argmax()))}). "
                "Their posteriors ignore that person."
            )
        return mixture.compute_mode_posteriors(senders, receivers)

    @use_snapshot
    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> np.ndarray:
        """Return the names of the columns of `transform`.

        Parameters
        ----------
        input_features : list of str, optional
            Part of scikit-learn's protocol. The output's names do not depend on it.

        Returns
        -------
        ndarray of shape (mode_count,)

        Examples
        --------
        >>> model = ctm.EventModes(2).fit([("a", "b")] * 30 + [("c", "d")] * 10)
        >>> model.get_feature_names_out().tolist()
        ['mode_0', 'mode_1']
        """
        mode_count = len(self._mixture.mode_counts)
        return np.array([f"mode_{mode}" for mode in range(mode_count)], object)

    @use_snapshot
    def probabilities(self, sources: IdSelection, targets: IdSelection) -> np.ndarray:
        """Compute the probability that the next event is from each source to its target.

        Parameters
        ----------
        sources, targets : id or list of ids
            The senders and the receivers, in pairs. All must be in the training events.

        Returns
        -------
        ndarray of shape (pair_count,)

        Examples
        --------
        >>> model = ctm.EventModes(2).fit([("a", "b")] * 30 + [("c", "d")] * 10)
        >>> model.probabilities(["a", "a"], ["b", "d"]).round(1).tolist()
        [0.7, 0.0]
        """
        senders = self._person_index.get_rows(sources)
        receivers = self._person_index.get_rows(targets)
        if len(senders) != len(receivers):
            raise InputError(
                f"sources has {len(senders):,} ids, but targets has {len(receivers):,}. "
                "Pass one target for each source."
            )
        return self._mixture.compute_pair_probabilities(senders, receivers)

    @use_snapshot
    def suggest_receivers(self, source: Id, n: int = 10) -> pd.DataFrame:
        """List the most probable receivers of a sender's next event.

        Parameters
        ----------
        source : id
            The sender, who is excluded from the result.
        n : int, default=10
            The number of receivers.

        Returns
        -------
        DataFrame
            Columns: source, rank, target, and score, the probability given the sender.

        Examples
        --------
        >>> model = ctm.EventModes(2).fit([("a", "b")] * 30 + [("c", "d")] * 10)
        >>> model.suggest_receivers("c", n=1).target.item()
        'd'
        """
        sender = self._person_index.get_row(source)
        probabilities = self._mixture.compute_receiver_probabilities(sender)
        probabilities[sender] = 0
        table = build_ranking_table(
            _mask_zeros(probabilities),
            n,
            lambda rows: {
                "target": self._person_index.get_ids(rows),
                "score": probabilities[rows] / probabilities.sum(),
            },
        )
        table.insert(0, "source", self._person_index[sender])
        return table

    @use_snapshot
    def modes(self, n: int = 5) -> pd.DataFrame:
        """List the non-empty modes, from the largest to the smallest.

        Parameters
        ----------
        n : int, default=5
            The most senders and receivers per mode.

        Returns
        -------
        DataFrame
            Columns: mode, share (of the events), and source and target, the lists of its most
            frequent senders and receivers.

        Examples
        --------
        >>> model = ctm.EventModes(2).fit([("a", "b")] * 30 + [("c", "d")] * 10)
        >>> model.modes().source.tolist()
        [['a'], ['c']]
        """
        n = check_integer("n", n)
        mixture = self._mixture
        modes = range(len(mixture.mode_counts))

        def list_top_persons(counts: SparseMatrix, mode: int) -> list[Id]:
            rows = find_top_indices(_mask_zeros(counts[:, [mode]].toarray().ravel()), n)
            return self._person_index.get_ids(rows).tolist()

        return pd.DataFrame(
            {
                "mode": np.array(modes),
                "share": mixture.mode_counts / mixture.mode_counts.sum(),
                "source": [list_top_persons(mixture.sender_counts, mode) for mode in modes],
                "target": [list_top_persons(mixture.receiver_counts, mode) for mode in modes],
            }
        )

    @use_snapshot
    def activity(self, bins: Bins | Mapping[str, Bins] | None = None) -> pd.DataFrame:
        """Count the training events by period and mode.

        Parameters
        ----------
        bins : str, float or list, optional
            The periods: "year", "decade", "month", "day", a width, or a list of cut points. By
            default "month" for dates and Unix times, and a width of 1 for other numbers.

        Returns
        -------
        DataFrame
            Columns: time, mode, events, and share, the mode's fraction of the period's events.

        Examples
        --------
        >>> january = [("a", "b", f"2001-01-{day:02}") for day in range(1, 31)]
        >>> february = [("c", "d", f"2001-02-{day:02}") for day in range(1, 11)]
        >>> ctm.EventModes(2).fit(january + february).activity().query("events > 0")
              time  mode  events  share
        0  2001-01     0      30    1.0
        3  2001-02     1      10    1.0
        """
        times = self._times
        if "time" not in times:
            raise InputError(
                "activity needs times, but the events have no column 'time'. "
                "Fit to events that have one."
            )
        if not bins:
            is_date = times.time.dtype.kind == "M" or times.time.min() > _MIN_UNIX_TIME
            bins = "month" if is_date else 1
        periods = make_grouping("time", bins, None, None).build_contexts(times, "time")
        coordinates = (np.arange(self._event_count), self._samples[0])
        mode_indicators = build_csr((np.ones(self._event_count), coordinates))
        counts = (periods.members.T @ mode_indicators).toarray()
        table = periods.values.merge(pd.DataFrame({"mode": range(counts.shape[1])}), how="cross")
        return table.assign(
            events=counts.ravel().astype(int),
            share=(counts / counts.sum(axis=1, keepdims=True)).ravel(),
        )
