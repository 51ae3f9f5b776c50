"""The settings of an analysis: one typed model, and the only place for defaults."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from mvpipe.errors import MvpipeError, suggest


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _as_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float | Path) else value


def _as_count(value: object) -> object:
    return float(str(value)) if re.fullmatch(r"[0-9.]+[eE]\+?[0-9]+", str(value)) else value


def _distinct(names: list[str]) -> list[str]:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f'"{repeated[0]}" is listed twice')
    return names


# YAML reads the class `1` as a number, and people write one name where a list is allowed.
Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
Names = Annotated[Texts, AfterValidator(_distinct), Field(min_length=1)]
Share = Annotated[float, Field(gt=0, lt=1)]
Shares = Annotated[list[Share], BeforeValidator(_as_list)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Loss = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Classifier = Literal["logistic", "knn", "tree", "svm", "mlp"]
HaloRule = Literal["shell", "lda", "qda", "nearer"]


class Section(BaseModel):
    """A block of settings that refuses unknown keys, suggesting the nearest known one."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        for key in values:
            if key not in cls.model_fields:
                raise ValueError(f'unknown key "{key}". {suggest(str(key), cls.model_fields)}')
        # A key whose entries are all commented out is as good as absent.
        return {key: value for key, value in values.items() if value is not None or key == "others"}

    @classmethod
    def parse(cls, values: object, where: str = "Settings") -> Self:
        """Validate, turning pydantic's report into one message that starts with `where`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise MvpipeError(f"{where}: {_first_problem(error, values)}") from None


class Read(Section):
    """Overrides of what is otherwise worked out from the file."""

    format: str | None = None
    separator: str | None = None
    columns: Names | None = None
    encoding: str = "utf-8"
    missing: Texts = []
    readme: Text | None = None
    table: int | str | None = None


class Bootstrap(Section):
    replicates: Annotated[int, Field(ge=0, le=10_000)] = 200


class Halo(Section):
    rule: HaloRule = "shell"
    level: Share = 0.999


class Selection(Section):
    purity: Shares = [0.95]
    efficiency: Shares = [0.95]


class Pca(Section):
    scale: bool = True


class Figures(Section):
    formats: Annotated[list[Literal["png", "pdf", "svg"]], BeforeValidator(_as_list)] = ["png"]


class Analysis(Section):
    """One catalog and what to do with it; docs/config.md explains each key."""

    catalog: dict[Text, Names] | Names
    source: Text | None = None
    read: Read = Field(default_factory=Read)
    id: Text | None = None
    label: Names | None = None
    members: dict[Text, Text] = {}
    others: Text | None = "field"
    features: Names | None = None
    derive: dict[Text, Text] = {}
    where: Text | None = None
    units: dict[Text, Text] = {}
    ranges: dict[Text, tuple[float | None, float | None]] = {}
    on_invalid: Literal["stop", "quarantine"] = "stop"
    weight: Text | None = None
    uncertainties: dict[Text, Text] = {}
    correlations: list[tuple[Text, Text, Text]] = []
    angles: dict[Text, Positive] | None = None
    target: Text | None = None
    priors: dict[Text, Positive] | Literal["proportional", "equal"] = "proportional"
    costs: dict[Text, dict[Text, Loss]] = {}
    covariance: Literal["unbiased", "mle"] = "unbiased"
    null_mean: dict[Text, Annotated[float, Field(allow_inf_nan=False)]] = {}
    shrinkage: Annotated[float, Field(ge=0, le=1)] | Literal["auto"] = 0.0
    stepwise: bool = False
    robust: bool = False
    bootstrap: Bootstrap = Field(default_factory=Bootstrap)
    halo: Halo = Field(default_factory=Halo)
    selection: Selection = Field(default_factory=Selection)
    pca: Pca = Field(default_factory=Pca)
    compare: Annotated[list[Classifier], BeforeValidator(_as_list)] = []
    figures: Figures = Field(default_factory=Figures)
    shard_rows: Annotated[int, BeforeValidator(_as_count), Field(gt=0)] = 5_000_000
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sources = {
            "label": self.label,
            "members": self.members,
            "a catalog for each class": isinstance(self.catalog, dict),
        }
        if len(given := [name for name, value in sources.items() if value]) > 1:
            raise ValueError(f"classes come from both {given[0]} and {given[1]}; keep one")
        for column, (low, high) in self.ranges.items():
            if low is not None and high is not None and low > high:
                raise ValueError(f"the range of {column} runs from {low:g} down to {high:g}")
        return self


def refitted_steps(settings: object) -> list[str]:
    """Those that are on, in an analysis or an estimator, of the steps that each fold must repeat.

    With any of them the jackknife and the bootstrap have no closed form.
    """
    steps = ("shrinkage", "stepwise", "robust", "uncertainties")
    return [name for name in steps if getattr(settings, name, None)]


def _folder_name(name: str) -> str:
    if not name or name.startswith(".") or set(name) & set("/\\\0\n"):
        raise ValueError("an analysis names a folder, so it has no slash and no leading dot")
    return name


class Config(Section):
    """A config file: analyses by name, and the folder that gets one subfolder for each."""

    analyses: Annotated[
        dict[Annotated[Text, AfterValidator(_folder_name)], Analysis], Field(min_length=1)
    ]
    out: Text = "results"

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            values = yaml.load(path.read_bytes(), _Loader)
        except OSError as error:
            raise MvpipeError(f"{path}: {error.strerror}.") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            problem = ", ".join(filter(None, [error.context, error.problem]))
            raise MvpipeError(f"{path}, line {line} is not valid YAML: {problem}.") from None
        except yaml.YAMLError:
            raise MvpipeError(f"{path} is not UTF-8 text. Save it as that.") from None
        return cls.parse(values, str(path))

    def as_yaml(self) -> str:
        """The text of a file that loads as this config."""
        values = self.model_dump(exclude_defaults=True)
        return yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None)


class _Loader(yaml.SafeLoader):
    """YAML that loses nothing: a key cannot repeat, and a class named `no` or `01` keeps its name.

    Numbers and flags stay as typed, and the model converts those that it expects.
    """

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f'the key "{key.value}" is given twice'
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return node

    def construct_as_typed(self, node: yaml.ScalarNode) -> object:
        if re.fullmatch(r"0|[1-9][0-9]{0,30}", node.value):
            return int(node.value)
        return node.value.replace(".", "") if ".inf" in node.value.lower() else node.value


for _kind in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", _Loader.construct_as_typed)


def _first_problem(error: ValidationError, values: Any) -> str:
    """The first faulty key, by its path in the user's file, and everything that it may be."""
    problems: dict[str, list[str]] = {}
    for problem in error.errors():
        # pydantic's path also names the branches of unions, which are not in the file.
        keys, value = [], values
        for key in problem["loc"]:
            if isinstance(value, Mapping) and key in value:
                keys.append(str(key))
                value = value[key]
        message = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
        if problem["type"] == "missing" and isinstance(value, Mapping):
            message = f'the key "{problem["loc"][-1]}" is required'
        elif problem["type"] == "model_type":
            message = "should be a mapping of keys to values"
        problems.setdefault(".".join(keys), []).append(message.rstrip("."))
    path, messages = next(iter(problems.items()))
    text = ", or ".join(dict.fromkeys(messages))
    return (f"{path}: " if path else "") + text + ("" if text.endswith("?") else ".")
