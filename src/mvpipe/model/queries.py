"""A model as queries that an archive can run. All are centred, so offsets cost no digits."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvpipe.catalog.expressions import steps_behind
from mvpipe.errors import MvpipeError, listing
from mvpipe.model.adql import (
    bounded,
    identifier,
    number,
    require_size,
    shifted,
    total,
    translate,
)
from mvpipe.model.fitted import Model
from mvpipe.stats.normals import Normals
from mvpipe.stats.typicality import shell_radius_squared

TABLE = "my_table"
EXPONENT = 600  # beyond this, EXP overflows or underflows, and servers stop at either


@dataclass(frozen=True)
class Queries:
    """Conditions say `<`, because a server may hold NaN to be greater than any number."""

    model: Model
    level: float = 0.999
    table: str = TABLE

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise MvpipeError(f"level: {self.level:g} is not between 0 and 1. For 99%, give 0.99.")
        if not re.fullmatch(r"[A-Za-z]\w*(\.[A-Za-z]\w*){0,2}", self.table, re.ASCII):
            raise MvpipeError(f'table: "{self.table}" is not a name like gaiadr3.gaia_source.')

    def script(self) -> str:
        """Every query, each under a comment that says what it gives."""
        model, target = self.model, self.model.target
        shell = f"{100 * self.level:.10g}% shell of {target}"
        lda = " They leave out a term that all classes share." if model.kind == "lda" else ""
        queries = {
            f"functions: for each class, log prior + log density, up to a constant.{lda}": (
                self.functions()
            ),
            f"class: the rows that the model assigns to {target}.": self._rows(self.assigned()),
            f"shell: the rows within the {shell}.": self._rows(self.shell()),
            f"halo: the rows within that shell where {target} is also the densest class, priors "
            "aside. Known members are among them.": self._rows(self.shell() and self.densest()),
        }
        absent = _comment(f"There is no such query, as {target} has no covariance of its own.")
        parts = (f"{_comment(about)}\n{query or absent}" for about, query in queries.items())
        return "\n\n".join(["\n".join(map(_comment, self._preface())), *parts]) + "\n"

    def functions(self) -> str:
        saved = self.model.document
        columns = [_column(saved.id)] if saved.id and saved.id not in saved.derive else ["t.*"]
        for name, function in zip(saved.discriminant.classes, self._functions, strict=True):
            columns.append(f"{function} AS {identifier(f'{saved.kind}_function_{name}')}")
        return self._query(",\n  ".join(columns), [])

    def assigned(self) -> list[str]:
        """Conditions that no other class has a lower expected cost than the target."""
        model, names = self.model.discriminant, self.model.document.discriminant.classes
        if self.model.target not in names:
            return []
        own = names.index(self.model.target)
        costs = 1 - np.eye(len(names)) if model.costs is None else model.costs
        conditions = []
        for rival in (k for k in range(len(names)) if k != own):
            # The target wins where Σ saving × posterior is positive; ties go to the first class.
            savings, less = costs[:, rival] - costs[:, own], "<=" if own < rival else "<"
            gains, losses = (np.flatnonzero(sign * savings > 0).tolist() for sign in (1, -1))
            if not (len(gains) and len(losses)):
                wins = len(gains) or (not len(losses) and own < rival)
                conditions.append("1 = 1" if wins else "1 = 0")
            elif len(gains) == len(losses) == 1:
                limit = np.log(savings[gains[0]] / -savings[losses[0]])
                conditions.append(f"{self._log_odds(losses[0], gains[0])} {less} {number(limit)}")
            elif len(gains) == 1 or len(losses) == 1:
                # In units of the posterior that is alone on its side, which is then exactly 1.
                unit, others = (gains[0], losses) if len(gains) == 1 else (losses[0], gains)
                terms = ((-savings[k], _exp(self._log_odds(k, unit))) for k in others)
                conditions.append(f"{total(terms)} {less} {number(savings[unit])}")
            else:
                raise MvpipeError(
                    f"under its costs, the choice between {names[own]} and {names[rival]} weighs "
                    "one sum of posteriors against another, which ADQL cannot compute safely. "
                    "Fit again with simpler costs, or use predict."
                )
            require_size(sum(map(len, conditions)))
        return conditions

    def shell(self) -> list[str]:
        """The condition that the typicality for the target is above 1 − level."""
        shells, saved = self.model.shells, self.model.document.shells
        if shells is None or saved is None or self.model.target not in saved.classes:
            return []
        own = saved.classes.index(self.model.target)
        radius = shell_radius_squared(self.level, shells.sizes[own], len(shells.columns))
        if not np.isfinite(radius):
            return ["1 = 1"]
        return [f"{self._distance_squared(shells.normals, own)} < {number(float(radius))}"]

    def densest(self) -> list[str]:
        """The conditions of the halo's shell rule, for a target that has a shell."""
        shells, saved = self.model.shells, self.model.document.shells
        assert shells is not None and saved is not None
        normals, own = shells.normals, saved.classes.index(self.model.target)
        conditions, distance = self.shell(), self._distance_squared(normals, own)
        for k in (k for k in range(len(saved.classes)) if k != own):
            limit = number(normals.log_determinants[k] - normals.log_determinants[own])
            conditions.append(f"{distance}\n  - {self._distance_squared(normals, k)} < {limit}")
            require_size(sum(map(len, conditions)))
        return conditions

    def _preface(self) -> Iterator[str]:
        saved = self.model.document
        inputs = (f"{n} [{c.unit}]" if c.unit else n for n, c in saved.inputs.items())
        yield f"{saved.kind.upper()} of {listing(saved.classes)}, on {listing(inputs, 100)}."
        yield "Run one query at a time" + (
            f", with the name of your table in place of {TABLE}." if self.table == TABLE else "."
        )
        yield (
            "A row with NULL in any of these columns has NULL functions and is never selected, "
            "whereas mvpipe predict scores it on the features that it has."
        )
        if saved.where:
            yield f"The model was fitted to the rows where {saved.where}. That is not applied here."

    def _rows(self, conditions: list[str]) -> str | None:
        return self._query("t.*", conditions) if conditions else None

    def _query(self, columns: str, conditions: list[str]) -> str:
        where = "\nAND ".join([*self._not_placeholders(), *conditions])
        query = f"SELECT {columns}\nFROM {self.table} AS t"
        return bounded(f"{query}\nWHERE {where};" if where else f"{query};")

    def _not_placeholders(self) -> Iterator[str]:
        values = []
        for word in self.model.document.missing:
            with suppress(ValueError):
                values.append(float(word))
        for column in map(_column, self.model.document.inputs):
            for value in filter(np.isfinite, values):
                with np.errstate(over="ignore"):
                    single = float(np.float32(value))  # the column may be in either precision
                for form in dict.fromkeys(filter(np.isfinite, (value, single))):
                    yield f"{column} <> {number(form)}"

    @cached_property
    def _features(self) -> list[str]:
        features = self.model.features
        if features.uncertainties:
            raise MvpipeError(
                "it scores each row under that row's own error covariance, and ADQL cannot invert "
                "a matrix. Export a fit without uncertainties, and run predict on what it selects."
            )
        if not features.names:
            raise MvpipeError("stepwise selection left it no features.")
        columns = {name: _column(name) for name in self.model.document.inputs}
        for name, text in steps_behind(features.names, features.derive).items():
            columns[name] = translate(name, text, columns)
        for name, angle in features.angles.items():
            turns = f"FLOOR({shifted(columns[name], angle.cut)} / {number(angle.period)})"
            columns[name] = f"({columns[name]} - {number(angle.period)} * {turns})"
        return [columns[name] for name in features.names]

    @cached_property
    def _functions(self) -> list[str]:
        model = self.model.discriminant
        normals = model.normals
        if normals.shared:
            linear, terms = model.functions(normals.centre), self._centred(normals.centre)
            rows = zip(linear.constants, linear.linear, strict=True)
            return [f"({total([(c, ''), *zip(w, terms, strict=True)])})" for c, w in rows]
        constants, functions = np.log(model.priors) - 0.5 * normals.log_determinants, []
        for k, constant in enumerate(constants):
            functions.append(f"({number(constant)} - 0.5 * {self._distance_squared(normals, k)})")
            require_size(sum(map(len, functions)))
        return functions

    def _log_odds(self, first: int, second: int) -> str:
        return f"({self._functions[first]}\n  - {self._functions[second]})"

    def _distance_squared(self, normals: Normals, k: int) -> str:
        """A sum of squares of whitened features, in which nothing large cancels."""
        terms = self._centred(normals.means[k])
        require_size(sum(map(len, terms)) * len(terms) // 2)
        rows = (
            zip(row[: i + 1], terms, strict=False) for i, row in enumerate(normals.whiteners[k])
        )
        return "(\n    " + "\n    + ".join(f"POWER({total(row)}, 2)" for row in rows) + ")"

    def _centred(self, origin: np.ndarray) -> list[str]:
        return [shifted(term, value) for term, value in zip(self._features, origin, strict=True)]


def _column(name: str) -> str:
    return f"t.{identifier(name)}"  # SQLite takes an unknown name with no table for a string


def _exp(term: str) -> str:
    """EXP of the term clipped to ±EXPONENT, which ADQL can say only with ABS."""
    return f"EXP(0.5 * (ABS({term} + {EXPONENT}) - ABS({term} - {EXPONENT})))"


def _comment(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.fill(printable, 100, initial_indent="-- ", subsequent_indent="-- ")
