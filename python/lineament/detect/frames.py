"""Detection over image and video files, drawing on whichever machine does the work."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lineament._batch import map_items
from lineament._frames import VIDEO_SUFFIXES, Frame, read_frames
from lineament._images import as_bytes
from lineament.detect.detector import Detector
from lineament.detect.results import Detections


@dataclass(frozen=True)
class _Task:
    frame: Frame
    boxes_to: Path | None
    scores_to: Path | None


@dataclass(frozen=True)
class Search:
    """A detector with its options."""

    detector: Detector
    threshold: float | None
    min_size: float | None
    max_size: float | None

    def over(
        self, paths: list[Path], boxes_to: list[Path | None], scores_to: list[Path | None]
    ) -> Iterable[tuple[Frame, Detections | Exception]]:
        """Each frame, without its pixels, and what is in it or why it cannot be read."""

        def tasks() -> Iterator[_Task]:
            for path, *targets in zip(paths, boxes_to, scores_to, strict=True):
                for frame in read_frames([path]):
                    source = path.absolute() if frame.number is None else frame.image
                    pictures = [target and _for_frame(target, frame) for target in targets]
                    yield _Task(Frame(path, frame.number, source), *pictures)

        has_video = any(path.suffix.lower() in VIDEO_SUFFIXES for path in paths)
        return map_items(self._in_frame, tasks() if has_video else list(tasks()), "detecting")

    def _in_frame(self, task: _Task) -> tuple[Frame, Detections | Exception]:
        frame = Frame(task.frame.path, task.frame.number, task.frame.path)
        try:
            pixels = as_bytes(task.frame.image)
        except (OSError, ValueError) as error:
            return frame, error
        found = self.detector.detect(pixels, self.threshold, self.min_size, self.max_size)
        drawings = (task.boxes_to, found.draw), (task.scores_to, self.detector.draw_scores)
        for target, picture in drawings:
            if target is not None:
                from lineament.pictures import save_picture

                save_picture(picture(pixels), target)
        return frame, found


def _for_frame(target: Path, frame: Frame) -> Path:
    """A video's frames go into a folder of its name."""
    if frame.number is None:
        return target
    return target.with_suffix("") / f"{frame.number:06}{target.suffix}"
