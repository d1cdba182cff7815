"""Tails of Wallenius' urn, each as one integral.

Give every ball an exponential clock, the red ones' running `odds` times as fast, and draw the balls
as they ring. At least x of the first n are red when the x-th red rings before the (n - x + 1)-th
white. That chance is an integral, over the time of that white ball, of a binomial tail. Nothing is
subtracted, so a tiny tail keeps its digits. In log time the integrand is smooth and log-concave,
and the trapezoid rule needs about 20 points.
"""

import math

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import inlined, kernel

Floats = NDArray[np.float64]

# Logarithms of factorials leave about ten digits, so smaller terms would add nothing.
_NEGLIGIBLE = 1e-12


@kernel
def wallenius_tails(
    drawn: NDArray[np.int64],
    sizes: NDArray[np.int64],
    odds: Floats,
    n_balls: int,
    n_draws: int,
    at_least: Floats,
    at_most: Floats,
    means: Floats,
) -> None:
    """For urns with `sizes` red balls, give both tails at `drawn`, and the approximate mean."""
    log_factorials = np.empty(n_balls + 1)
    for count in range(n_balls + 1):
        log_factorials[count] = math.lgamma(count + 1.0)
    for urn in range(len(drawn)):
        n_red, n_white, rate = sizes[urn], n_balls - sizes[urn], odds[urn]
        if n_draws in (0, n_balls) or n_white == 0:
            at_least[urn], at_most[urn], means[urn] = 1.0, 1.0, drawn[urn]
            continue
        time = _usual_time(n_red, n_white, n_draws, rate)
        means[urn] = -n_red * math.expm1(-rate * time)
        x = drawn[urn]
        at_least[urn] = _split(x, n_red, n_white, n_draws, rate, time, log_factorials)[1]
        at_most[urn] = _split(x + 1, n_red, n_white, n_draws, rate, time, log_factorials)[0]


@kernel
def _usual_time(n_red: int, n_white: int, n_draws: int, odds: float) -> float:
    """When `n_draws` clocks have rung on average. Newton's steps rise to it from below."""
    time, step = 0.0, math.inf
    while step > 1e-9 * time:
        red, white = n_red * math.exp(-odds * time), n_white * math.exp(-time)
        step = (red + white - (n_red + n_white - n_draws)) / (odds * red + white)
        time += step
    return time


@kernel
def _split(
    x: int, n_red: int, n_white: int, n_draws: int, odds: float, time: float, log_factorials: Floats
) -> tuple[float, float]:
    """Give the chances of fewer than x red balls and of the rest, by integrating the smaller."""
    y = n_draws - x + 1
    if x <= 0 or y > n_white:
        return 0.0, 1.0
    if x > n_red or y <= 0:
        return 1.0, 0.0
    red_is_late = math.log1p(-x / (n_red + 1)) < odds * math.log1p(-y / (n_white + 1))
    start, step = _grid(x, n_red, y, n_white, odds, time)
    white_orders = _log_choose(n_white, y, log_factorials) + math.log(y * step)
    total = 0.0
    for direction in (1, -1):
        growth = math.exp(direction * step)
        time = start if direction == 1 else start * growth
        term = math.inf
        while term > _NEGLIGIBLE * total:
            log_density = (
                white_orders + (y - 1) * math.log(-math.expm1(-time)) - (n_white - y + 1) * time
            )
            tail = _binomial_tail(x, n_red, odds * time, red_is_late, log_factorials)
            term = time * math.exp(log_density) * tail
            total += term
            time *= growth
    return (1 - total, total) if red_is_late else (total, 1 - total)


@inlined
def _grid(
    x: int, n_red: int, y: int, n_white: int, odds: float, time: float
) -> tuple[float, float]:
    """Give the likeliest time for the two balls to ring together, and a step in log time."""
    reach, last_move = 1.0, 0.0
    while True:
        red_slope, red_bend = _log_density_shape(x, n_red, odds * time)
        white_slope, white_bend = _log_density_shape(y, n_white, time)
        bend = red_bend + white_bend
        move = (red_slope + white_slope) / bend
        # Newton's method could swing around the peak for ever.
        if move * last_move < 0:
            reach /= 2
        last_move = min(max(move, -reach), reach)
        time *= math.exp(last_move)
        if not move * move * bend > 0.1:
            break
    # The rule's error is the integrand's Fourier transform at 2 pi / step. That is e^-25 at a
    # squared frequency of 50 bends for a bell, and later for the skewed time of an early or late
    # ball.
    skew = red_bend / min(x, n_red - x + 1) + white_bend / min(y, n_white - y + 1)
    return time, 2 * math.pi / math.sqrt(50 * bend + 400 * skew)


@inlined
def _log_density_shape(rank: int, n_clocks: int, time: float) -> tuple[float, float]:
    """The slope and negated curvature, in log time, of the log density of the rank-th ring."""
    ratio = time / math.expm1(time)
    waiting = (n_clocks - rank + 1) * time
    return (rank - 1) * ratio + 1 - waiting, (rank - 1) * ratio * (ratio + time - 1) + waiting


@inlined
def _binomial_tail(
    x: int, n_clocks: int, time: float, is_upper: bool, log_factorials: Floats
) -> float:
    """The chance that at least x clocks have rung or, if not `is_upper`, that fewer have."""
    if time < 0.5:
        rung = -math.expm1(-time)
        silent = 1 - rung
    else:
        silent = math.exp(-time)
        rung = 1 - silent
    sums_upper = x >= (n_clocks + 1) * rung
    first = x if sums_upper else x - 1
    log_first = _log_choose(n_clocks, first, log_factorials)
    log_first += first * math.log(rung) - (n_clocks - first) * time
    # Away from the mode the terms only fall.
    skipped, ratio = (x, rung / silent) if sums_upper else (n_clocks - first, silent / rung)
    term = total = 1.0
    for count in range(skipped, n_clocks):
        term *= ratio * (n_clocks - count) / (count + 1)
        total += term
        if term < _NEGLIGIBLE:
            break
    tail = total * math.exp(log_first)
    return tail if sums_upper == is_upper else 1 - tail


@inlined
def _log_choose(n: int, k: int, log_factorials: Floats) -> float:
    return log_factorials[n] - log_factorials[k] - log_factorials[n - k]
