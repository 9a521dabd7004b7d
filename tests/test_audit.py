"""The audit of cohorts whose truth is known."""

import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import cohort_files as files
import rarestrat as rs
from rarestrat.cli import main

N, VARIANTS = 300, 6000
IDS, GROUPS = files.names(N), np.arange(N) % 3
NAMES = np.array(["A", "B", "C"])[GROUPS]


def written(folder, calls, ids=IDS, **columns):
    prefix = files.plink_2(folder / "cohort", ids, files.spread_out(len(calls)), [calls])
    return prefix, files.table(folder / "people.csv", ids, **columns)


def audited(folder, calls, ids=IDS, options=None, **columns):
    return rs.audit_cohort(rs.read_cohort(*written(folder, calls, ids, **columns)), **options or {})


def drifted(fst, seed=1, variants=VARIANTS):
    return files.drifted(np.random.default_rng(seed), GROUPS, variants, fst)


def words(tables):
    return " ".join(tables["verdict"]["text"])


def rare(table):
    return table[table["frequency_class"] == "rare"]


@pytest.fixture(scope="module")
def three_groups(tmp_path_factory):
    calls = drifted(0.02)
    trait = np.random.default_rng(2).normal(2.0 * (GROUPS == 0))
    return calls, audited(tmp_path_factory.mktemp("three"), calls, group=NAMES, trait=trait)


class TestStructure:
    def test_it_is_found_and_fst_is_the_simulated_one(self, three_groups):
        _, tables = three_groups
        assert words(tables).startswith("The rare variants are stratified.")
        fst = tables["fst"]
        assert (abs(fst["fst"] - 0.02) < fst["high"] - fst["low"]).all()
        assert (fst["high"] - fst["low"] < 0.005).all() and (fst["common_r2"] > 0.9).all()
        assert tables["relatives"].empty

    def test_sharing_is_that_of_a_slow_count(self, three_groups):
        calls, tables = three_groups
        ratios = []
        for row in calls[(calls.mean(axis=1) <= 0.02) & ((calls > 0).sum(axis=1) > 1)]:
            both = np.outer(row, row) * np.where(np.eye(N), np.nan, 1)
            pairs = both[GROUPS == 0][:, GROUPS == 0], both[GROUPS == 0][:, GROUPS == 1]
            ratios.append([np.nanmean(x) / np.nanmean(both) for x in pairs])
        ours = rare(tables["sharing_by_group"])["sharing"].iloc[:2]
        np.testing.assert_allclose(ours, np.mean(ratios, axis=0))

    def test_pcs_are_those_of_the_library(self, three_groups):
        calls, tables = three_groups
        for panel, genotypes in {"all": rs.ancestry_markers, "common": rs.prune}.items():
            expected = rs.pca(calls.T[:, genotypes(calls.T)], 2).scores * np.sqrt(N)
            ours = tables["pcs"][[f"{panel}_pc1", f"{panel}_pc2"]]
            np.testing.assert_allclose(ours, expected, atol=1e-4)

    def test_it_is_found_without_labels(self, tmp_path):
        assert words(audited(tmp_path, drifted(0.02))).startswith("The rare variants are strat")

    @pytest.mark.parametrize("seed", [1, 2, 3])
    def test_none_is_found_where_there_is_none(self, tmp_path, seed):
        x, y = np.random.default_rng(seed).random((2, N))
        tables = audited(tmp_path, drifted(0, seed), group=NAMES, x=x, y=y)
        assert words(tables).startswith("No stratification")
        within = rare(tables["sharing_within"]).iloc[0]
        assert abs(within["sharing"] - 1) < within["high"] - within["low"] < 0.2

    def test_linked_markers_count_for_fewer(self, tmp_path):
        calls = drifted(0.02)
        calls = np.repeat(calls[calls.mean(axis=1) < 0.1], 4, axis=0)
        panel = audited(tmp_path, calls)["markers"].iloc[1]
        assert panel["markers"] / panel["independent"] == pytest.approx(4, rel=0.15)

    @pytest.mark.parametrize(("people", "variants"), [(N, 200), (12, 3000), (4, 5)])
    def test_little_data_give_no_verdict(self, tmp_path, people, variants):
        calls, some = drifted(0.02, variants=variants)[:, :people], slice(people)
        trait = np.random.default_rng(1).normal(size=people)
        tables = audited(tmp_path, calls, IDS[some], group=NAMES[some], trait=trait)
        assert words(tables).startswith("These data are too few to tell.")
        assert "too few" in rs.write_report(tables, tmp_path / "out").read_text()


def test_relatives_are_found_and_kept_out_of_the_pcs(tmp_path):
    calls, rng = drifted(0.02), np.random.default_rng(1)
    calls[:, 3] = calls[:, 0]
    calls[:, 7] = rng.binomial(1, calls[:, [1, 4]] / 2).sum(axis=1)
    tables = audited(tmp_path, calls, group=NAMES)
    pairs = tables["relatives"]
    assert list(zip(pairs["first"], pairs["second"], strict=True)) == [
        (IDS[a], IDS[b]) for a, b in [(0, 3), (1, 7), (4, 7)]
    ]
    np.testing.assert_allclose(pairs["kinship"], [0.5, 0.25, 0.25], atol=0.05)
    assert set(IDS) - set(tables["pcs"]["id"]) == {IDS[3], IDS[7]}


def test_a_batch_of_missing_calls_is_reported_and_is_not_read_as_reference(tmp_path):
    calls = drifted(0)
    calls[(np.random.default_rng(1).random(calls.shape) < 0.2) & (GROUPS == 1)] = -9
    tables = audited(tmp_path, calls, group=NAMES)
    np.testing.assert_allclose(tables["missingness"]["missing"], [0, 0.2, 0], atol=0.003)
    load = tables["load"].query("frequency_class == 'common'")["load"]
    assert load.max() / load.min() < 1.01
    assert words(tables).startswith("No stratification") and "batch effect" in words(tables)


