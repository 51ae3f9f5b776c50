"""Time each operation beside its fastest peer on the same data, and print a table of ratios.

python benchmarks/run.py                          # everything
python benchmarks/run.py "qda fit" jackknife      # the operations with these words
python benchmarks/run.py predict --shape 20000 500 3
"""

import argparse
import secrets
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import operations
from cases import BOOTSTRAP_SHAPES, SHAPES, SMALL, Case, random_cases

from mvpipe.stats.passes import cores


@dataclass(frozen=True)
class Operation:
    """`floor` is the least ratio that is wanted on the standard shapes; `wide`, at 100 features."""

    race: Callable[[Case], operations.Race]
    floor: float
    wide: float | None = None
    shapes: list[tuple[int, int, int]] = field(default_factory=SHAPES.copy)

    def floor_for(self, case: Case) -> float | None:
        if case not in [Case(*shape) for shape in self.shapes]:
            return None
        return 1 if case.rows == SMALL else (case.features == 100 and self.wide) or self.floor


OPERATIONS = {
    "LDA fit": Operation(partial(operations.fit, "lda"), 8, 5),
    "QDA fit": Operation(partial(operations.fit, "qda"), 6, 5),
    "LDA predict": Operation(partial(operations.predict, "lda"), 1),
    "QDA predict": Operation(partial(operations.predict, "qda"), 4, 2.5),
    "PCA fit": Operation(operations.fit_pca, 1.5),
    "LDA jackknife": Operation(partial(operations.jackknife, "lda"), 15),
    "QDA jackknife": Operation(partial(operations.jackknife, "qda"), 15),
    "LDA bootstrap": Operation(partial(operations.bootstrap, "lda"), 35, shapes=BOOTSTRAP_SHAPES),
    "QDA bootstrap": Operation(partial(operations.bootstrap, "qda"), 35, shapes=BOOTSTRAP_SHAPES),
}


def has_mass() -> bool:
    command = ["Rscript", "-e", "library(MASS)"]
    return bool(shutil.which("Rscript")) and not subprocess.run(command, check=False).returncode


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", help="run only operations whose name holds one")
    parser.add_argument("--shape", nargs=3, type=int, metavar=("ROWS", "FEATURES", "CLASSES"))
    parser.add_argument("--cases", choices=["standard", "random", "all"], default="all")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="of the cases")
    options = parser.parse_args()

    words = [word.lower() for word in options.words] or [""]
    names = [name for name in OPERATIONS if any(word in name.lower() for word in words)]
    if any("jackknife" in name for name in names) and not has_mass():
        print("Skipping the jackknife: its peer needs Rscript on the PATH, with MASS.")
        names = [name for name in names if "jackknife" not in name]
    drawn = [] if options.cases == "standard" else random_cases(3, options.seed)

    print(f"{cores()} cores; random cases from --seed {options.seed}\n")
    print(
        "| Operation | Rows × features × classes | mvpipe, ms | Peer | Peer, ms | Ratio | Floor |"
    )
    print("|---|---|--:|---|--:|--:|--:|")
    for name in names:
        operation = OPERATIONS[name]
        standard = [] if options.cases == "random" else [Case(*s) for s in operation.shapes]
        for case in [Case(*options.shape)] if options.shape else standard + drawn:
            race, floor = operation.race(case), operation.floor_for(case)
            ratio = race.peer_seconds / race.seconds
            verdict = "" if floor is None else f"{floor:g}×" + " missed" * (ratio < floor)
            print(
                f"| {name} | {case} | {race.seconds * 1e3:,.1f} | {race.peer} "
                f"| {race.peer_seconds * 1e3:,.1f} | {ratio:.1f}× | {verdict} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
