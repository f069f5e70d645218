"""Our time over PyTorch's, as a bar for each workload."""

from __future__ import annotations

from matplotlib.figure import Figure


def save_chart(rows: list[tuple[str, float, float]], path: str) -> None:
    """Each row is a label, a ratio and its target."""
    labels, ratios, targets = zip(*rows)
    figure = Figure(figsize=(8, 0.26 * len(rows) + 1), layout="constrained")
    axes = figure.subplots()
    axes.barh(labels, ratios, color=["#2b7bba" if ratio <= 1 else "#d9772b" for ratio in ratios])
    axes.scatter(targets, labels, marker="|", color="black", label="target", zorder=3)
    axes.axvline(1, color="grey", linewidth=1)
    axes.set(xlabel="minitf's time over PyTorch's (lower is better)", ylim=(len(rows), -1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)
