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

    @cached_property
    def _stems_in_folders(self) -> dict[str, dict[str, list[Path]]]:
        """As `stems`, for the folders of each name. Each of many videos may have a frame 1."""
        folders = defaultdict(list)
        for image in self.images:
            folders[folded(image.parts[-2])].append(image)
        return {name: by_stem(images) for name, images in folders.items()}

    def beside(self, records: list[Record]) -> list[Path | None]:
        """The image of each file that labels one: that of the same stem, else the one it names."""
        folders = defaultdict(list)
        for place, record in enumerate(records):
            folders[record.source.parts[:-1]].append(place)
        found: dict[int, Path | None] = {}
        for parts, places in folders.items():
            folder, own = Path(*parts), [records[place] for place in places]
            usual = [folder, *twin_folders(folder, LABEL_FOLDERS, IMAGE_FOLDERS)]
            near = by_stem(image for one in usual for image in list_files(one, IMAGE_SUFFIXES))
            candidates = [_same_stem(record, near) for record in own]
            # Folders often number their images alike, so labels that found some look no further.
            if any(candidates):
                images = [
                    same[0] if len(same) == 1 else self._nearest(same, record)
                    for same, record in zip(candidates, own, strict=True)
                ]
            else:
                stems = self.stems if near else self._stems_in(folder.name)
                images = [self._nearest(_same_stem(record, stems), record) for record in own]
            found.update(zip(places, images, strict=True))
        return [found[place] for place in range(len(records))]

    def named(self, records: list[Record]) -> list[Path | None]:
        """The images that a file of many names, though the folders may have moved since."""
        usual: dict[tuple[Path, str | None], list[Path]] = {}
        images = []
        for record in records:
            place, name = (record.source, record.split), record.file_name.replace("\\", "/")
            if place not in usual:
                usual[place] = self._usual_folders(record)
            # Unlike Path's, this test is false for any bad name.
            image = next(filter(os.path.isfile, (folder / name for folder in usual[place])), None)
            if image is None:
                named = _named(record)
                stems = self._stems_in(named.parent.name)
                same = stems.get(folded(named.stem)) or stems.get(folded(named.name), [])
                image = self._nearest(same, record)
            elif ".." in name:
                image = Path(os.path.normpath(image))
            images.append(image)
        return images

    def _stems_in(self, folder: str) -> dict[str, list[Path]]:
        """The images in folders of this name if there are any, else all."""
        return self._stems_in_folders.get(folded(folder), self.stems)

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
        named = _named(record)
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


def _named(record: Record) -> PurePosixPath:
    return PurePosixPath(record.file_name.replace("\\", "/"))


def _same_stem(record: Record, stems: dict[str, list[Path]]) -> list[Path]:
    stem = record.source.stem
    # x.jpg.xml is as common a name as x.xml.
    if folded(stem) not in stems and stem.lower().endswith(tuple(IMAGE_SUFFIXES)):
        stem = stem.rpartition(".")[0]
    return stems.get(folded(stem)) or stems.get(folded(_named(record).stem), [])
