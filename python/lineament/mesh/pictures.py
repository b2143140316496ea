"""Pictures of hits, duplicates and alignments, and the paper's figures."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from lineament._files import PathLike
from lineament._meshes import MeshLike, as_mesh
from lineament.mesh.duplicates import Duplicate
from lineament.mesh.index import Hit
from lineament.mesh.methods.paper import align_embeddings, canonical_views, embed_views
from lineament.mesh.metrics import RetrievalScores
from lineament.mesh.registration import Motion
from lineament.pictures import Page, montage, plot_curves, save_picture
from lineament.pictures.meshes import SOURCE, TARGET, draw_clouds, draw_mesh, some_points

Reals = NDArray[np.float64]
Tiles = list[tuple[str, Image.Image]]


def hit_tiles(query: MeshLike | None, hits: Sequence[Hit]) -> Tiles:
    """The query and then its hits. One that has no file is left blank."""
    tiles = [] if query is None else [("query", draw_mesh(query, colour=SOURCE))]
    for hit in hits:
        picture = draw_mesh(hit.path) if _has_file(hit) else Image.new("RGB", (160, 160), "silver")
        tiles.append((f"{hit.name} ({hit.distance:.3f})", picture))
    return tiles


def group_tiles(group: Sequence[Duplicate], meshes: Mapping[str, MeshLike]) -> Tiles:
    """A group of duplicates, with the mirror images in another colour."""
    colours = {False: TARGET, True: SOURCE}
    return [
        (
            one.name + " (mirrored)" * one.mirrored,
            draw_mesh(meshes[one.name], 160, colours[one.mirrored]),
        )
        for one in group
    ]


def paper_figures(query: MeshLike, hits: Sequence[Hit]) -> Tiles:
    """The query's embedding, and its fit to that of the nearest other shape."""
    others = [hit for hit in hits if hit.distance > 1e-6 and _has_file(hit)]
    fits = [(f"On that of {hit.name}", draw_embedding_fit(query, hit.path)) for hit in others[:1]]
    return [("The embedding of the query's views", draw_embedding(query)), *fits]


def tiles_page(title: str, rows: Sequence[Tiles]) -> Page:
    """Rows of captioned pictures as a page."""
    page = Page(title)
    for row in rows:
        page.pictures(row)
    return page


def save_tiles(title: str, rows: Sequence[Tiles], path: PathLike) -> None:
    """Write rows of captioned pictures as a page if `path` ends in .html, or else as a picture."""
    if Path(path).suffix.lower() in (".html", ".htm"):
        return tiles_page(title, rows).save(path)
    sheets = [_sheet(row) for row in rows if row] or [montage([])]
    tops = np.cumsum([0] + [sheet.height for sheet in sheets]).tolist()
    whole = Image.new("RGB", (max(sheet.width for sheet in sheets), tops[-1]), "white")
    for sheet, top in zip(sheets, tops, strict=False):
        whole.paste(sheet, (0, top))
    return save_picture(whole, path)


def _sheet(row: Tiles) -> Image.Image:
    # Under a tile there is room for a file's name, but not for its folders.
    return montage([tile for _, tile in row], [re.sub(r"\S*[/\\]", "", text) for text, _ in row])


def _has_file(hit: Hit) -> bool:
    return hit.path is not None and hit.path.is_file()


def draw_alignment(source: MeshLike, target: MeshLike, motion: Motion) -> Image.Image:
    """The source (orange) and the target (blue), before and after `motion`."""
    moving, fixed = some_points(as_mesh(source)), some_points(as_mesh(target))
    return _before_and_after(moving, motion.apply(moving), fixed, 0.8)


def draw_embedding(mesh: MeshLike) -> Image.Image:
    """The paper's figure 3: the embedding of a mesh's views, with the views of some points."""
    views = canonical_views(as_mesh(mesh))
    points = embed_views(views)
    picture, (places,) = draw_clouds([(points, TARGET)], 520, 0.62, 2)
    turns = np.arange(10) * 2 * np.pi / 10
    ring = np.stack([np.cos(turns), np.sin(turns)], axis=1)
    for outwards, view in zip(ring, np.argmax(places @ ring.T, axis=0), strict=True):
        x, y = (260 + 225 * outwards).astype(int).tolist()
        ImageDraw.Draw(picture).line([*places[view].tolist(), x, y], SOURCE)
        picture.paste(Image.fromarray((255 * views[view]).astype(np.uint8)), (x - 32, y - 32))
    return picture


def draw_embedding_fit(source: MeshLike, target: MeshLike) -> Image.Image:
    """The paper's figure 5: two meshes' embeddings before and after ICP."""
    moving, fixed = (embed_views(canonical_views(as_mesh(mesh))) for mesh in (source, target))
    moved = Motion(align_embeddings(moving, fixed)[0]).apply(moving)
    return _before_and_after(moving, moved, fixed, 2)


def plot_precision_recall(scores: Mapping[str, RetrievalScores]) -> Image.Image:
    """The paper's figure 6: a curve for each name. It needs the `plot` extra."""
    curves = {name: (score.recall, score.precision) for name, score in scores.items()}
    return plot_curves(curves, xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1))


def _before_and_after(before: Reals, after: Reals, fixed: Reals, dot: float) -> Image.Image:
    pictures = [
        draw_clouds([(p, SOURCE), (fixed, TARGET)], 360, 0.95, dot)[0] for p in (before, after)
    ]
    return montage(pictures, ["before", "after"])
