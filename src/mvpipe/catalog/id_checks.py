"""Ids across the whole catalog: blank, repeated, or listed as members and never met."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from mvpipe.catalog.ids import count_repeats, fingerprints
from mvpipe.catalog.members import Members
from mvpipe.catalog.planning import Plan
from mvpipe.catalog.survey import Survey
from mvpipe.errors import MvpipeError, listing

Ids = Callable[[], Iterator[pl.Series]]


def id_notes(plan: Plan, survey: Survey, dtype: pl.DataType) -> Iterator[str]:
    """What the report should say of the ids. It stops at a member list that cannot be right."""
    if (column := plan.id) is None:
        return

    def ids() -> Iterator[pl.Series]:
        tables = survey.tables([column])
        return (table.to_series().alias("id").drop_nulls().cast(dtype) for table in tables)

    if plan.members:
        yield from plan.members.notes
        yield from _unmatched_notes(plan, plan.members, survey, ids)
    if blanks := survey.total.gaps[column]:
        yield f"Rows with no {column}: {blanks:,}."
    if rounded := survey.total.rounded_id:
        yield f"{column} was rounded to floating point, as in {rounded}: do not match on it."
    repeats, example = count_repeats(ids(), survey.total.rows)
    if repeats:
        twins = (batch.filter(fingerprints(batch) == example) for batch in ids())
        twin = next(batch[0] for batch in twins if len(batch))
        yield f"Rows that repeat an earlier row's {column}: {repeats:,}, as {twin}. All are kept."


def _unmatched_notes(plan: Plan, members: Members, survey: Survey, ids: Ids) -> Iterator[str]:
    total = survey.total
    found = np.unpackbits(np.frombuffer(total.matched, np.uint8), count=len(members.ids))
    row = "row that was kept" if total.rows < total.read else "row"
    for name, unmatched in members.unmatched(pl.Series(found.astype(bool))).items():
        if unmatched.is_empty():
            continue
        _check_spelling(plan, survey, name, unmatched, ids)
        listed, examples = len(members.lists[name]), listing(unmatched[:5])
        if len(unmatched) == listed:
            raise MvpipeError(
                f"members.{name}: its ids, such as {examples}, match no {row} in {plan.name}. "
                f"Check that the column {plan.id} holds the same kind of id, spelt the same way."
                + f" If the list has several columns, name that of the ids {plan.id}."
                * (" " in unmatched[0])
            )
        yield (
            f"Ids in the list of {name} that match no {row}: "
            f"{len(unmatched):,} of {listed:,}, as {examples}."
        )


def _bare(ids: pl.Series) -> pl.Series:
    """Whole numbers without leading zeros or separators, and null for other ids."""
    digits = ids.str.normalize("NFKC")
    is_number = digits.str.contains(r"^([0-9]+|[0-9]{1,3}([,.'\s][0-9]{3})+)$")
    return digits.set(~is_number, None).str.replace_all(r"^0+|\D", "")


def _check_spelling(plan: Plan, survey: Survey, name: str, unmatched: pl.Series, ids: Ids) -> None:
    """A spreadsheet writes 0042 as 42, or 1234 as 1,234, and leaves other ids: a half match."""
    bare = _bare(unmatched)
    doubtful = bare != unmatched if survey.total.id_types else bare.is_not_null()
    unmatched, bare = unmatched.filter(doubtful), bare.filter(doubtful)
    for batch in ids() if len(bare) else ():
        text = batch.cast(pl.String)
        if len(near := text.filter(_bare(text).is_in(bare.implode()))):
            listed = unmatched.filter(bare == _bare(near)[0])[0]
            raise MvpipeError(
                f'members.{name} lists "{listed}" where {plan.name} has "{near[0]}". Ids must '
                "match exactly: give them the same leading zeros and no thousands separators."
            )
