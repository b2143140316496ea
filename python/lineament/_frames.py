"""Images, folders of images and videos as one stream of frames."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lineament._checks import import_extra
from lineament._files import PathLike, expand_folders
from lineament._images import IMAGE_SUFFIXES, ImageLike

VIDEO_SUFFIXES = frozenset({".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm"})


@dataclass(frozen=True)
class Frame:
    """One picture of an input."""

    path: Path
    number: int | None
    """Its place in a video, from 0; None for an image file."""
    image: ImageLike
    """The pixels of a video frame, or the path of an image file that is not decoded yet."""

    @property
    def name(self) -> str:
        """The path, with the frame number for a video."""
        return str(self.path) if self.number is None else f"{self.path}#{self.number}"


def find_inputs(sources: Iterable[PathLike]) -> list[Path]:
    """The given files, and the images and videos in the given folders."""
    return expand_folders(sources, IMAGE_SUFFIXES | VIDEO_SUFFIXES)


def read_frames(paths: Iterable[Path]) -> Iterator[Frame]:
    """Each image file, and each frame of each video, in order."""
    for path in paths:
        if path.suffix.lower() in VIDEO_SUFFIXES:
            yield from _video_frames(path)
        else:
            yield Frame(path, None, path)


def _video_frames(path: Path) -> Iterator[Frame]:
    av = import_extra("av", "video")
    try:
        with av.open(str(path.resolve())) as video:
            for number, frame in enumerate(video.decode(video=0)):
                # Phones store frames sideways, with the turn that a player applies.
                upright = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                yield Frame(path, number, upright)
    except (av.FFmpegError, IndexError) as error:
        raise ValueError(f"cannot read {path} as a video ({error}): replace it") from error
