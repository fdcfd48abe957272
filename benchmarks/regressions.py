"""Comparing the figures of two runs."""

_NOISE = 0.01  # seconds; a kernel's time comes from one call of the workload


def regressions(saved, figures, tolerance):
    """A line for each figure that is more than `tolerance` times what was saved, worst first."""
    ratios = {
        name: value / saved[name]
        for name, value in figures.items()
        if saved.get(name) and not (name.endswith("kernel s") and value - saved[name] < _NOISE)
    }
    worse = sorted((name for name in ratios if ratios[name] > tolerance), key=ratios.get)[::-1]
    return [f"{ratios[n]:5.2f}x  {n}: {saved[n]:.4g}, now {figures[n]:.4g}" for n in worse]
