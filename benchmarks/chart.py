"""Draws the README's chart."""

import statistics

import matplotlib
from matplotlib.figure import Figure


def draw_ratios(ratios, path):
    """A bar for each kernel, from the line where it is as fast as Numba."""
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lanewise", "font.size": 9})
    names = sorted(ratios, key=ratios.get, reverse=True)
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a6fb0" if ratios[name] >= 1 else "#c4501b" for name in names]
    axes.bar(names, [ratios[name] - 1 for name in names], bottom=1, color=colours)
    for place, name in enumerate(names):
        axes.text(place, max(ratios[name], 1) * 1.04, f"{ratios[name]:.{ratios[name] < 9.95:d}f}", ha="center", size=8)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set(yscale="log", xlim=(-0.7, len(names) - 0.3), ylabel="times as fast as Numba")
    ticks = [tick for tick in (1, 2, 5, 10, 20, 50) if tick < 1.3 * max(ratios.values())]
    axes.set_yticks(ticks, [str(tick) for tick in ticks])
    axes.minorticks_off()
    axes.set_xticks(range(len(names)), [name.replace("_", " ") for name in names], rotation=55, ha="right")
    axes.spines[["top", "right"]].set_visible(False)
    mean = statistics.geometric_mean(ratios.values())
    axes.set_title(f"The same source, one thread, checks on. Geometric mean: {mean:.1f}", loc="right")
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.endswith(".svg") else None)
