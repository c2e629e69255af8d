"""Every error that bbdsl raises on purpose."""


class Error(Exception):
    """The base of all bbdsl errors. Its text names the cause and, where there is one, the fix."""


class RequestError(Error):
    """The request cannot be run as it stands. Nothing was fitted."""


class DataError(RequestError):
    """A table or a data file cannot be used."""


class AlgorithmError(RequestError):
    """An algorithm cannot be loaded, or is not of a kind that bbdsl can call."""


class ScriptError(RequestError):
    """A script has errors, or is not proved."""


class HopelessError(RequestError):
    """The test could never certify with the rows or the budget at hand."""

    # The least that would do of each header value that falls short, and the largest n that would work.
    needs: dict[str, int]
    largest_n: int | None


class JournalError(RequestError):
    """A journal cannot be opened, or belongs to another run."""


class RunError(Error):
    """A run began and could not finish. It certifies nothing."""


class FitError(RunError):
    """The algorithm raised, timed out or returned something that is not a prediction."""


class EvaluationError(RunError):
    """An expression of a script has no value: an index out of range, a division by zero."""

    # The place in the script, as (line, column, end line, end column), once it is known.
    span: tuple[int, int, int, int] | None = None


class LimitError(EvaluationError):
    """A script passed one of the limits in `bbdsl.limits`."""