class TestTrait:
    def test_pcs_remove_the_inflation_from_a_group_s_mean(self, three_groups):
        _, tables = three_groups
        rows = rare(tables["inflation"]).query("alpha == 0.01").set_index("correction")
        assert rows.loc["none", "low"] > 1 > rows.loc["pca", "low"]
        assert "Test the trait with PCs" in words(tables)
        rates = tables["genes"].groupby("correction")["p_value"].apply(lambda p: (p < 0.05).mean())
        assert rates["none"] > 0.3 and rates["pca"] < 0.12

    @pytest.mark.parametrize("draw", [lambda x: np.exp(x), lambda x: 1 * (x > 1.3)])
    def test_a_skewed_trait_alone_is_not_called_inflated(self, tmp_path, draw):
        tables = audited(tmp_path, drifted(0), trait=draw(np.random.default_rng(1).normal(size=N)))
        assert "The trait shows no inflation" in words(tables)

    def test_each_region_gets_a_row_and_a_true_gene_comes_first(self, tmp_path):
        calls, sites = drifted(0, variants=1000), files.spread_out(1000)
        status = 1 * (np.arange(N) < 100)
        calls[550:560] = np.repeat(np.eye(10, 100, dtype=np.int8), 3, axis=1)
        start, end = sites[550][1] - 1, sites[559][1]
        lines = [f"chr12 {start} {end} true", "chr1 0 90000000 null", "chrY 0 9 empty"]
        (bed := tmp_path / "genes.bed").write_text("\n".join(lines))
        genes = audited(tmp_path, calls, options={"regions": bed}, status=status)["genes"]
        assert genes["gene"].value_counts().to_dict() == {"true": 6, "null": 6, "empty": 6}
        assert genes.loc[0, ["gene", "n_variants"]].tolist() == ["true", 10]
        assert genes["p_value"][0] < 1e-9 and genes.query("gene == 'empty'")["reason"].all()
        bed.write_text("chr30 0 100\n")
        with pytest.raises(ValueError, match="no region holds a variant"):
            audited(tmp_path, calls, options={"regions": bed}, status=status)


def test_borrowed_controls_inflate_the_mock_study_and_pcs_mend_it(tmp_path):
    calls = files.drifted(np.random.default_rng(1), 1 * (GROUPS == 2), 10_000, 0.03)
    options = {"cases": "a", "controls": "B", "external_share": 0.75}
    tables = audited(tmp_path, calls, options=options, group=np.where(GROUPS == 2, "B", "A"))
    rates = tables["mock_study"].query("test == 'skat:beta'").set_index("correction")
    assert rates["cases"].eq(100).all() and rates.loc["none", "low"] > 0.1
    assert (rates.loc[["no_external", "pca_permutation", "true_origin"], "low"] < 0.05).all()


class TestCommand:
    HOSTILE = np.array(["=1+1", "<script>$x^$</script>", "_東京"])[GROUPS]

    @pytest.fixture
    def audit(self, tmp_path):
        prefix, table = written(tmp_path, drifted(0.02, variants=400), group=self.HOSTILE)
        start = ["audit", prefix, "--samples", table, "--out", tmp_path / "out"]
        return lambda *more: main([str(x) for x in (*start, *more)])

    def test_names_stay_text_and_nothing_is_loaded_from_outside(self, audit, tmp_path):
        assert audit() == 0
        page = (tmp_path / "out/report.html").read_text()
        assert "<script" not in page and "&lt;script&gt;$x^$" in page
        links = re.findall(r'(?:src|href)="(.*?)"', page)
        assert len(links) == 3 and all(x.startswith("data:image/svg+xml;base64,") for x in links)
        for link in links:
            text = "".join(ElementTree.fromstring(base64.b64decode(link[26:])).itertext())
            assert "<script>$x^$" in text and "_東京" in text
        assert "'=1+1" in pd.read_csv(tmp_path / "out/missingness.csv")["group"].tolist()

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            (["--cases", "=1+1"], "both the cases and the controls"),
            (["--cases", "=1+1", "--controls", "D"], "unknown group 'D'"),
            (["--external-share", "50"], "from 0 to 1; got 50"),
            (["--regions", "nowhere.bed"], "nowhere.bed is not found"),
            ([], "cohort.pgen is truncated"),
        ],
    )
    def test_a_failed_run_leaves_the_earlier_report(
        self, audit, tmp_path, capsys, options, message
    ):
        audit()
        before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
        (tmp_path / "cohort.pgen").write_bytes((tmp_path / "cohort.pgen").read_bytes()[:-50])
        assert audit(*options) == 2 and message in capsys.readouterr().err
        assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before

    def test_only_an_audit_s_own_files_are_replaced(self, audit, tmp_path, capsys):
        audit()
        (tmp_path / "out/notes.csv").write_text("mine")
        files.table(tmp_path / "people.csv", IDS)
        assert audit() == 0
        assert not (tmp_path / "out/fst.csv").exists() and (tmp_path / "out/notes.csv").exists()
        (tmp_path / "out/fst.csv").write_text("mine")
        assert audit() == 2 and "fst.csv is not from an audit" in capsys.readouterr().err

    def test_covariates_that_give_away_the_status_are_refused(self, audit, tmp_path, capsys):
        files.table(tmp_path / "people.csv", IDS, status=1 * (GROUPS == 0), site=NAMES)
        assert audit("--covariates", "site") == 2 and "not identifiable" in capsys.readouterr().err
