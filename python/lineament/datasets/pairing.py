"""Finding the image that a label belongs to."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath

from lineament._files import find_files, list_files
from lineament._images import IMAGE_SUFFIXES
from lineament.datasets.box_formats.record import Record
from lineament.datasets.splitting import split_of

IMAGE_FOLDERS = ("images", "JPEGImages")
LABEL_FOLDERS = ("labels", "annotations", "Annotations")


def folded(name: str) -> str:
    """Labels made on Windows or macOS spell a name in any case and either Unicode form."""
    return unicodedata.normalize("NFC", name).casefold()


def by_stem(files: Iterable[Path]) -> dict[str, list[Path]]:
    """The files of each `folded` stem."""
    groups = defaultdict(list)
    for file in files:
        groups[folded(file.stem)].append(file)
    return dict(groups)


def twin_folders(folder: Path, own: Collection[str], others: Iterable[str]) -> list[Path]:
    """The folders that differ from this one as images/train does from labels/train."""
    parts, names = folder.parts, set(map(folded, own))
    for place in reversed(range(len(parts))):
        if folded(parts[place]) in names:
            twins = (Path(*parts[:place], other, *parts[place + 1 :]) for other in others)
            return [twin for twin in twins if twin.is_dir()]
    return []


class ImageFinder:
    """The images below one folder. It is walked only if an image is not in a usual place."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @cached_property
    def images(self) -> list[Path]:
        """All of them, in natural order."""
        return find_files(self._root, IMAGE_SUFFIXES)

    @cached_property
    def stems(self) -> dict[str, list[Path]]:
        """All of them, by `folded` stem."""
        return by_stem(self.images)

    def beside(self, records: list[Record]) -> list[Path | None]:
        """The image of each file that labels one: that of the same stem, else the one it names."""
        folders = defaultdict(list)
        for record in records:
            folders[record.source.parent].append(record)
        found: dict[Path, Path | None] = {}
        for folder, own in folders.items():
            usual = [folder, *twin_folders(folder, LABEL_FOLDERS, IMAGE_FOLDERS)]
            near = by_stem(image for one in usual for image in list_files(one, IMAGE_SUFFIXES))
            images = [
                same[0]
                if len(same := _same_stem(record, near)) == 1
                else self._nearest(same, record)
                for record in own
            ]
            # Folders often number their images alike, so labels that found some look no further.
            if not any(images):
                images = [self._nearest(_same_stem(record, self.stems), record) for record in own]
            found.update(zip((record.source for record in own), images, strict=True))
        return [found[record.source] for record in records]

    def named(self, records: list[Record]) -> list[Path | None]:
        """The images that a file of many names, though the folders may have moved since."""
        usual: dict[tuple[Path, str | None], list[Path]] = {}
        images = []
        for record in records:
            place, name = (record.source, record.split), record.file_name.replace("\\", "/")
            if place not in usual:
                usual[place] = self._usual_folders(record)
            paths = (folder / name for folder in usual[place])
            # Unlike Path's, this test is false for any bad name.
            image = next(filter(os.path.isfile, paths), None)
            if image is None:
                named = PurePosixPath(name)
                stems = self.stems.get(folded(named.stem)) or self.stems.get(folded(named.name), [])
                image = self._nearest(stems, record)
            elif ".." in name:
                image = Path(os.path.normpath(image))
            images.append(image)
        return images

    def _usual_folders(self, record: Record) -> list[Path]:
        """Beside the labels, or as instances_val2017.json has val2017 or images/val2017."""
        folder, part = record.source.parent, record.split or record.source.stem.partition("_")[2]
        parts = [self._root / "images" / part, self._root / part] if part else []
        return [folder, *filter(os.path.isdir, parts)]

    def _nearest(self, candidates: list[Path], record: Record) -> Path | None:
        label_file = record.source
        folders = self._folders(label_file)
        wanted = split_of([record.split or "", *folders])
        # Splits often number their images alike, so another split's is never the one.
        candidates = [
            image
            for image in candidates
            if wanted is None or split_of(self._folders(image)) in (None, wanted)
        ]
        if len(candidates) < 2:
            return next(iter(candidates), None)
        named = PurePosixPath(record.file_name.replace("\\", "/"))
        words = {*map(folded, folders), *re.split(r"[_\-. ]", folded(label_file.stem))}

        def closeness(image: Path) -> tuple[int, ...]:
            own = [folded(part) for part in self._folders(image)]
            backwards = zip(reversed(image.parts), reversed(named.parts), strict=False)
            tail = list(takewhile(lambda pair: folded(pair[0]) == folded(pair[1]), backwards))
            return (
                len(tail) if len(tail) > 1 else 0,
                split_of(own) == (wanted or split_of([label_file.stem], whole=False)),
                len(words.intersection(own)),
                len(tail),
                any(folded(name) in own for name in IMAGE_FOLDERS),
                -len(own),
                image.stem in (label_file.stem, named.stem),
            )

        best, second = sorted(candidates, key=closeness, reverse=True)[:2]
        if closeness(best) == closeness(second):
            raise ValueError(f"{label_file} could label {best} or {second}: rename or remove one")
        return best

    def _folders(self, file: Path) -> tuple[str, ...]:
        return file.parts[len(self._root.parts) : -1]


def _same_stem(record: Record, stems: dict[str, list[Path]]) -> list[Path]:
    return (
        stems.get(folded(record.source.stem))
        or stems.get(folded(PurePosixPath(record.file_name.replace("\\", "/")).stem))
        # x.jpg.xml is as common a name as x.xml.
        or stems.get(folded(PurePosixPath(record.source.stem).stem), [])
    )
