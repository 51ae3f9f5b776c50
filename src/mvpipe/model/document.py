"""A model's JSON file, and the checks that make it safe to use one from anywhere."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from mvpipe.catalog.expressions import raw_columns
from mvpipe.catalog.features import MAX_FEATURES
from mvpipe.catalog.names import resolve
from mvpipe.config import Loss, Positive, Section
from mvpipe.errors import MvpipeError, NotEstimableError
from mvpipe.stats.covariance import is_regular, standardise, variances
from mvpipe.stats.discriminant import Kind

FORMAT = 1

Number = Annotated[float, Field(gt=-1e300, lt=1e300)]


class Part(Section):
    model_config = ConfigDict(allow_inf_nan=False)


class Input(Part):
    """A raw column. `range` is that of its values in the catalog that was fitted."""

    unit: str = ""
    range: tuple[float, float] | None = None


class Cut(Part):
    period: Positive
    cut: Number


class ClassNormals(Part):
    classes: list[str]
    means: list[list[Number]]
    covariances: list[list[list[Number]]]

    def check(self, key: str, classes: list[str], p: int, *, shared: bool) -> None:
        k = len(self.classes)
        if not k or self.classes != [name for name in classes if name in self.classes]:
            raise ValueError(f"{key}.classes should be some of the model's classes, in their order")
        _check_shape(f"{key}.means", self.means, k, p)
        _check_shape(f"{key}.covariances", self.covariances, 1 if shared else k, p, p)
        matrices = np.reshape(self.covariances, (len(self.covariances), p, p))
        correlations = standardise(matrices)[1]
        proper = np.allclose(correlations, correlations.mT) and (variances(matrices) > 0).all()
        if not (proper and is_regular(matrices).all()):
            raise ValueError(f"{key}.covariances should be symmetric and positive definite")


class SavedDiscriminant(ClassNormals):
    priors: list[Positive]
    costs: list[list[Loss]] | None = None


class SavedShells(ClassNormals):
    sizes: list[Annotated[float, Field(lt=1e15)]]


class Document(Part):
    """docs/models.md explains each key."""

    format: int = FORMAT
    kind: Kind
    classes: list[str]
    target: str
    id: str | None = None
    inputs: dict[str, Input]
    missing: list[str] = Field(default_factory=list)
    where: str | None = None
    derive: dict[str, str] = Field(default_factory=dict)
    features: Annotated[list[str], Field(max_length=MAX_FEATURES)]
    angles: dict[str, Cut] = Field(default_factory=dict)
    uncertainties: dict[str, str] = Field(default_factory=dict)
    correlations: list[tuple[str, str, str]] = Field(default_factory=list)
    discriminant: SavedDiscriminant
    shells: SavedShells | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        p, k = len(self.features), len(self.discriminant.classes)
        if len(set(self.classes)) < len(self.classes) or len(set(self.features)) < p:
            raise ValueError("a class or a feature is listed twice")
        _check_among("target", [self.target], "classes", self.classes)
        _check_among("angles", self.angles, "features", self.features)
        _check_among("uncertainties", self.uncertainties, "features", self.features)
        paired = [name for *pair, _ in self.correlations for name in pair]
        _check_among("correlations", paired, "uncertainties", self.uncertainties)
        errors = [*self.uncertainties.values(), *(column for *_, column in self.correlations)]
        _check_among("features", self.features + errors, "columns", [*self.inputs, *self.derive])
        for name in raw_columns(self.features + errors, self.derive):
            resolve(name, self.inputs, "inputs")
        if k < 2:
            raise ValueError("discriminant.classes should name two classes or more")
        self.discriminant.check("discriminant", self.classes, p, shared=self.kind == "lda")
        _check_shape("discriminant.priors", self.discriminant.priors, k)
        if self.discriminant.costs is not None:
            _check_shape("discriminant.costs", self.discriminant.costs, k, k)
        if self.shells:
            self.shells.check("shells", self.classes, p, shared=False)
            _check_shape("shells.sizes", self.shells.sizes, len(self.shells.classes))
            if not 0 < p < min(self.shells.sizes):
                raise ValueError("shells.sizes should exceed the number of features")
        return self

    def write(self, path: Path) -> None:
        _write(self.model_dump(), path)

    @classmethod
    def read(cls, path: Path) -> Self:
        remedy = "Give the lda.json or qda.json that a run wrote."
        try:
            with path.open("rb") as file:  # a catalog given by mistake may be huge
                is_object = b"{" in file.read(64).lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")[:1]
            values = json.loads(path.read_bytes()) if is_object else {}
        except OSError as error:
            raise MvpipeError(f"{path}: {error.strerror}. {remedy}") from None
        except (ValueError, RecursionError) as error:
            raise MvpipeError(f"{path} is damaged, and not valid JSON: {error}. {remedy}") from None
        format = values.get("format")
        if isinstance(format, int) and format > FORMAT:
            raise MvpipeError(
                f"{path} has format {format}, and this mvpipe reads up to format {FORMAT}. "
                "Install a newer mvpipe."
            )
        if format != FORMAT or "kind" not in values:
            raise MvpipeError(f"{path} is not an mvpipe model. {remedy}")
        if "not_estimable" in values:
            reason = values["not_estimable"]
            raise NotEstimableError(f"{path} holds no model, as none could be fitted. {reason}")
        try:
            return cls.parse(values, f"{path} is damaged or was edited")
        except MvpipeError as error:
            raise MvpipeError(f"{error}\nUndo the change, or run the analysis again.") from None


def save_refusal(kind: Kind, reason: str, path: Path) -> None:
    """In place of a model that cannot be fitted, a file whose loading raises the reason."""
    _write({"format": FORMAT, "kind": kind, "not_estimable": reason}, path)


def _write(values: dict[str, Any], path: Path) -> None:
    text = json.dumps(values, indent=2, ensure_ascii=False, allow_nan=False)
    # One line for each list of numbers. No string holds a line break, so none can match.
    text = re.sub(r"\[\n([-+.,e0-9\s]+)\]", lambda row: f"[{' '.join(row[1].split())}]", text)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(f"{text}\n".encode())


def _check_shape(key: str, values: list[Any], *shape: int) -> None:
    level = [values]
    for size in shape:
        if any(len(entries) != size for entries in level):
            raise ValueError(f"{key} should hold {' × '.join(map(str, shape))} numbers")
        level = [entry for entries in level for entry in entries]


def _check_among(key: str, names: Collection[str], others: str, known: Collection[str]) -> None:
    if strays := [name for name in names if name not in known]:
        raise ValueError(f'{key}: "{strays[0]}" is not among the {others}')
