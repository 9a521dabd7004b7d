"""The lattice engine and Figure 1, against msprime."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial

import rarestrat as rs
from measure import Row, command, seconds, side_by_side
from peers import msprime_genealogies


def events(lattice: rs.Lattice, count: int) -> int:
    return sum(lattice.genealogies(count, seed=1).map(lambda c: c.events.sum(), workers=1))


def rows() -> Iterator[Row]:
    risks = {shape: rs.risk_map(shape) for shape in ("gaussian", "sharp")}
    rs.expected_qq(rs.Lattice().genealogies(10), risks)  # compile

    for migration, ours, theirs in ((0.01, 10_000, 20), (10, 1000, 3)):
        lattice = rs.Lattice(20, 2, migration)
        peer = msprime_genealogies(lattice, 10**6, seed=1)
        next(peer)  # its set-up is not counted
        fast, slow = side_by_side(
            partial(events, lattice, ours), lambda p=peer, n=theirs: [next(p) for _ in range(n)]
        )
        detail = f"{1e3 * fast / ours:.3f} ms against msprime's {1e3 * slow / theirs:.0f} ms"
        work = f"A genealogy at M = {migration}, one core"
        yield Row(work, detail, slow / theirs / (fast / ours), at_least=500)

        large = rs.Lattice(64, 2, migration)
        runs = [partial(events, lattice, ours), partial(events, large, ours // 15)]
        small_ns, large_ns = (
            1e9 * t / run() for t, run in zip(side_by_side(*runs), runs, strict=True)
        )
        detail = f"{large_ns:.1f} ns against {small_ns:.1f} ns"
        yield Row(
            f"An event at K = 64 against K = 20, M = {migration}",
            detail,
            large_ns / small_ns,
            at_most=2,
        )

    def curves(workers: int) -> None:
        rs.expected_inflation(rs.Lattice().genealogies(50_000, seed=1), risks, workers=workers)

    one, two = side_by_side(partial(curves, 1), partial(curves, 2))
    yield Row("Two cores against one", f"{two:.2f} s against {one:.2f} s", one / two, at_least=1.7)

    budget = seconds(lambda: sum(1 for _ in msprime_genealogies(rs.Lattice(), 400, seed=1)))
    with tempfile.TemporaryDirectory() as out:
        figure = ["figures", "fig1_inflation", "--scale", "paper", "--out", out]
        elapsed, peak = command(sys.executable, "-m", "rarestrat", *figure)
    work = "The whole command for Figure 1, 100,000 genealogies"
    detail = f"{elapsed:.1f} s against {budget:.1f} s for 400 by msprime"
    yield Row(work, detail, elapsed / budget, at_most=1)
    yield Row(work, "peak memory of the kernel", peak, " MB", at_most=500)
