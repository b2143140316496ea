"""What each job contributes to the demo."""

from dataclasses import dataclass

from PIL import Image


@dataclass(frozen=True)
class Section:
    """One job's run on generated data."""

    summary: str
    """One sentence on what was trained and what it was scored on."""
    scores: dict[str, float]
    pictures: list[tuple[str, Image.Image]]
    """(caption, picture), the most telling one first."""

    @property
    def scores_text(self) -> str:
        """The scores on one line."""
        return "; ".join(f"{name}: {value:.3g}" for name, value in self.scores.items())
