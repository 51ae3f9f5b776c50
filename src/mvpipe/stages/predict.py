"""`mvpipe predict`: a saved model applied to a catalog of any length, or to one typed row."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from mvpipe.catalog.formats import expand, open_source, side_files
from mvpipe.catalog.ids import as_integers
from mvpipe.catalog.placeholders import stray_placeholder
from mvpipe.catalog.reading import first_fault, placed_chunks
from mvpipe.catalog.source import Source
from mvpipe.config import Read
from mvpipe.errors import MvpipeError
from mvpipe.model import Model, load_model
from mvpipe.model.columns import beside
from mvpipe.model.inputs import Intake, no_faults
from mvpipe.model.typed_row import describe_row
from mvpipe.stages.tables import write_frames
from mvpipe.stats.passes import each

Table = tuple[Source, Intake]
# The rows in earlier files, those earlier in this one, the rows themselves and their faults.
Block = tuple[Intake, int, int, pl.DataFrame, pl.Series | None]


class _IdsDoNotFitError(Exception):
    pass


def predict(
    model: Path, catalog: list[str], output: Path, read: dict[str, Any], *, quarantine: bool = False
) -> None:
    """Write a row of scores for each row of the catalog, in order.

    An invalid row is an error or, with `quarantine`, has its fault in place of scores.
    """
    fitted, settings = load_model(model), Read.parse(read, "read")
    missing = [*fitted.document.missing, *settings.missing]
    files = expand(catalog, settings.model_copy(update={"missing": missing}))
    if not files:
        raise MvpipeError("The list of files is empty. Give at least one path.")
    inputs = [model, *(file for path, own in files for file in (path, *side_files(path, own)))]
    tables = [_open(fitted, path, own) for path, own in files]
    if len(kinds := {bool(intake.id_inputs): source.path for source, intake in tables}) > 1:
        raise MvpipeError(
            f"{kinds[True]} has the id column {fitted.document.id} and {kinds[False]} does not. "
            "Predict for each on its own."
        )
    try:
        if output.exists() and any(map(output.samefile, inputs)):
            raise MvpipeError(f"{output} is also an input. Give the output another name.")
        # As in a run, ids take the first type that keeps them all. A misfit nearly always shows
        # in the first rows, so starting again costs less than reading every id beforehand.
        for dtype in (pl.Int64(), pl.UInt64(), pl.String()):
            with suppress(_IdsDoNotFitError):
                return write_frames(_scored(fitted, tables, dtype, quarantine), output)
    except OSError as error:
        raise MvpipeError(f"{output} cannot be written: {error.strerror or error}.") from None


def predict_row(model: Path, row: str) -> str:
    """The class and scores of a row typed as `RA=170,DE=3.1,...`."""
    return describe_row(load_model(model), row)


def _open(model: Model, path: Path, read: Read) -> Table:
    source = open_source(path, read, list(filter(None, [model.document.id])))
    intake = model.intake([column.name for column in source.columns], str(path))
    intake.check_units(source.columns)
    if id := intake.id_inputs.get(intake.id):
        source = source.with_id(id)
    bare = not intake.id_inputs and len(intake.columns) == len(source.columns)
    if bare and (place := source.empty_row()):
        # With no other column to go by, scores are joined to these rows by their place.
        raise MvpipeError(
            f"{path}, {place} has only empty cells, so it could be a blank line or a row with no "
            "features. Delete it, or write NA in its cells so that it keeps its number."
        )
    return source.narrowed(intake.columns), intake


def _scored(
    model: Model, tables: Sequence[Table], id_dtype: pl.DataType, quarantine: bool
) -> Iterator[pl.DataFrame]:
    def blocks() -> Iterator[Block]:
        before = 0
        for source, intake in tables:
            start = 0
            for frame, faults in _frames(source, intake, quarantine):
                for at, block in intake.blocks(frame):
                    unread = faults.slice(at, len(block)) if quarantine else None
                    yield intake, before, start + at, block, unread
                start += len(frame)
            before += start

    def score(block: Block) -> pl.DataFrame:
        intake, before, start, frame, unread = block
        given = intake.ids(frame, before + start).alias("id")
        ids = as_integers(given, id_dtype) if id_dtype.is_integer() else given.cast(id_dtype)
        if ids.null_count() > given.null_count():
            raise _IdsDoNotFitError
        scores = model.score(intake, start, frame, unread)
        return beside(ids.to_frame(tables[0][1].id), scores.get_columns())

    return each(score, blocks())


def _frames(
    source: Source, intake: Intake, quarantine: bool
) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
    """One or more frames, with each row's first fault in a column that the model reads, or null."""
    empty = True
    for span, start, chunk in placed_chunks(source):
        if len(faults := chunk.faults):
            faults = faults.filter(pl.col("column").is_in(intake.columns).fill_null(True))
        if len(faults) and not quarantine:
            raise MvpipeError(
                f"{first_fault(source, span, start, faults)}\n"
                "Fix it, list the value with --missing if it stands for a gap, or leave such rows "
                "unscored with --on-invalid quarantine."
            )
        for name, fitted in intake.document.inputs.items():
            column = intake.inputs[name]
            if fitted.range and (value := stray_placeholder(chunk.frame[column], *fitted.range)):
                raise MvpipeError(
                    f"{source.path}, column {column}: {value} looks like a placeholder, being far "
                    f"from all other values.\nIf it stands for a gap, add --missing={value}. If it "
                    f"is real, widen the range of {name} under inputs in the model's file."
                )
        empty = False
        yield chunk.frame, _by_row(faults, len(chunk.frame))
    if empty:
        schema = {column.name: column.dtype for column in source.columns}
        yield pl.DataFrame(schema=schema), no_faults(0)


def _by_row(faults: pl.DataFrame, rows: int) -> pl.Series:
    if not len(faults):
        return no_faults(rows)
    column = pl.format("column {}: ", "column").fill_null("")
    text = pl.format('{}"{}" {}', column, pl.col("value").fill_null(""), "reason")
    return no_faults(rows).scatter(*faults.unique("row", keep="first").select("row", text=text))
