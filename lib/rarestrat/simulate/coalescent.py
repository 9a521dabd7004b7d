"""The compiled sampler of the structured coalescent on a lattice.

Two lineages in one deme coalesce at rate 1, and a lineage moves to each neighbouring deme
at rate M / 2 (Mathieson & McVean 2012, Online Methods). The sampler is exact. Three things
keep the cost of an event independent of the grid and of the sample:

* Every lineage tries all four directions, and a step off the grid stays where it is. The
  migration rate is then the same for all lineages, and one random number picks the event.
* Demes are kept in order of occupancy, which an arrival or a departure mends with one swap.
  A coalescing pair is found by skipping over the few distinct occupancies.
* Events are the ticks of a clock whose rate is held a little above the true total; surplus
  ticks do nothing. A run of ticks at one rate lasts a gamma time, so it needs one draw.

Random numbers are SplitMix64 (Steele, Lea & Flood 2014), inlined because a call to a NumPy
generator costs as much as the event. Each genealogy has its own stream, set by its index.
"""

import math

import numpy as np
from numpy.typing import NDArray

from rarestrat._compile import compiled, inlined

Indices = NDArray[np.uint32]

# Unsigned indices spare numba its check for negative ones.
_u = np.uint64
_ONE = _u(1)
_STEP = _u(0x9E3779B97F4A7C15)
_SURPLUS = 1 / 64  # of the migration rate: the share of ticks that may be wasted


@inlined
def _scramble(state: np.uint64) -> np.uint64:
    bits = (state ^ (state >> _u(30))) * _u(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> _u(27))) * _u(0x94D049BB133111EB)
    return bits ^ (bits >> _u(31))


@inlined
def _uniform(bits: np.uint64) -> float:
    """Map the top 52 bits to the open interval (0, 1)."""
    return (float(np.int64(bits >> _u(12))) + 0.5) * 2.0**-52


@compiled
def _gamma(shape: int, state: np.uint64) -> float:
    """Draw the sum of `shape` unit exponentials (Marsaglia & Tsang 2000 for long sums)."""
    if shape <= 8:
        product = 1.0
        for _ in range(shape):
            state += _STEP
            product *= _uniform(_scramble(state))
        return -math.log(product)
    mode = shape - 1 / 3
    spread = 1 / math.sqrt(9 * mode)
    while True:
        x = 2 * _uniform(_scramble(state + _STEP)) - 1
        y = 2 * _uniform(_scramble(state + _u(2) * _STEP)) - 1
        state += _u(3) * _STEP
        radius = x * x + y * y
        if radius >= 1:
            continue
        normal = x * math.sqrt(-2 * math.log(radius) / radius)
        cube = (1 + spread * normal) ** 3
        accept = _uniform(_scramble(state))
        if cube > 0 and (
            accept < 1 - 0.0331 * normal**4
            or math.log(accept) < 0.5 * normal**2 + mode * (1 - cube + math.log(cube))
        ):
            return mode * cube


