"""Genotypes, written in each format. `calls` are variants x people: copies of ALT, or -9."""

import cyvcf2
import numpy as np
import pandas as pd
import pgenlib

HEADER = [
    "##fileformat=VCFv4.2",
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
    '##FILTER=<ID=poor,Description="Poor">',
]
COLUMNS = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]


def names(count):
    return [f"P{number:05}" for number in range(count)]


def spread_out(count, chromosomes=20):
    """Each variant's chromosome and position."""
    each = -(-count // chromosomes)
    return [(str(1 + k // each), 1 + 200_000_000 // each * (k % each)) for k in range(count)]


def vcf_of_lines(path, ids, lines):
    """Each line is a chromosome, a position, ALT and then the calls, between spaces."""
    rows = [line.split() for line in lines]
    contigs = [f"##contig=<ID={name}>" for name in dict.fromkeys(row[0] for row in rows)]
    body = [[c, p, ".", "G", alt, ".", ".", ".", "GT", *calls] for c, p, alt, *calls in rows]
    text = [*HEADER, *contigs, *map("\t".join, [[*COLUMNS, *ids], *body])]
    path.write_text("\n".join(text) + "\n")
    return path


def vcf(path, ids, sites, calls):
    words = np.array([b" 0/0", b" 0/1", b" 1/1", b" ./."])[np.where(calls < 0, 3, calls)]
    lines = (f"{c} {p} A{x.tobytes().decode()}" for (c, p), x in zip(sites, words, strict=True))
    return vcf_of_lines(path, ids, lines)


def converted(source, path, mode):
    """As "wz" (bgzip) or "wb" (BCF)."""
    reader = cyvcf2.VCF(str(source))
    writer = cyvcf2.Writer(str(path), reader, mode)
    for record in reader:
        writer.write_record(record)
    writer.close()
    return path


def bed_bytes(calls):
    codes = np.array([3, 2, 0, 1], np.uint8)[np.where(calls < 0, 3, calls)]
    codes = np.pad(codes, [(0, 0), (0, -calls.shape[1] % 4)]).reshape(len(calls), -1, 4)
    packed = np.sum(codes << np.array([0, 2, 4, 6], np.uint8), axis=2, dtype=np.uint8)
    return bytes([0x6C, 0x1B, 1]) + packed.tobytes()


def plink_1(prefix, ids, sites, calls):
    prefix.with_suffix(".bed").write_bytes(bed_bytes(calls))
    prefix.with_suffix(".bim").write_text("".join(f"{c}\t.\t0\t{p}\tA\tG\n" for c, p in sites))
    prefix.with_suffix(".fam").write_text("".join(f"0 {name} 0 0 0 -9\n" for name in ids))
    return prefix


def plink_2(prefix, ids, sites, blocks):
    """`blocks` are the calls, a part at a time."""
    with pgenlib.PgenWriter(bytes(prefix.with_suffix(".pgen")), len(ids), len(sites), False) as out:
        for calls in blocks:
            out.append_biallelic_batch(np.ascontiguousarray(calls, np.int8))
    lines = (f"{c}\t{p}\tv{c}_{p}\tG\tA\n" for c, p in sites)
    prefix.with_suffix(".pvar").write_text("#CHROM\tPOS\tID\tREF\tALT\n" + "".join(lines))
    prefix.with_suffix(".psam").write_text("#IID\n" + "\n".join(ids) + "\n")
    return prefix


def table(path, ids, **columns):
    pd.DataFrame({"id": ids, **columns}).to_csv(path, index=False)
    return path


def drifted(rng, groups, variants, fst, rare_share=0.6):
    """Balding and Nichols's model: each group's frequencies drift from a common ancestor's."""
    rare = rng.random(variants) < rare_share
    p = np.where(rare, 10 ** rng.uniform(-2.8, -1.5, variants), rng.uniform(0.05, 0.95, variants))
    size = (1 - fst) / max(fst, 1e-12)
    own = rng.beta(size * p, size * (1 - p), (groups.max() + 1, variants)).T.astype(np.float32)
    chance = own[:, groups]
    draws = (rng.random(chance.shape, np.float32) < chance for _ in range(2))
    return sum(x.view(np.int8) for x in draws)
