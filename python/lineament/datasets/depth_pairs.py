"""Folders of images and depth maps, paired by name."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lineament._files import PathLike, find_files
from lineament._images import IMAGE_SUFFIXES
from lineament.datasets.depth_maps import DEPTH_SUFFIXES, Floats, read_depth
from lineament.datasets.splitting import require_split, split_of

Key = tuple[str, ...]

# Words that say what a file is, and so differ between an image's name and its map's.
# They include the names of Make3D's and KITTI's folders.
_ROLE = re.compile(
    r"(?<![a-z])(?:(?P<depth>(?:groundtruth_|train400)?depths?(?:_sph_corr|_?maps?)?|gridlaserdata)"
    r"|(?:train400)?(?:img|image|rgb|colou?r)s?|test134)(?![a-z])",
    re.IGNORECASE,
)


@dataclass(frozen=True, repr=False)
class DepthMaps(Sequence[Floats]):
    """Maps in metres, each read when it is asked for."""

    files: list[Path]
    scale: float | None

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return DepthMaps(self.files[index], self.scale)
        return read_depth(self.files[index], self.scale)

    def __repr__(self) -> str:
        return f"DepthMaps({len(self)} files)"


@dataclass(frozen=True, repr=False)
class DepthPairs:
    """Parallel lists, ready for `DepthEstimator.fit`."""

    images: list[Path]
    depths: DepthMaps

    def __len__(self) -> int:
        return len(self.images)

    @property
    def files(self) -> list[Path]:
        """Every image and every map."""
        return [*self.images, *self.depths.files]

    def __repr__(self) -> str:
        return f"DepthPairs({len(self)} pairs)"


def read_depth_pairs(
    folder: PathLike,
    depth_folder: "PathLike | None" = None,
    scale: float | None = None,
    split: str | None = None,
) -> DepthPairs:
    """Pair the images below `folder` with their depth maps.

    Names must agree but for the suffix and for words such as "rgb" and "depth":
    images/7.jpg with depth/7.png, 7_rgb.png with 7_depth.npy, or Make3D's img-7.jpg with
    depth_sph_corr-7.mat. Files without a partner are skipped with a warning.

    Args:
        folder: Holds the images, and the maps too unless `depth_folder` is given.
        depth_folder: Holds the maps.
        scale: Stored steps in a metre, as in `lineament.depth.read_depth`.
        split: "train", "val" or "test" for the images below a folder of that name, or "all".
            Without it, a folder that holds training and other pairs is refused.
    """
    root = Path(folder).absolute()
    files = find_files(root, IMAGE_SUFFIXES | DEPTH_SUFFIXES)
    if depth_folder is None:
        depth_root, maps = root, [path for path in files if _is_depth(path.relative_to(root))]
    else:
        depth_root = Path(depth_folder).absolute()
        maps = find_files(depth_root, DEPTH_SUFFIXES)
    taken = set(maps)
    images = _by_key(
        [p for p in files if p.suffix.lower() in IMAGE_SUFFIXES and p not in taken], root
    )
    depths = _by_key([path for path in maps if path.suffix.lower() in DEPTH_SUFFIXES], depth_root)
    keys = [key for key in images if key in depths]
    if not keys:
        raise ValueError(
            f"{folder} has {len(images)} images and {len(depths)} depth maps, and no names agree: "
            "lay them out as images/NAME.jpg and depth/NAME.png, or give both folders"
        )
    if lonely := [(images.get(key) or depths[key])[0] for key in images.keys() ^ depths.keys()]:
        text = f"skipped {len(lonely)} file(s) without a partner, such as {min(lonely)}"
        warnings.warn(text, stacklevel=2)
    keys = _in_split({key: _split_of(images[key][0], root) for key in keys}, split, folder)
    for key in keys:
        for first, *others in (images[key], depths[key]):
            if others:
                raise ValueError(f"{first} and {others[0]} claim the same partner: remove one")
    return DepthPairs([images[k][0] for k in keys], DepthMaps([depths[k][0] for k in keys], scale))


def depth_pair_splits(folder: PathLike) -> set[str]:
    """The splits that the images below `folder` are sorted into."""
    images = {path.parent: path for path in find_files(folder, IMAGE_SUFFIXES)}.values()
    return {split for image in images if (split := _split_of(image, Path(folder)))}


def _is_depth(path: Path) -> bool:
    """The file's own name decides; failing that, the nearest folder whose name says."""
    for name in (path.stem, *reversed(path.parent.parts)):
        if roles := list(_ROLE.finditer(name)):
            if any(role["depth"] for role in roles):
                return True
            # depth/img7.png is the map of images/img7.png.
            if name != path.stem:
                break
    return path.suffix.lower() not in IMAGE_SUFFIXES


def _by_key(paths: list[Path], root: Path) -> dict[Key, list[Path]]:
    found: dict[Key, list[Path]] = {}
    for path in paths:
        parts = path.relative_to(root).with_suffix("").parts
        key = tuple(filter(None, (_ROLE.sub("", part).strip(" ._-") for part in parts)))
        found.setdefault(key, []).append(path)
    return found


def _split_of(image: Path, root: Path) -> str | None:
    # Make3D's training images are in Train400Img.
    return split_of(part.removesuffix("Img") for part in image.parent.relative_to(root).parts)


def _in_split(splits: dict[Key, str | None], wanted: str | None, folder: PathLike) -> list[Key]:
    present = set(filter(None, splits.values()))
    if wanted is None and "train" in present and len(present) > 1:
        names = ", ".join(sorted(present))
        raise ValueError(f"{folder} holds several splits: choose from {names}, or all")
    if wanted in (None, "all"):
        return list(splits)
    chosen = require_split(str(wanted), present, folder)
    return [key for key, split in splits.items() if split == chosen]
