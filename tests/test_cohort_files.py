"""Files as people have them give the same cohort as clean ones, or an error that says why not."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import cohort_files as files
import rarestrat as rs
from rarestrat.io import dataset, genotypes
from rarestrat.io.regions import read_regions

IDS, SITES = files.names(30), files.spread_out(60, 3)
_rng = np.random.default_rng(1)
CALLS = np.where(_rng.random((60, 30)) < 0.03, -9, _rng.binomial(2, _rng.random((60, 1)), (60, 30)))
PEOPLE = pd.DataFrame(
    {"id": IDS, "group": ["Zoë", "South side"] * 15, "trait": _rng.normal(size=30).round(2)}
)
FOUR = ["a", "b", "c", "d"]


@pytest.fixture
def vcf(tmp_path):
    return files.vcf(tmp_path / "all.vcf", IDS, SITES, CALLS)


@pytest.fixture
def table(tmp_path):
    return files.table(tmp_path / "people.csv", IDS, **PEOPLE.drop(columns="id"))


def assert_same(one, other):
    np.testing.assert_array_equal(one.genotypes.toarray(), other.genotypes.toarray())
    pd.testing.assert_frame_equal(one.variants, other.variants)
    for name in ("ids", "group", "trait"):
        np.testing.assert_array_equal(getattr(one.people, name), getattr(other.people, name))
    assert one.dropped == other.dropped


def read_lines(folder, *lines, ids=FOUR, listed=FOUR):
    path = files.vcf_of_lines(folder / "few.vcf", ids, lines)
    return rs.read_cohort(path, files.table(folder / "few.csv", listed))


@given(calls=arrays(np.int8, (6, 9), elements=st.sampled_from([0, 0, 1, 2, 2, -9])))
def test_minor_alleles_are_those_of_a_slow_count(tmp_path_factory, calls):
    folder, ids = tmp_path_factory.mktemp("cohort"), files.names(9)
    calls = np.vstack([calls, np.eye(1, 9, dtype=np.int8)])
    path = files.vcf(folder / "x.vcf", ids, files.spread_out(7, 1), calls)
    data = rs.read_cohort(path, files.table(folder / "x.csv", ids))
    expected = []
    for row in np.where(calls < 0, np.nan, calls):
        if np.isfinite(row).sum() >= 5 and 0 < (mean := np.nanmean(row)) < 2:
            expected.append(row if mean < 1 else 2 - row)  # a tie counts G, the later letter
    np.testing.assert_array_equal(data.genotypes.toarray().T, expected)
    np.testing.assert_allclose(data.variants["maf"], np.nanmean(expected, axis=1) / 2)


class TestFormats:
    def test_all_give_the_same_cohort(self, vcf, table, tmp_path):
        (tmp_path / "plain.vcf.gz").write_bytes(gzip.compress(vcf.read_bytes()))
        (tmp_path / "dos.vcf").write_bytes(vcf.read_bytes().replace(b"\n", b"\r\n"))
        first = files.plink_1(tmp_path / "one", IDS, SITES, CALLS)
        others = [
            tmp_path / "plain.vcf.gz",
            tmp_path / "dos.vcf",
            files.converted(vcf, tmp_path / "b.vcf.gz", "wz"),
            files.converted(vcf, tmp_path / "b.bcf", "wb"),
            first,
            sorted(tmp_path.glob("one.*")),
            files.plink_2(tmp_path / "two", IDS, SITES, [CALLS]).with_suffix(".pgen"),
        ]
        for other in others:
            assert_same(rs.read_cohort(other, table), rs.read_cohort(vcf, table))

    def test_split_in_any_order_and_naming_is_the_same(self, vcf, table, tmp_path):
        sites = [(f"chr{c}", p) for c, p in SITES]
        parts = [
            files.vcf(tmp_path / "3.vcf", IDS[::-1], sites[40:], CALLS[40:, ::-1]),
            files.plink_1(tmp_path / "12", IDS, SITES[:40], CALLS[:40]),
        ]
        assert_same(rs.read_cohort(parts, table), rs.read_cohort(vcf, table))

    @pytest.mark.parametrize("kind", ["vcf", "gzip", "wz", "wb", "bed", "pgen", "bim"])
    @pytest.mark.parametrize("lost", [6, 28, 150])
    def test_a_truncated_file_is_named(self, vcf, table, tmp_path, kind, lost):
        if kind in ("wz", "wb"):
            path = files.converted(vcf, tmp_path / "cut.gz", kind)
        elif kind in ("bed", "bim"):
            path = files.plink_1(tmp_path / "cut", IDS, SITES, CALLS).with_suffix(f".{kind}")
        elif kind == "pgen":
            path = files.plink_2(tmp_path / "cut", IDS, SITES, [CALLS]).with_suffix(".pgen")
        else:
            path, text = tmp_path / "cut.vcf", vcf.read_bytes()
            path.write_bytes(gzip.compress(text) if kind == "gzip" else text)
        path.write_bytes(path.read_bytes()[:-lost])
        with pytest.raises(ValueError, match=r"cut\.\w+.*(truncated|cannot be read)"):
            rs.read_cohort(path, table)

    def test_files_that_do_not_go_together_are_named(self, vcf, table, tmp_path):
        fewer = files.vcf(tmp_path / "fewer.vcf", IDS[1:], SITES, CALLS[:, 1:])
        with pytest.raises(ValueError, match=r"fewer.vcf and .*all.vcf disagree.*P00000"):
            rs.read_cohort([vcf, fewer], table)
        with pytest.raises(ValueError, match=r"all.vcf and .*again.bed both have the variant"):
            rs.read_cohort([vcf, files.plink_1(tmp_path / "again", IDS, SITES, CALLS)], table)

    @pytest.mark.parametrize("write", [files.vcf, files.plink_1])
    def test_duplicate_ids_are_named(self, table, tmp_path, write):
        with pytest.raises(ValueError, match=r"twice.*(?i:duplicate).*P00001"):
            rs.read_cohort(write(tmp_path / "twice", [IDS[1], *IDS[1:]], SITES, CALLS), table)

    def test_too_large_a_cohort_is_refused_before_any_genotype(self, table, tmp_path, monkeypatch):
        path = files.plink_1(tmp_path / "big", IDS, SITES, CALLS)
        path.with_suffix(".bed").write_bytes(b"")
        monkeypatch.setattr(dataset, "MAX_PEOPLE", 29)
        with pytest.raises(ValueError, match=r"number of people.* to 29; got 30"):
            rs.read_cohort(path, table)
        monkeypatch.setattr(genotypes, "MAX_VARIANTS", 59)
        with pytest.raises(ValueError, match=r"number of variants.* to 59; got 60"):
            rs.read_cohort(path, table)


class TestCalls:
    def test_a_major_alt_is_rare_in_its_ref(self, tmp_path):
        ids = files.names(500)
        data = read_lines(tmp_path, "1 5 A" + " 1/1" * 497 + " 0/1" * 3, ids=ids, listed=ids)
        assert data.variants.loc[0, ["minor", "maf"]].tolist() == ["G", 0.003]

    def test_frequencies_come_from_those_analysed(self, tmp_path):
        lines = ("1 5 A 0/1 0/0 0/0 0/0 1/1 1/1 1/1 1/1", "1 6 A 0/0 0/0 0/0 0/0 0/1 0/0 0/0 0/0")
        data = read_lines(tmp_path, *lines, ids=[*FOUR, *"efgh"])
        assert data.variants["maf"].tolist() == [1 / 8]
        assert data.dropped["constant in the people analysed"] == 1

    @pytest.mark.parametrize(
        ("call", "copies"),
        [*((x, np.nan) for x in ("0/.", "./0", "1/.", "./1", ".", "./.")), ("0", 0), ("1", 2)],
    )
    def test_half_calls_are_missing_and_haploid_ones_homozygous(self, tmp_path, call, copies):
        data = read_lines(tmp_path, f"1 5 A {call} 0|1 0/0 0/0")
        np.testing.assert_array_equal(data.genotypes.toarray().ravel(), [copies, 1, 0, 0])

    def test_an_allele_s_index_is_not_a_dosage(self, tmp_path):
        ids = [*FOUR, "e", "f"]
        data = read_lines(tmp_path, "1 5 A,T 0/2 1/2 2/2 0/0 0/0 0/0", ids=ids, listed=ids)
        found = dict(zip(data.variants["minor"], data.genotypes.toarray().T.tolist(), strict=True))
        assert found == {"A": [0, 1, 0, 0, 0, 0], "T": [1, 1, 2, 0, 0, 0]}

    def test_sex_chromosomes_are_counted_and_left_out(self, tmp_path):
        data = read_lines(tmp_path, *(f"{c} 5 A 0/1 0 0 0/0" for c in ("chr2", "chrX", "MT", "23")))
        assert data.variants["chromosome"].tolist() == ["2"]
        assert data.dropped["on sex chromosomes or mitochondria"] == 3

    def test_ids_are_text(self, tmp_path):
        ids = ["007", "7", "NA", "1e3"]
        data = read_lines(tmp_path, "1 5 A 1/1 0/1 0/0 0/0", ids=ids, listed=ids[::-1])
        found = dict(zip(data.people.ids, data.genotypes.toarray().ravel(), strict=True))
        assert found == {"007": 2, "7": 1, "NA": 0, "1e3": 0}
        with pytest.raises(ValueError, match=r"no ID is in both.*'a', 'b'.*'007', '7'"):
            read_lines(tmp_path, "1 5 A 1/1 0/1 0/0 0/0", ids=ids)


class TestTables:
    @pytest.mark.parametrize(
        "saved",
        [
            lambda x: x.iloc[::-1, ::-1].to_csv(index=False).encode(),
            lambda x: x.to_csv(index=False).replace("ë", "ë\0", 1).encode(),
            lambda x: x.to_csv(index=False, sep="\t").replace("\n", "\t\t\n", 1).encode(),
            lambda x: x.to_csv(index=False, sep=" ").encode(),
            lambda x: x.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
            lambda x: x.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
            lambda x: x.to_csv(index=False, sep="\t").encode("utf-16"),
            lambda x: ("My study,,\n,,\n" + x.to_csv(index=False) + ",,\n\n").encode(),
            lambda x: x.rename(columns=str.upper).to_csv(index=False).replace(",", ", ").encode(),
        ],
    )
    def test_as_saved_it_reads_as_a_clean_one(self, vcf, table, tmp_path, saved):
        (other := tmp_path / "saved.txt").write_bytes(saved(PEOPLE))
        assert_same(rs.read_cohort(vcf, other), rs.read_cohort(vcf, table))

    def test_a_workbook_reads_too(self, vcf, table, tmp_path):
        PEOPLE.to_excel(tmp_path / "book.xlsx", index=False, startrow=2, startcol=1)
        assert_same(rs.read_cohort(vcf, tmp_path / "book.xlsx"), rs.read_cohort(vcf, table))

    def test_the_unmatched_are_listed(self, vcf, tmp_path):
        people = rs.read_cohort(vcf, files.table(tmp_path / "t.csv", ["new", *IDS[1:]])).people
        assert people.unmatched.to_numpy().tolist() == [["new", "table"], [IDS[0], "genotypes"]]

    @pytest.mark.parametrize(
        ("codes", "coding"),
        [
            ([1, 2, -9], "1 is a control and 2 is a case"),
            ([0, 1, "NA"], "0 is a control and 1 is a case"),
            (["Control", "CASE", ""], "control is a control and case is a case"),
        ],
    )
    def test_status_is_read_in_each_coding(self, vcf, tmp_path, codes, coding):
        people = rs.read_cohort(vcf, files.table(tmp_path / "t.csv", IDS, status=codes * 10)).people
        np.testing.assert_array_equal(people.trait, [0, 1, np.nan] * 10)
        assert people.columns["trait's coding"].startswith(coding)

    @pytest.mark.parametrize(
        ("ids", "columns", "options", "message"),
        [
            (IDS, {"status": [0, 1, 2] * 10}, {}, r"t.csv, column 'status'.*ambiguous"),
            (IDS, {"trait": [*range(29), "12 kg"]}, {}, r"line 31: '12 kg' is not a plain number"),
            (IDS, {"site": 1}, {"group": "centre"}, r"no columns named 'centre'.*'site'"),
            ([IDS[0], *IDS[:-1]], {}, {}, r"t.csv has the duplicate ID 'P00000', on lines 2 and 3"),
        ],
    )
    def test_a_fault_is_named(self, vcf, tmp_path, ids, columns, options, message):
        with pytest.raises(ValueError, match=message):
            rs.read_cohort(vcf, files.table(tmp_path / "t.csv", ids, **columns), **options)

    def test_degrees_become_kilometres(self, vcf, tmp_path):
        places = {"Latitude": [51.5, 48.86] * 15, "Longitude": [-0.13, 2.35] * 15}
        people = rs.read_cohort(vcf, files.table(tmp_path / "t.csv", IDS, **places)).people
        london_to_paris = np.linalg.norm(people.coordinates[0] - people.coordinates[1])
        assert london_to_paris == pytest.approx(343, abs=2)


def test_regions_are_read_under_titles_and_with_any_chromosome_prefix(tmp_path):
    (path := tmp_path / "genes.bed").write_text("track name=x\nchr12\t0\t10\tG1\n\n12\t20\t30\n")
    assert read_regions(path).to_numpy().tolist() == [
        ["G1", "12", 0, 10],
        ["12:21-30", "12", 20, 30],
    ]
    path.write_text("1\t0\t10\n1\t30\t20\n")
    with pytest.raises(ValueError, match=r"genes.bed, line 2"):
        read_regions(path)
