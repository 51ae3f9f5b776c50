"""Saved models as the workflow writes them, through the command line."""

import os
import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
import runs
import sql
from polars.testing import assert_frame_equal
from queryparser.adql import ADQLQueryTranslator

from mvpipe import read_catalog

pytestmark = pytest.mark.slow


def test_predict_on_the_training_catalog_equals_the_scores(tmp_path, stars):
    stars.with_columns(
        ra=pl.col("x").sub(1) % 360,
        y=stars["y"].scatter([3, 50], -9999),
        z=stars["z"].scatter([3, 60], None),
        z_error=np.linspace(0, 0.3, len(stars)),
        y_error=0.1,
        r=0.4,
    ).write_csv(tmp_path / "stars.csv")
    (tmp_path / "my.yaml").write_text(
        """analyses: {small: {
        catalog: stars.csv, id: star, label: kind, read: {missing: -9999}, where: x > -4,
        derive: {w: y / 2 + x}, features: [ra, w, z], uncertainties: {w: y_error, z: z_error},
        correlations: [[w, z, r]], costs: {cluster: {field: 4}}, shard_rows: 200}}"""
    )
    runs.run(tmp_path)
    scores = pl.read_parquet(tmp_path / "results/small/scores")
    assert len(scores) < len(stars) and set(scores["features_used"]) == {1, 2, 3}
    for kind in ("lda", "qda"):
        model = f"results/small/{kind}.json"
        runs.call(tmp_path, "mvpipe", "predict", model, "stars.csv", "-o", "new.parquet")
        found = pl.read_parquet(tmp_path / "new.parquet").filter(stars["x"] > -4)
        assert_frame_equal(found, scores[found.columns], rel_tol=1e-12, abs_tol=1e-12)


def test_the_gaia_tutorial_prints_what_it_says(root, shared, tmp_path):
    page = (root / "docs/gaia-tutorial.md").read_text()
    for given, name in (("gaia_dr2_field-result.vot", "field.vot"), ("tab_3.vot", "members.vot")):
        shutil.copy(shared / "catalogs/rho_oph" / given, tmp_path / name)
    environment = os.environ | {"PATH": f"{runs.BIN}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for language, block in re.findall(r"(?s)```(\w+)\n(.*?)```", page):
        if language == "sql":
            ADQLQueryTranslator(block)
        elif language == "yaml":
            (tmp_path / "errors.yaml").write_text(block)
        elif language == "sh":
            options = {"cwd": tmp_path, "env": environment, "stderr": subprocess.STDOUT}
            printed = subprocess.check_output(["sh", "-ec", block], text=True, **options)
        else:
            for line in block.splitlines():
                assert " ".join(line.split()) in " ".join(printed.split())

    field, halo = read_catalog(tmp_path / "field.vot"), tmp_path / "results/field/halo.csv"
    query = sql.queries((tmp_path / "selection.sql").read_text())["halo"]
    ADQLQueryTranslator(query)
    selected = set(sql.run(query, field, "gaiadr2.gaia_source")["source_id"])
    members = set(read_catalog(tmp_path / "members.vot")["source_id"])
    assert selected - members == set(pl.read_csv(halo)["source_id"])
    assert (pl.read_csv(halo)["bootstrap_share"] >= 0.9).sum() == 283
    assert (halo.parent / "figures/halo_checks.png").exists()
    assert pl.read_csv(tmp_path / "scored.csv")["source_id"].equals(field["source_id"])
