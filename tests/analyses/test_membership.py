import numpy as np
import polars as pl
import pytest
from populations import classes, hyades, iris, with_hyades_labels

from mvpipe import analyses
from mvpipe.catalog.reading import read_catalog
from mvpipe.errors import MvpipeError


@pytest.fixture(scope="module")
def rho_oph(shared):
    folder = shared / "catalogs/rho_oph"
    field, members = (read_catalog(folder / f) for f in ("gaia_dr2_field-result.vot", "tab_3.vot"))
    ids = members["source_id"].cast(pl.String).to_list()
    return field, field["source_id"].cast(pl.String).is_in(ids)


def test_the_halo_of_the_hyades():
    halo = analyses.halo(*hyades())
    assert (halo.target, len(halo)) == ("Hyades", 67)
    assert (halo.counts["lda"], halo.counts["qda"]) == (17, 59)
    assert (np.diff(halo.distance_squared) >= 0).all()
    assert halo.share[0] == 1 > 0.8 > halo.share[-1]
    assert repr(halo).endswith("and 57 more")


def test_the_halos_of_the_1997_catalog(shared):
    table = read_catalog(shared / "catalogs/HIP_star.dat")
    assert len(analyses.halo(*with_hyades_labels(table))) == 2
    damage = "CASE WHEN RA >= 100 AND ABS(DE) >= 10 THEN ABS(DE) % 10 ELSE DE END"
    published = with_hyades_labels(table.with_columns(DE=pl.sql_expr(damage)))
    assert len(analyses.halo(*published, rule="lda")) == 35


def test_the_halo_of_rho_oph(rho_oph):
    field, y = rho_oph
    assert len(analyses.halo(field["ra", "dec", "parallax", "pmra", "pmdec"], y)) == 313


def test_rho_oph_with_its_errors(rho_oph):
    field, y = rho_oph
    x, errors = (
        field["parallax", "pmra", "pmdec"],
        field["parallax_error", "pmra_error", "pmdec_error"],
    )
    plain, noisy = analyses.halo(x, y), analyses.halo(x, y, uncertainties=errors)
    assert set(plain.rows) != set(noisy.rows)
    assert len(np.intersect1d(plain.rows, noisy.rows)) > 0.85 * len(plain)
    assert np.isnan(noisy.share).all()


def test_a_member_list_alone_finds_the_hidden_members():
    random = np.random.default_rng(0)
    x = np.vstack([random.normal(size=(150, 3)), random.uniform(20, 90, (500, 3))])
    x[[0, 100], 1] = np.nan  # a listed member is no candidate for having a gap; a hidden one is
    halo = analyses.halo(x, ["cluster"] * 100 + [None] * 550)
    assert sorted(halo.rows) == list(range(100, 150))
    assert halo.counts == {"shell": 50}
    assert halo.expected_by_chance is None


def test_a_robust_shell_is_not_swollen_by_false_members():
    random = np.random.default_rng(0)
    x = np.vstack([random.normal(size=(200, 3)), random.uniform(-30, 30, (20_000, 3))])
    clean, polluted = (np.arange(len(x)) < members for members in (200, 222))
    expected = len(analyses.halo(x, clean))
    assert len(analyses.halo(x, polluted, robust=True)) == pytest.approx(expected, abs=3)
    assert len(analyses.halo(x, polluted)) > 10 * expected


def test_suspects_name_a_wrong_label():
    x, y = iris()
    found = analyses.suspects(x, y.clone().scatter(7, "virginica"))
    assert (found.rows[0], found.label[0], found.choice[0]) == (7, "virginica", "setosa")
    assert repr(found).startswith("1 mislabelled, 1 atypical")
    assert len(analyses.suspects(x, y)) == 0


def test_suspects_without_labels_are_outliers():
    x = classes([100])[0]
    x[40] += 9
    assert analyses.suspects(x).rows.tolist() == [40]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "shel"}, 'mean "shell"'),
        ({"level": 99}, "between 0 and 1"),
        ({"target": 2}, "few"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(MvpipeError, match=message):
        analyses.halo(*classes([30, 30, 2]), **options)
