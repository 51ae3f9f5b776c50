"""`mvpipe export`: a saved model as SQL that is also ADQL."""

from pathlib import Path

from mvpipe.errors import MvpipeError
from mvpipe.model import load_model
from mvpipe.model.queries import TABLE, Queries


def export(model: Path, level: float = 0.999, table: str = TABLE) -> str:
    """Queries of `table` for the class functions, the target class, its shell and its halo."""
    queries = Queries(load_model(model), level, table)
    try:
        return queries.script()
    except MvpipeError as error:
        raise MvpipeError(f"{model} cannot be written as ADQL: {error}") from None
