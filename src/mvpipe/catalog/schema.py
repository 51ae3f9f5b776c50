"""The values that a catalog may hold, as a pandera schema."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from mvpipe.catalog.names import col
from mvpipe.catalog.source import FAULTS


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