@compiled
def _grow_tree(
    state: np.uint64,
    migration: float,
    neighbours: Indices,
    homes: Indices,
    second_seat: Indices,
    children: Indices,
    times: NDArray[np.float64],
) -> int:
    """Fill one genealogy. Return its number of events, or -1 if a deme ran out of seats."""
    n, n_demes = len(homes), len(neighbours) // 4
    deme_of, node_of = homes.copy(), np.empty(n, np.uint32)
    # `seated` lists each deme's lineages. Seat d is the first of deme d, so that a lone
    # arrival needs no look-up; its other seats run from second_seat[d].
    seat_of, seated = np.empty(n, np.uint32), np.empty(second_seat[n_demes], np.uint32)
    occupancy = np.zeros(n_demes, np.uint32)
    # by_size[:at_least[k]] are the demes with k or more lineages, for k >= 2.
    by_size, rank = np.empty(n_demes, np.uint32), np.empty(n_demes, np.uint32)
    at_least = np.zeros(n + 2, np.uint32)

    def seat_at(deme: np.uint64, place: np.uint64) -> np.uint64:
        return second_seat[deme] + place - _ONE if place else _u(deme)

    def move_in_order(deme: np.uint64, place: np.uint64) -> None:
        displaced, vacated = by_size[place], rank[deme]
        by_size[vacated], rank[displaced] = displaced, vacated
        by_size[place], rank[deme] = deme, place

    def enter(lineage: np.uint64, deme: np.uint64) -> int:
        """Seat a lineage and return the number of pairs gained."""
        others = _u(occupancy[deme])
        deme_of[lineage], occupancy[deme] = deme, others + _ONE
        seat = _u(deme)
        if others:
            seat = second_seat[deme] + others - _ONE
            move_in_order(deme, at_least[others + _ONE])
            at_least[others + _ONE] += _ONE
        seat_of[lineage], seated[seat] = seat, lineage
        return int(np.int64(others))

    def leave(lineage: np.uint64) -> int:
        """Unseat a lineage and return the number of pairs lost."""
        deme = deme_of[lineage]
        others = _u(occupancy[deme]) - _ONE
        occupancy[deme] = others
        if others:
            last, seat = seated[seat_at(deme, others)], seat_of[lineage]
            seated[seat], seat_of[last] = last, seat
            at_least[others + _ONE] -= _ONE
            move_in_order(deme, at_least[others + _ONE])
        return int(np.int64(others))

    for place in range(n_demes):
        by_size[place] = rank[place] = place
    pairs = 0
    for person in range(n):
        node_of[person] = person
        pairs += enter(_u(person), homes[person])

    # Rates are in units of one lineage's rate of trying to move, 2 M.
    move_rate = 2 * migration
    pair_rate = 1 / move_rate
    lineages, events, now = n, 0, 0.0
    while lineages > 1:
        surplus = int(_SURPLUS * move_rate * lineages)
        most_pairs, fewest_pairs = pairs + surplus, pairs - surplus
        clock_rate = lineages + most_pairs * pair_rate
        ticks, pair = 0, -1
        while fewest_pairs <= pairs <= most_pairs:
            ticks += 1
            state += _STEP
            bits = _scramble(state)
            pick = _uniform(bits) * clock_rate
            mover = int(pick)
            if mover < lineages:
                target = neighbours[_u(4) * deme_of[_u(mover)] + (bits & _u(3))]
                pairs -= leave(_u(mover))
                present = occupancy[target]
                if present and seat_at(target, present) == second_seat[target + _ONE]:
                    return -1
                pairs += enter(_u(mover), target)
            elif (pick - lineages) * move_rate < pairs:
                pair = int((pick - lineages) * move_rate)
                break
        events += ticks
        state += _STEP
        now += _gamma(ticks, _scramble(state)) * pair_rate / clock_rate
        if pair < 0:
            continue

        start = 0
        while True:
            size = int(occupancy[by_size[_u(start)]])
            pairs_in_each = size * (size - 1) // 2
            stop = int(at_least[_u(size)])
            if pair < (stop - start) * pairs_in_each:
                break
            pair -= (stop - start) * pairs_in_each
            start = stop
        # Seats are numbered round a circle: a pair is a seat and a step of up to half way.
        deme = by_size[_u(start) + _u(pair) // _u(pairs_in_each)]
        within = _u(pair) % _u(pairs_in_each)
        seat = within % _u(size)
        kept = seated[seat_at(deme, seat)]
        lost = seated[seat_at(deme, (seat + _ONE + within // _u(size)) % _u(size))]

        merger = _u(n - lineages)
        children[merger, 0], children[merger, 1] = node_of[kept], node_of[lost]
        times[merger] = now
        node_of[kept] = _u(n) + merger
        pairs -= leave(lost)
        lineages -= 1
        last = _u(lineages)
        if lost != last:
            deme_of[lost], seat_of[lost] = deme_of[last], seat_of[last]
            node_of[lost], seated[seat_of[last]] = node_of[last], lost
    return events


@compiled
def sample_genealogies(
    key: np.uint64,
    first_index: int,
    migration: float,
    neighbours: Indices,
    homes: Indices,
    spare_seats: int,
    children: Indices,
    times: NDArray[np.float64],
    events: NDArray[np.int64],
) -> None:
    """Fill `children`, `times` and `events` with genealogies `first_index` and onwards.

    `neighbours[4 d + k]` is where a step in direction k leads from deme d, and `homes` holds
    each individual's deme. `spare_seats` is a guess at room for immigrants; it changes no result.
    """
    n_demes = len(neighbours) // 4
    second_seat = np.zeros(n_demes + 1, np.uint32)
    tree = 0
    while tree < len(times):
        second_seat[:] = 0
        second_seat[0] = n_demes
        for home in homes:
            second_seat[home + 1] += 1
        for deme in range(n_demes):
            second_seat[deme + 1] += second_seat[deme] + spare_seats
        while tree < len(times):
            state = _scramble(key + _u(first_index + tree) * _STEP)
            events[tree] = _grow_tree(
                state, migration, neighbours, homes, second_seat, children[tree], times[tree]
            )
            if events[tree] < 0:
                break
            tree += 1
        # Replaying the same stream with more room gives the genealogy that was cut short.
        spare_seats *= 2
