"""The errors for a bad file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from landfit.errors import LandfitError


def fault(path: Path, line: int | None, cause: str) -> LandfitError:
    """The error for a bad file."""
    return LandfitError(f"{path}{f', line {line}' if line else ''}: {cause}.")


@contextmanager
def reading(what: object) -> Iterator[None]:
    """Turn a document's wrong structure, such as a list in place of a number, into an error on `what`."""
    try:
        yield
    except KeyError as error:
        raise LandfitError(f"{what} lacks {str(error)[:80]}.") from error
    except (TypeError, ValueError, AttributeError, IndexError, ArithmeticError, RecursionError) as error:
        raise LandfitError(f"{what} is malformed: {str(error)[:200]}.") from error
