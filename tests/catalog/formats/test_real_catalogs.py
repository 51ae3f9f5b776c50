import pytest

from mvpipe.catalog.inspection import inspect_catalog
from mvpipe.catalog.reading import read_catalog
from mvpipe.errors import MvpipeError

# Shape, then for some columns the number of gaps or the count of each value.
CATALOGS = {
    "HIP_star.dat": (2719, 9, {"B-V": 41}),
    "HIP_star_commas.dat": (2719, 9, {"B-V": 41}),
    "rho_oph/gaia_dr2_field-result.vot": (2814, 32, {"radial_velocity": 2539}),
    "rho_oph/tab_3.dat": (532, 8, {}),
    "rho_oph/tab_3.vot": (532, 8, {}),
    "cds_vizier/table1.dat": (15, 18, {}),
    "cds_vizier/table5.dat.gz": (49, 10, {}),
    "vizier_cepheids_tab.tsv": (
        204,
        10,
        {"Type": {"FU": 118, "FO": 69, "FA": 8, "DM": 8, "BR": 1}},
    ),
    "vizier_gaia_edr3_semicolon.tsv:1": (1596, 42, {}),
    "vizier_gaia_edr3_semicolon.tsv:2": (13, 21, {}),
    "vizier_gaia_edr3_semicolon.tsv:3": (4, 15, {}),
    "vizier_arp_pipe.tsv:1": (338, 12, {}),
    "vizier_arp_pipe.tsv:2": (592, 13, {}),
    "vizier_kang2010.xml": (50, 22, {}),
    "mrt_cruz2018.txt": (19, 13, {}),
    "gaia_hyades_oh2020.csv": (1103, 14, {"fit_group": {"cl": 400, "tails": 703}}),
    "gaia_dr3-result.ecsv": (5, 153, {}),
    "gaia_dr3_pleiades_head.fits": (20000, 9, {"pmra": 2595}),
    "gaia_praesepe.xlsx": (715, 17, {}),
    "sdss_table1_header.csv": (18, 7, {}),
    "sdss_sentinels.csv": (20000, 7, {}),
    "ipac_irsa_most.tbl": (12, 14, {}),
    "commented_header_ogle.txt": (1, 11, {}),
    "higgs_sig_bkg.root:sig_tree": (1000, 29, {}),
    "higgs_sig_bkg.root:bkg_tree": (1000, 29, {}),
    "magic04.data": (19020, 11, {}),
    "wine.data": (178, 14, {}),
    "penguins.csv": (344, 8, {"body_mass_g": 2}),
    "crabs_semicolon_decimal_comma.csv": (200, 8, {"sp": {"B": 100, "O": 100}}),
    "iris_uci.data": (150, 5, {}),
    "nbi_iris.txt": (150, 5, {}),
    "r_write_table_profiling.txt": (1067, 4, {"type": {"resident": 761, "tourist": 306}}),
}


@pytest.mark.filterwarnings("ignore:.*table5.dat.gz has 49 rows")
@pytest.mark.parametrize("name", CATALOGS)
def test_shape_and_facts(shared, name):
    rows, columns, facts = CATALOGS[name]
    table = read_catalog(shared / "catalogs" / name)
    assert table.shape == (rows, columns)
    for column, fact in facts.items():
        counts = dict(table[column].value_counts().rows())
        assert fact == (counts if isinstance(fact, dict) else counts[None])


def test_gaia_ids_match_across_formats(shared):
    folder = shared / "catalogs/rho_oph"
    members = set(read_catalog(folder / "tab_3.dat")["source_ID"])
    assert len(members) == 532
    assert members == set(read_catalog(folder / "tab_3.vot")["source_id"])
    assert members < set(read_catalog(folder / "gaia_dr2_field-result.vot")["source_id"])


def test_run_headers_among_rows_stop_reading_but_not_inspection(shared):
    path = shared / "catalogs/nbi_atlas_testbeam_2GeV_head.txt"
    with pytest.raises(MvpipeError, match=r"line \d+"):
        read_catalog(path)
    assert inspect_catalog(path).unreadable > 0
