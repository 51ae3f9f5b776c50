"""The commands and their flags. Each imports what it needs, so that `--help` is quick."""

import io
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter, validators

from mvpipe.errors import MvpipeError, explain

app = App(
    name="mvpipe",
    help="""Discriminant analysis from a raw catalog to a reproducible report.

    ```
    mvpipe init demo && cd demo
    mvpipe run --config config/config.yaml
    mvpipe run data/iris.csv --label species
    ```
    """,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)


@Parameter(name="*", group="Reading (worked out from the file unless given)")
@dataclass(frozen=True)
class Reading:
    format: str | None = None
    """Such as csv, parquet, fits, votable or root."""
    table: str | None = None
    """The sheet, HDU, tree or table, by name or number."""
    separator: str | None = None
    """What stands between the cells of a text table."""
    columns: str | None = None
    """Names for a table that has no header: a,b,c."""
    missing: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None
    """A value that stands for a gap, such as -99. Repeat the flag for more."""
    encoding: str | None = None
    """Of a text file that is not UTF-8, such as latin-1."""
    readme: str | None = None
    """The CDS ReadMe that describes the file."""

    def keys(self) -> dict[str, Any]:
        return _given(asdict(self) | {"columns": _split(self.columns)})


AS_FOUND = Reading()


@app.command
def run(
    *catalog: str,
    config: Path | None = None,
    label: str | None = None,
    members: list[str] | None = None,
    id: str | None = None,
    features: str | None = None,
    target: str | None = None,
    on_invalid: Literal["stop", "quarantine"] | None = None,
    out: str | None = None,
    cores: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    verbose: bool = False,
    reading: Reading = AS_FOUND,
    snakemake: Annotated[Sequence[str], Parameter(parse=False)] = (),
) -> None:
    """Analyse a catalog, or all the analyses of a config file. What follows `--` goes to Snakemake.

    ```
    mvpipe run flowers.csv --label species --target virginica
    mvpipe run stars.vot --id HIP --members Hyades=members.csv --features RA,DE,pmRA,pmDE
    mvpipe run --config my.yaml --cores 8
    mvpipe run --config my.yaml -- --profile slurm
    ```

    Parameters
    ----------
    catalog
        One or more files or globs. The first names the analysis.
    config
        A config file, in place of a catalog and the flags that describe it.
    label
        The column of classes, or several to join: sp,sex.
    members
        CLASS=FILE, where the file lists the ids of that class. Repeat the flag for more.
    id
        The column that identifies rows.
    features
        The columns to analyse: a,b,c. By default, every measurement.
    target
        The class of interest, for the halo and the selection.
    on_invalid
        Stop at an invalid row (the default), or list it in invalid.csv and go on.
    out
        The folder that gets a subfolder for each analysis. By default, results.
    cores
        By default, all.
    verbose
        Show Snakemake's own output.
    """
    from mvpipe.cli.launch import launch
    from mvpipe.config import Config

    settings = _given(
        {
            "catalog": list(catalog) or None,
            "read": reading.keys() or None,
            "id": id,
            "label": _split(label),
            "members": members and _pairs(members),
            "features": _split(features),
            "target": target,
            "on_invalid": on_invalid,
        }
    )
    if config and settings:
        raise MvpipeError(f'--config gives all the settings. Put "{min(settings)}" in {config}.')
    if config:
        values = Config.load(config).model_dump()
    elif catalog:
        values = {"analyses": {_name(catalog[0]): settings}}
    else:
        raise MvpipeError("Give a catalog, or --config FILE. `mvpipe run --help` has examples.")
    launch(Config.parse(values | _given({"out": out})), cores, verbose, snakemake)


@app.command
def init(folder: Path = Path(), /) -> None:
    """Start a project, with a commented config and the example data.

    ```
    mvpipe init demo && cd demo && mvpipe run --config config/config.yaml
    ```
    """
    from mvpipe.cli.launch import HOME

    patterns = ("config/*.yaml", "data/*.csv", "data/README.md")
    files = {folder / f.relative_to(HOME): f for pattern in patterns for f in HOME.glob(pattern)}
    for copy, file in files.items():
        if os.path.lexists(copy) and copy.read_bytes() != file.read_bytes():
            raise MvpipeError(f"{copy} exists already. Move it, or name another folder.")
    for copy, file in files.items():
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    print(f"The examples are in {folder.absolute()}. From there:\n")
    print("    mvpipe run --config config/config.yaml")


