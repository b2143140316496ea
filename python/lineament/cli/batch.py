"""What every command that answers for each image shares: reading, skipping, writing, reporting."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lineament._batch import map_items
from lineament._checks import require_finite
from lineament._files import PathLike
from lineament._frames import VIDEO_SUFFIXES, find_inputs, read_frames
from lineament._images import ImageLike, read_image
from lineament.cli.options import Report, counted, table
from lineament.cli.outputs import Destination, protect_inputs, protect_strangers

Answer = TypeVar("Answer")
Pixels = NDArray[Any]

# A PNG of a photograph takes longer to write than any job takes to answer.
DRAWN_AS = ".jpg"


@dataclass(frozen=True)
class Item:
    """An image file or a frame of a video, and the files to write for it."""

    path: Path
    frame: int | None
    targets: tuple[Path | None, ...]

    @property
    def name(self) -> str:
        """The path as it was given, with the frame's number for a video."""
        return str(self.path) if self.frame is None else f"{self.path}#{self.frame}"


class Batch:
    """Images, folders and videos to answer for. An unreadable one is skipped and named.

    Args:
        sources: What the user named.
        destinations: Where to write a file for each image, and its suffix in a folder.
        reads: The command's other inputs.
        writes: Its other outputs.
    """

    def __init__(
        self,
        sources: Iterable[Path],
        destinations: Sequence[tuple[Destination | None, str]] = (),
        reads: Iterable["PathLike | None"] = (),
        writes: Iterable[Path | None] = (),
    ) -> None:
        self._paths = paths = find_inputs(sources)
        self._targets = [
            [None] * len(paths) if place is None else place.files(paths, suffix)
            for place, suffix in destinations
        ]
        self._skipped: dict[str, str] = {}
        self._has_video = any(map(_is_video, paths))
        typed = {place.path for place, _ in destinations if place}
        files = [file for targets in self._targets for file in _files_at_stake(paths, targets)]
        protect_inputs([*writes, *files], [*paths, *reads])
        protect_strangers(file for file in files if file not in typed)

    def map(self, work: Callable[..., Answer], description: str) -> Iterator[tuple[Item, Answer]]:
        """Each item and its `work(pixels, *targets)`, in order. `work` may run on a cluster."""
        tasks = self._tasks() if self._has_video else list(self._tasks())
        answered = False
        for item, answer in map_items(partial(_answer, work), tasks, description):
            if isinstance(answer, _Unreadable):
                self._skip(item.path, answer.reason)
            else:
                answered = True
                yield item, answer
        if not answered:
            raise ValueError("no image could be read: give images or videos")

    def decoded(self, description: str) -> Iterator[tuple[Item, Pixels]]:
        """Each item and its pixels, in order, read ahead by other threads."""
        return self.map(lambda pixels, *_: pixels, description)

    def report(
        self,
        answers: Sequence[tuple[Item, dict[str, Any]]],
        header: Sequence[str],
        rows_of: Callable[[dict[str, Any]], Iterable[Sequence[object]]],
        summary: str,
    ) -> Report:
        """A table of each answer's rows over `summary`, and the one shape of JSON."""
        rows = [[item.name, *row] for item, answer in answers for row in rows_of(answer)]
        lines = [table(["image", *header], rows)] if rows else []
        skipped = f"; skipped {counted(len(self._skipped), 'file')}" if self._skipped else ""
        records = [{"image": item.path, "frame": item.frame} | answer for item, answer in answers]
        data = {"images": records, "skipped": self._skipped}
        return Report("\n".join([*lines, summary + skipped]), data)

    def _tasks(self) -> Iterator[tuple[Item, ImageLike]]:
        for path, *targets in zip(self._paths, *self._targets, strict=True):
            # A cluster's workers have their own working folder, so they get absolute paths.
            try:
                for frame in read_frames([path.absolute()]):
                    files = tuple(t and _for_frame(t.absolute(), frame.number) for t in targets)
                    yield Item(path, frame.number, files), frame.image
            except ValueError as error:
                self._skip(path, str(error))

    def _skip(self, path: Path, reason: str) -> None:
        reason = reason.replace(str(path.absolute()), str(path))
        if len(self._paths) == 1:
            raise ValueError(reason)
        self._skipped[str(path)] = reason
        warnings.warn(f"skipped: {reason}", stacklevel=1)


@dataclass(frozen=True)
class _Unreadable:
    reason: str


def _answer(
    work: Callable[..., Answer], task: tuple[Item, ImageLike]
) -> tuple[Item, Answer | _Unreadable]:
    item, image = task
    try:
        pixels = read_image(image) if isinstance(image, Path) else np.ascontiguousarray(image)
        if pixels.dtype.kind == "f":
            require_finite(pixels, str(image))
    except OSError as error:
        return item, _Unreadable(f"cannot read {item.path} ({error.strerror}): check the file")
    except ValueError as error:
        return item, _Unreadable(str(error))
    try:
        return item, work(pixels, *item.targets)
    except ValueError as error:
        raise ValueError(f"{error} (stopped at {item.name})") from error


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _frames_folder(target: Path) -> Path:
    return target.with_suffix("")


def _files_at_stake(paths: list[Path], targets: Sequence[Path | None]) -> Iterator[Path]:
    for path, target in zip(paths, targets, strict=True):
        if target is not None:
            yield target
            if _is_video(path):
                yield from _frames_folder(target).glob(f"[0-9]*{target.suffix}")


def _for_frame(target: Path, number: int | None) -> Path:
    return target if number is None else _frames_folder(target) / f"{number:06}{target.suffix}"
