"""Meshes and point clouds, drawn by our own renderer."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from lineament import _core
from lineament._checks import as_integer
from lineament._meshes import Mesh, MeshLike, as_mesh
from lineament.pictures.canvas import PALETTE, Colour

Reals = NDArray[np.float64]

SOURCE, TARGET = PALETTE[1], PALETTE[2]
_DOTS = 8000
# Right, up and towards the viewer, who looks from the front, the right and above.
_CAMERA = np.array([[0.75, 0.55, 0], [-0.2475, 0.3375, 0.865], [0.55, -0.75, 0.45]])
_CAMERA /= np.linalg.norm(_CAMERA, axis=1, keepdims=True)


def draw_mesh(mesh: MeshLike, size: int = 160, colour: Colour = TARGET) -> Image.Image:
    """A shaded view from a corner of the mesh's own axes, so that like shapes look alike."""
    mesh, pixels = as_mesh(mesh), 2 * as_integer(size, "size", 2, 2048)
    if not len(mesh.faces):
        return draw_clouds([(some_points(mesh), colour)], size, 0.95, 0.8)[0]
    frame = np.array(_core.mesh.frames(*mesh)[1])
    points = _core.mesh.sample(mesh.vertices, mesh.faces, 4096)[0]
    # The longest axis points up and the shortest faces us, each with its heavier end fixed.
    frame = frame[np.argsort((points @ frame.T).std(axis=0))[[1, 0, 2]]]
    frame *= np.where(np.sum((points @ frame.T) ** 3, axis=0) < 0, -1, 1)[:, None]
    frame[0] *= np.sign(np.linalg.det(frame))
    depth = _core.mesh.render(mesh.vertices, mesh.faces, (_CAMERA @ frame)[None], pixels)[0]
    down, right = np.gradient(depth * pixels)
    light = (0.8 + 0.35 * right + 0.5 * down) / np.sqrt(1 + right**2 + down**2)
    shade = (0.3 + 0.8 * light.clip(0, 1)) * (0.75 + 0.5 * depth)
    image = np.where(depth[..., None] > 0, shade[..., None] * colour, 255)
    return Image.fromarray(image.clip(0, 255).astype(np.uint8)).reduce(2)


def some_points(mesh: Mesh) -> Reals:
    """Enough points to show a mesh or a cloud by."""
    if len(mesh.faces):
        return mesh.sample(_DOTS)
    return mesh.vertices[:: 1 + len(mesh.vertices) // _DOTS]


def draw_clouds(
    clouds: list[tuple[Reals, Colour]], size: int, fill: float, dot: float
) -> tuple[Image.Image, list[Reals]]:
    """The clouds as dots that darken with depth, and where each point fell."""
    seen = np.concatenate([points for points, _ in clouds]) @ _CAMERA.T * (1, -1, 1)
    low, high = seen.min(axis=0), seen.max(axis=0)
    seen = (seen - (low + high) / 2) / ((high - low).max() or 1)
    colours = np.concatenate([np.tile(colour, (len(points), 1)) for points, colour in clouds])
    shaded = (colours * (0.9 + 0.6 * seen[:, 2:])).clip(0, 255).astype(int).tolist()
    places = size * (0.5 + fill * seen[:, :2])
    picture = Image.new("RGB", (2 * size, 2 * size), "white")
    draw, boxes = ImageDraw.Draw(picture), (2 * np.hstack([places - dot, places + dot])).tolist()
    for point in np.argsort(seen[:, 2]):
        draw.ellipse(boxes[point], tuple(shaded[point]))
    firsts = np.cumsum([len(points) for points, _ in clouds])[:-1]
    return picture.reduce(2), np.split(places, firsts)
