"""Accuracy against samples."""

import matplotlib

matplotlib.use("agg")
from matplotlib import pyplot, ticker

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#666666"]


def plot(path, panels, fixed_label, accuracy_label):
    """`panels` maps a title to each regime's fixed points and adaptive point."""
    figure, axes = pyplot.subplots(1, len(panels), figsize=(10, 4.2), layout="constrained")
    for axis, (title, regimes) in zip(axes, panels.items(), strict=True):
        for colour, points in zip(COLOURS, regimes.values(), strict=False):
            axis.plot(*zip(*points["fixed"], strict=True), "o-", color=colour, markersize=4)
            axis.plot(*points["adaptive"], "*", color=colour, markersize=16, markeredgecolor="w")
        axis.set(title=title, xscale="log", xlabel="Samples (simulated)", ylabel=accuracy_label)
        axis.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axis.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axis.xaxis.set_minor_formatter(ticker.NullFormatter())
        axis.spines[["top", "right"]].set_visible(False)
        axis.grid(alpha=0.25)
    keys = [("s", colour, regime) for colour, regime in zip(COLOURS, regimes, strict=False)]
    keys += [("o-", "k", fixed_label), ("*", "k", "adaptive (our default)")]
    for style, colour, label in keys:
        axis.plot([], [], style, color=colour, label=label, markersize=12 if style == "*" else 6)
    figure.legend(loc="outside lower center", ncols=len(keys), frameon=False)
    figure.savefig(path, dpi=110)
