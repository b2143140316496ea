"""The Rust extension. It takes checked, C-contiguous arrays: call it through the package."""

from . import depth as depth
from . import detect as detect
from . import hog as hog
from . import image as image
from . import learn as learn
from . import matching as matching
from . import mesh as mesh
from . import nms as nms

__version__: str

def set_num_threads(count: int) -> None: ...
def get_num_threads() -> int: ...
def join_batch() -> None: ...
def simd_level() -> str: ...
def simd_levels() -> list[str]: ...
