"""The values that a catalog may hold, as a pandera schema."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from mvpipe.catalog.names import col
from mvpipe.catalog.roles import Roles
from mvpipe.catalog.source import FAULTS, Column


@dataclass(frozen=True)
class Rule:
    """These columns are finite and within [low, high]; `reason` says what a value is otherwise."""

    columns: tuple[str, ...]
    reason: str
    low: float = -math.inf
    high: float = math.inf

    def met_by(self, values: pl.Expr) -> pl.Expr:
        if math.isinf(self.low) and math.isinf(self.high):
            return values.is_finite().fill_null(True)
        return values.is_between(self.low, self.high).fill_null(True)

    def met(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.select(pl.all_horizontal(self.met_by(col(*self.columns))).alias("met"))


def rules_for(
    columns: Sequence[Column],
    ranges: dict[str, tuple[float | None, float | None]],
    errors: dict[str, str],
    correlations: Sequence[tuple[str, str, str]],
) -> tuple[Rule, ...]:
    """The user's ranges, and for other columns the limits that their meaning sets."""
    roles = Roles(columns)
    limits: dict[tuple[str, float, float], list[str]] = {}
    for column in columns:
        name = column.name
        if column.dtype.is_float():
            limits.setdefault(("is not finite", -math.inf, math.inf), []).append(name)
        if not column.dtype.is_numeric():
            continue
        if name in ranges:
            low, high = ranges[name]
            low, high = -math.inf if low is None else low, math.inf if high is None else high
            limit = (f"is outside its range, {low:.10g} to {high:.10g}", low, high)
        elif name in errors.values() or roles.is_error(name):
            limit = ("is negative, which an uncertainty cannot be", 0, math.inf)
        elif any(name == correlation for _, _, correlation in correlations):
            limit = ("is outside the range of a correlation, -1 to 1", -1, 1)
        elif roles.is_declination(name):
            pole = roles.turn(name) / 4
            limit = (f"is outside the range of a declination, -{pole:g} to {pole:g}", -pole, pole)
        else:
            continue
        limits.setdefault(limit, []).append(name)
    return tuple(Rule(tuple(names), *limit) for limit, names in limits.items())


class Validator:
    """pandera charges by the check, so each rule is one check however many columns it covers."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        import pandera.polars as pa
        from pandera.config import ValidationDepth, config_context

        checks = [
            pa.Check(lambda data, rule=rule: rule.met(data.lazyframe), error=rule.reason)
            for rule in rules
        ]
        # The context overrides any environment variable that would turn the checks off.
        self._validate = config_context(True, ValidationDepth.SCHEMA_AND_DATA)(
            pa.DataFrameSchema(checks=checks).validate
        )
        self._failure = pa.errors.SchemaError
        self._rules = rules

    def faults(self, table: pl.DataFrame) -> pl.DataFrame:
        """The cells that break a rule, in the form of `Chunk.faults`."""
        faults = pl.DataFrame(schema=FAULTS)
        try:
            self._validate(table)
        except self._failure:
            cells = (_broken(table, rule, name) for rule in self._rules for name in rule.columns)
            return pl.concat([faults, *cells])
        return faults


def _broken(table: pl.DataFrame, rule: Rule, name: str) -> pl.DataFrame:
    cells = table[name].alias("value").to_frame().with_row_index("row")
    broken = cells.filter(~rule.met_by(pl.col("value")))
    described = broken.select("row", column=pl.lit(name), value="value", reason=pl.lit(rule.reason))
    return described.cast(FAULTS)
