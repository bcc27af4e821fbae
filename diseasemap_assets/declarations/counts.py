"""How a count of people is shown outside the atlas."""

from dataclasses import dataclass

ROUNDING = 10


@dataclass(frozen=True)
class Disclosure:
    """Counts from 1 to `threshold` are hidden. All others are rounded, so that subtraction reveals nothing."""

    threshold: int

    @property
    def smallest_shown(self) -> int:
        """No count is rounded down into the hidden range."""
        return (self.threshold // ROUNDING + 1) * ROUNDING

    @property
    def in_words(self) -> str:
        return (
            f"Counts of people from 1 to {self.threshold} are hidden, and the others are rounded to tens, but never to "
            f"under {self.smallest_shown}."
        )

    def number(self, count: int) -> int | None:
        """The rounded count, or None if it is hidden."""
        if count <= self.threshold:
            return None if count else 0
        return max((count + ROUNDING // 2) // ROUNDING * ROUNDING, self.smallest_shown)

    def text(self, count: int) -> str:
        number = self.number(count)
        return f"{self.threshold} or fewer" if number is None else f"{number:,}"
