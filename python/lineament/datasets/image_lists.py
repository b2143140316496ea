"""The images that a data.yaml or a text file lists, perhaps by paths from another machine."""

# Unlike Path's, the tests of os.path are false for any bad name.
# ruff: noqa: PTH110, PTH111, PTH112

import os
from pathlib import Path, PurePosixPath

from lineament._files import find_files, read_text
from lineament._images import IMAGE_SUFFIXES
from lineament.datasets.box_formats.descriptions import Description


def listed_names(path: Path) -> list[str]:
    """The lines of a list of images, less the quotes and separators that a spreadsheet adds."""
    lines = (line.strip(' \t",;\x1a') for line in read_text(path).splitlines())
    return [line.replace("\\", "/") for line in lines if line and not line.startswith("#")]


def is_image_name(name: str) -> bool:
    """Whether a line of text ends as an image file's name does."""
    return PurePosixPath(name).suffix.lower() in IMAGE_SUFFIXES


def listed_images(
    path: Path, bases: list[Path], missing: list[str], within: Path | None = None
) -> list[Path]:
    """The images of a list, looked for from each of `bases`. The others are added to `missing`."""
    images = []
    for name in listed_names(path):
        image = _locate(name, bases, within)
        if image is None:
            missing.append(f"{path} lists {name}, which does not exist")
        else:
            images.append(image)
    return images


def described_images(
    path: Path, description: Description, missing: list[str], within: Path | None = None
) -> dict[str, list[Path]]:
    """The images of each split of the data.yaml at `path`, leaving out any not `within` a folder.

    Ultralytics reads the `path` key from the working folder or from its own `datasets` folder.
    The file's own folder comes first here, and stands in for a `path` that does not exist.
    """
    here, root = path.parent, description.root.replace("\\", "/")
    origins = (here, Path.cwd(), here / "datasets", here.parent / "datasets")
    roots = (_normal(origin / os.path.expanduser(root)) for origin in origins)
    bases = [*[base for base in roots if os.path.isdir(base)][:1], here]
    members: dict[str, list[Path]] = {}
    for split, names in description.splits.items():
        for name in names:
            place = _locate(name.replace("\\", "/"), bases, within)
            if place is None:
                # Exports list a test split whether or not they have one.
                missing += [f"{path} lists {name}, which does not exist"] * (split != "test")
            elif place.is_dir():
                members.setdefault(split, []).extend(find_files(place, IMAGE_SUFFIXES))
            else:
                images = listed_images(place, [place.parent, *bases], missing, within)
                members.setdefault(split, []).extend(images)
    return members


def _locate(name: str, bases: list[Path], within: Path | None = None) -> Path | None:
    """The path as written, else its longest ending that exists.

    Roboflow writes ../train/images and CVAT data/images/train/x.jpg for paths inside the export.
    """
    parts = name.split("/")
    for start in range(len(parts)):
        ending = "/".join(parts[start:])
        # A bare "images" could as well belong to another split.
        if start and ending.strip("/") in ("", "images"):
            break
        for base in bases:
            place = _normal(base / ending)
            if os.path.exists(place) and (within is None or place.is_relative_to(within)):
                return place
    return None


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path)) if ".." in path.parts else path
