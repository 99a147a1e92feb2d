"""What a case reports: its measurements, and how they stand against the targets."""

from dataclasses import dataclass, field

import numpy as np

from benchmarks.measure import Cost


@dataclass(frozen=True)
class Target:
    """A figure, and the bound that it must reach."""

    what: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    #: The peer was cut short, so the true figure is larger.
    lower_bound: bool = False

    @property
    def met(self) -> bool:
        if self.at_most is None:
            return self.value >= self.at_least
        return self.value <= self.at_most

    def __str__(self) -> str:
        bound = (
            f"at least {self.at_least:.3g}"
            if self.at_most is None
            else f"at most {self.at_most:.3g}"
        )
        value = f"{'over ' if self.lower_bound else ''}{self.value:.3g}"
        return f"{'met' if self.met else 'MISSED'}: {self.what}: {value} ({bound})"


@dataclass
class Report:
    """One case's table of runs, which is printed as it grows, and its targets."""

    title: str
    #: The heading of the last column.
    quality: str
    lines: list[str] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)

    def __post_init__(self) -> None:
        print(self._head(), flush=True)

    def _head(self) -> str:
        head = f"| run | seconds | CPU seconds | peak MB | added MB | {self.quality} |"
        return f"## {self.title}\n\n{head}\n{'|---' * 6}|"

    def add(self, name: str, cost: Cost | float, quality: str, peak: int = 0) -> None:
        """Add a run. Of one in other processes, only seconds and `peak` are known."""
        if isinstance(cost, Cost):
            cells = (
                f"{cost.seconds:.3f} | {cost.cpu_seconds:.3f} "
                f"| {cost.peak / 1e6:,.0f} | {cost.added / 1e6:,.0f}"
            )
        else:
            cells = f"{cost:.3f} | | {f'{peak / 1e6:,.0f}' if peak else ''} |"
        self.lines.append(f"| {name} | {cells} | {quality} |")
        print(self.lines[-1], flush=True)

    def expect(self, what: str, value: float, **bounds) -> None:
        """Add a target."""
        self.targets.append(Target(what, float(value), **bounds))

    def expect_equal_error(self, what: str, wrong, wrong_before) -> None:
        """Add the target that error rises no more than chance would explain.

        The arrays say which of the same test rows two models get wrong.
        """
        change = 100 * (wrong.astype(float) - wrong_before)
        self.expect(
            f"{what}, points of error added, against two standard errors",
            change.mean(),
            at_most=2 * change.std() / np.sqrt(len(change)),
        )

    def verdicts(self) -> str:
        """Return the list of targets that follows the table."""
        return "".join(f"\n- {target}" for target in self.targets) + "\n"

    def __str__(self) -> str:
        return "\n".join([self._head(), *self.lines, self.verdicts()])
