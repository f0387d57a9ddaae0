"""The exceptions and warnings of the package."""


class InputError(ValueError):
    """Invalid data, or an invalid argument.

    The message names the parameter, the value, its location and the remedy. The command line
    prints it and exits with status 2.

    Examples
    --------
    >>> try:
    ...     ctm.LDA(num_topics=0).fit(corpus)
    ... except ctm.InputError as error:
    ...     print(error)
    num_topics must be an integer from 1 to 10,000; got 0.
    """


class UnknownIdError(InputError):
    """An id is not in the model or corpus."""


class NotFittedError(InputError, AttributeError):
    """A fitted attribute was read before `fit`. It is also an `AttributeError`.

    Examples
    --------
    >>> hasattr(ctm.LDA(), "topics")
    False
    """


class MissingDependencyError(InputError, ImportError):
    """A feature requires an optional package that cannot be imported."""


class DataWarning(UserWarning):
    """Part of the input was skipped, or a job continued after a recoverable problem.

    The message states how much data is affected. Use `warnings.simplefilter` to silence these
    warnings, or to raise them as errors.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(record=True, action="always") as records:
    ...     model = ctm.RTM(4, iterations=5).fit(corpus, [*links, ("d0", "unknown")])
    >>> ctm.DataWarning in [record.category for record in records]
    True
    """
