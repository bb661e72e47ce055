"""Student's t distribution, which the standard library lacks."""

import math


def t_tail(t: float, freedom: int) -> float:
    """The chance that Student's t exceeds `t`, by the finite series for whole degrees."""
    angle = math.atan(t / math.sqrt(freedom))
    sine, cosine = math.sin(angle), math.cos(angle)
    odd = freedom % 2
    term, total = cosine**odd, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    inside = 2 / math.pi * (angle + sine * total) if odd else sine * total
    return (1 - inside) / 2


def critical_t(risk: float, freedom: int) -> float:
    """The value that Student's t exceeds with the chance `risk`."""
    low, high = 0.0, 1 / risk
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if t_tail(middle, freedom) > risk else (low, middle)
    return high
