"""Finding the image that a label belongs to."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path, PurePosixPath

from lineament.datasets.splitting import split_of

_IMAGE_FOLDERS = ("images", "jpegimages")


def _key(name: str) -> str:
    # Labels made on Windows or macOS spell a name in any case and either Unicode form.
    return unicodedata.normalize("NFC", name).casefold()


class ImageFinder:
    """The images below one folder, by stem."""

    def __init__(self, root: Path, images: Iterable[Path]) -> None:
        self._root = root
        self._by_stem = defaultdict(list)
        for image in images:
            self._by_stem[_key(image.stem)].append(image)

    def has_stem(self, label_file: Path) -> bool:
        """Whether any image is named as this file is."""
        return _key(label_file.stem) in self._by_stem

    def beside(self, label_file: Path, file_name: str = "") -> Path | None:
        """The image of a file that labels one image: the same stem, else the one that it names."""
        named = PurePosixPath(file_name.replace("\\", "/"))
        # x.jpg.xml is as common a name as x.xml.
        for stem in (label_file.stem, named.stem, Path(label_file.stem).stem):
            image = self._nearest(stem, label_file, named)
            if image is not None:
                return image
        return None

    def named(self, label_file: Path, file_name: str) -> Path | None:
        """The image that a file of many images names, though the folders may have moved since."""
        named = PurePosixPath(file_name.replace("\\", "/"))
        if os.path.isfile(label_file.parent / named):  # noqa: PTH113 (false for any bad name)
            return Path(os.path.normpath(label_file.parent / named))
        return self._nearest(named.stem, label_file, named) or self._nearest(
            named.name, label_file, named
        )

    def _nearest(self, stem: str, label_file: Path, named: PurePosixPath) -> Path | None:
        candidates = self._by_stem.get(_key(stem), [])
        label_path = label_file.relative_to(self._root)
        wanted = split_of(label_path.parts[:-1])
        # Splits often number their images alike, so another split's is never the one.
        candidates = [
            image for image in candidates if wanted is None or self._split(image) in (None, wanted)
        ]
        if len(candidates) < 2:
            return next(iter(candidates), None)
        words = {*map(_key, label_path.parts[:-1]), *re.split(r"[_\-. ]", _key(label_file.stem))}

        def closeness(image: Path) -> tuple[int, ...]:
            parts = [_key(part) for part in image.relative_to(self._root).parts]
            backwards = zip(reversed(parts), map(_key, reversed(named.parts)), strict=False)
            tail = list(takewhile(lambda pair: pair[0] == pair[1], backwards))
            return (
                len(tail) if len(tail) > 1 else 0,
                self._split(image) == (wanted or split_of([label_file.stem], whole=False)),
                len(words.intersection(parts[:-1])),
                len(tail),
                any(part in _IMAGE_FOLDERS for part in parts),
                -len(parts),
                image.stem == stem,
            )

        best, second = sorted(candidates, key=closeness, reverse=True)[:2]
        if closeness(best) == closeness(second):
            raise ValueError(f"{label_file} could label {best} or {second}: rename or remove one")
        return best

    def _split(self, image: Path) -> str | None:
        return split_of(image.relative_to(self._root).parts[:-1])