@app.command
def inspect(*catalog: str, reading: Reading = AS_FOUND) -> None:
    """Show how a catalog is read: its format, columns, types, units, gaps and ranges.

    ```
    mvpipe inspect stars.fits
    mvpipe inspect book.xlsx --table Members --missing -99
    ```
    """
    from mvpipe.catalog.inspection import inspect_catalog

    if not catalog:
        raise MvpipeError("Give a catalog: mvpipe inspect FILE.")
    print(inspect_catalog(list(catalog), **reading.keys()))


@app.command
def predict(
    model: Path,
    /,
    *catalog: str,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    row: str | None = None,
    on_invalid: Literal["stop", "quarantine"] = "stop",
    reading: Reading = AS_FOUND,
) -> None:
    """Classify new rows with a saved model.

    ```
    mvpipe predict results/hyades/qda.json new_stars.fits -o classes.parquet
    mvpipe predict results/hyades/qda.json --row RA=66,DE=16,pmRA=110,pmDE=-28
    ```

    Parameters
    ----------
    model
        The lda.json or qda.json of a run.
    catalog
        One or more files or globs.
    output
        The file to write: .parquet or .csv.
    row
        One row, in place of a catalog: NAME=VALUE,...
    on_invalid
        Stop at an invalid row, or give it no scores and the reason in a column named invalid.
    """
    from mvpipe.stages import predict as stage

    if row is not None and not catalog and not output:
        print(stage.predict_row(model, row))
    elif row is None and catalog and output:
        stage.predict(model, list(catalog), output, reading.keys(), quarantine=on_invalid != "stop")
    else:
        raise MvpipeError("Give either a catalog and -o FILE, or --row NAME=VALUE,...")


@app.command
def export(model: Path, /, *, level: float | None = None, table: str | None = None) -> None:
    """Print a model's selection of its target class as SQL that is also ADQL.

    ```
    mvpipe export results/hyades/qda.json --table public.hipparcos
    ```

    Parameters
    ----------
    model
        The lda.json or qda.json of a run.
    level
        The share of the target class that its shell holds. By default, 0.999.
    table
        The table that the queries read, such as gaiadr3.gaia_source.
    """
    from mvpipe.stages import export as stage

    print(stage.export(model, **_given({"level": level, "table": table})))


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack a character such as ×
    words = list(sys.argv[1:] if arguments is None else arguments)
    extra: dict[str, list[str]] = {}
    if words[:1] == ["run"] and "--" in words:
        words, extra = words[: words.index("--")], {"snakemake": words[words.index("--") + 1 :]}
    try:
        command, bound, _ = app.parse_args(words, print_error=True, exit_on_error=True)
        command(*bound.args, **bound.kwargs, **extra)
    except BrokenPipeError:
        os._exit(1)  # whoever read the output has left, so there is nobody to tell
    except (MvpipeError, OSError, MemoryError) as error:
        sys.exit(explain(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _split(names: str | None) -> list[str] | None:
    return None if names is None else [name.strip() for name in names.split(",")]


def _pairs(members: list[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for name, _, file in (pair.partition("=") for pair in members):
        if not name or not file:
            raise MvpipeError(f"--members takes CLASS=FILE, as in --members cluster={name or file}")
        if name in files:
            raise MvpipeError(f"--members names the class {name} twice. Use one list, or a glob.")
        files[name] = file
    return files


def _name(pattern: str) -> str:
    """The stem of the first file, or of the folder that is named."""
    from mvpipe.catalog.formats import expand
    from mvpipe.catalog.formats.files import unpacked_name
    from mvpipe.config import Read

    file, _ = expand([pattern], Read())[0]
    named = Path(pattern).resolve().name if Path(pattern).is_dir() else unpacked_name(file)
    return Path(named).stem.lstrip(".") or "catalog"
