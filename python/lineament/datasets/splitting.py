"""The names that exports give to their training, validation and test parts."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

_SPELLINGS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "trainval": "trainval",
    "test": "test",
    "testing": "test",
}


def split_name(name: str) -> str:
    """The usual spelling of a split: "valid" and "Validation" are "val"."""
    return _SPELLINGS.get(name.lower(), name)


def split_of(names: Iterable[str], whole: bool = True) -> str | None:
    """The split that one of these folders is called after, such as val2017 or obj_train_data.

    With `whole=False` the split may be any word of the name, as in instances_val2017.
    """
    return next(filter(None, (_split_in(name, whole) for name in names)), None)


@lru_cache(1024)
def _split_in(name: str, whole: bool) -> str | None:
    words = re.findall(r"[a-z]+", name.lower())
    for word in words:
        others = set(words) - {word, "obj", "data", "set", "images", "labels", "annotations"}
        if word in _SPELLINGS and not (whole and others):
            return _SPELLINGS[word]
    return None


def require_split(split: str, known: Collection[str], folder: object) -> str:
    """The usual spelling of `split`, which must be one of those `known`."""
    if split_name(split) not in known:
        remedy = f"choose from {', '.join(sorted(known))}" if known else "leave the split out"
        raise ValueError(f"{folder} has no split called {split!r}: {remedy}")
    return split_name(split)
