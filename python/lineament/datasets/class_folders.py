"""Images sorted into one folder for each class."""

from pathlib import Path

from lineament._files import PathLike, find_files
from lineament._images import IMAGE_SUFFIXES
from lineament.datasets.splitting import require_split, split_of


def class_folder_splits(folder: PathLike) -> dict[str, Path]:
    """The train, val and test folders, where `folder` holds those and they hold the classes."""
    parts = [part for part in Path(folder).glob("*") if any(p.is_dir() for p in part.glob("*"))]
    return {name: part for part in parts if (name := split_of([part.name]))}


def read_class_folders(folder: PathLike, split: str | None = None) -> tuple[list[Path], list[str]]:
    """The images in folder/CLASS or folder/SPLIT/CLASS, and the class of each.

    `split` picks one part; None reads them all.
    """
    parts = class_folder_splits(folder)
    if split is not None:
        roots = [parts[require_split(split, parts, folder)]]
    else:
        roots = sorted(parts.values()) or [Path(folder)]
    labelled = [
        (image, image.relative_to(root).parts[0])
        for root in roots
        for image in find_files(root, IMAGE_SUFFIXES)
        if image.parent != root
    ]
    if not labelled:
        raise ValueError(
            f"{folder} has no folders of images: put each class in a folder of its own"
        )
    return [image for image, _ in labelled], [name for _, name in labelled]
