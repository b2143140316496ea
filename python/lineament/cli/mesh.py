"""`lineament mesh`: index, query, duplicates, align and eval."""

import os
from dataclasses import asdict
from pathlib import Path

import click

from lineament import pictures
from lineament._files import expand_folders, write_json
from lineament._meshes import MESH_SUFFIXES
from lineament._storage import load_as
from lineament.cli.options import PATH, Report, clustered, counted, reports, table
from lineament.cli.outputs import CHART, FILE, PAGE_OR_PICTURE, PICTURE, protect_inputs
from lineament.datasets.meshes import label_meshes, read_mesh_classes
from lineament.mesh import MeshIndex, align, find_duplicates, retrieval_scores
from lineament.mesh.methods import METHODS

METHOD = click.Choice(list(METHODS))


@click.group()
def mesh() -> None:
    """Index, search and align 3-D meshes: OFF, OBJ, STL, PLY and GLB."""


@mesh.command("index")
@click.argument("sources", nargs=-1, type=PATH)
@click.option(
    "-o", "--output", type=FILE, default="meshes.index", help="The index to write or update."
)
@click.option("--method", type=METHOD, help="The lle ones are the paper's.  [default: views]")
@click.option("--cla", type=PATH, help="Index only the models that this .cla file lists.")
@click.option("--add", is_flag=True, help="Keep the meshes that the index already has.")
@click.option("--remove", multiple=True, metavar="NAME", help="Take a mesh or a folder out of it.")
@reports
@clustered
def index_command(
    sources: tuple[Path, ...],
    output: Path,
    method: str | None,
    cla: Path | None,
    add: bool,
    remove: tuple[str, ...],
) -> Report:
    """Index the meshes in SOURCES, which are files and folders.

    Run it again after a change or an interruption: only new and changed files are described.

    \b
    lineament mesh index parts/ -o parts.index
    lineament mesh index new/ -o parts.index --add --remove parts/old.stl
    """
    if not sources and not remove:
        raise click.UsageError("Give the meshes or folders to index.")
    paths = expand_folders(sources, MESH_SUFFIXES)
    if cla is not None and sources:
        paths = label_meshes(paths, cla, sources[0]).paths
    protect_inputs([output], [*paths, cla])
    if add or remove:
        index = load_as(output, MeshIndex)
        if method not in (None, index.method):
            raise ValueError(f"{output} was built by {index.method}: leave out --method")
        index.remove(remove)
        index.add(paths, checkpoint=output)
    else:
        index = MeshIndex.build(paths, method or "views", checkpoint=output)
    text = f"The index holds {counted(len(index), 'mesh')}"
    text += f"; skipped {counted(len(index.skipped), 'file')}" if index.skipped else ""
    data = {"index": output, "method": index.method, "meshes": len(index), "skipped": index.skipped}
    return Report(text, data)


@mesh.command("query")
@click.argument("index_file", metavar="INDEX", type=PATH)
@click.argument("query", metavar="MESH", type=PATH)
@click.option("-k", "count", default=10, type=click.IntRange(1), help="How many hits.")
@click.option("--rerank/--no-rerank", default=True, help="Favour hits that share its neighbours.")
@click.option("--draw", type=PAGE_OR_PICTURE, help="The hits: an .html page or a picture.")
@reports
def query_command(
    index_file: Path, query: Path, count: int, rerank: bool, draw: Path | None
) -> Report:
    """List the meshes in INDEX that look most like MESH.

    For an index by an lle method, the drawing also shows the paper's figures.

    \b
    lineament mesh query parts.index bracket.stl --draw hits.html
    """
    index = load_as(index_file, MeshIndex)
    protect_inputs([draw], [index_file, query])
    hits = index.query(query, count, rerank=rerank)
    if draw:
        from lineament.mesh.pictures import hit_tiles, paper_figures, save_tiles

        figures = [] if index.method == "views" else paper_figures(query, hits)
        save_tiles(f"Meshes like {query.name}", [hit_tiles(query, hits), figures], draw)
    rows = [(rank, hit.distance, hit.name) for rank, hit in enumerate(hits, 1)]
    return Report(
        table(["rank", "distance", "mesh"], rows), {"query": query, "hits": list(map(asdict, hits))}
    )


@mesh.command("duplicates")
@click.argument("sources", nargs=-1, required=True, type=PATH)
@click.option("--tolerance", default=0.01, help="How far surfaces may differ, as a share of size.")
@click.option("--draw", type=PAGE_OR_PICTURE, help="The groups: an .html page or a picture.")
@reports
@clustered
def duplicates_command(sources: tuple[Path, ...], tolerance: float, draw: Path | None) -> Report:
    """Group the same shapes in SOURCES, and mark mirror images.

    SOURCES are files and folders, or one index.

    \b
    lineament mesh duplicates parts/ --draw groups.html
    """
    index = _given_index(sources[0]) if len(sources) == 1 else None
    paths = index.paths if index is not None else expand_folders(sources, MESH_SUFFIXES)
    protect_inputs([draw], [*sources, *paths])
    groups = find_duplicates(paths if index is None else index, tolerance)
    if draw:
        from lineament.mesh.pictures import group_tiles, save_tiles

        files = dict(zip(map(str, paths) if index is None else index.names, paths, strict=True))
        save_tiles("Duplicates", [group_tiles(group, files) for group in groups], draw)
    rows = [
        (number, one.name, f"{one.scale:.6g}", one.deviation, "mirrored" if one.mirrored else "")
        for number, group in enumerate(groups, 1)
        for one in group
    ]
    text = table(["group", "mesh", "scale", "deviation", ""], rows) if rows else "No duplicates"
    return Report(text, {"groups": [list(map(asdict, group)) for group in groups]})


def _given_index(source: Path) -> MeshIndex | None:
    is_index = source.is_file() and source.suffix.lower() not in MESH_SUFFIXES
    return load_as(source, MeshIndex) if is_index else None


@mesh.command("align")
@click.argument("source", type=PATH)
@click.argument("target", type=PATH)
@click.option(
    "--scale/--no-scale", default=None, help="Resize SOURCE.  [default: if it fits better]"
)
@click.option("--mirror", is_flag=True, help="Allow a reflection.")
@click.option("-o", "--output", type=FILE, help="The answer, as JSON.")
@click.option("--draw", type=PICTURE, help="A picture of both, before and after.")
@reports
def align_command(
    source: Path,
    target: Path,
    scale: bool | None,
    mirror: bool,
    output: Path | None,
    draw: Path | None,
) -> Report:
    """Find the transform that lays SOURCE on TARGET.

    They may start in any pose, and either may be a point cloud.

    \b
    lineament mesh align scan.ply part.stl --draw aligned.png
    """
    protect_inputs([output, draw], [source, target])
    found = align(source, target, scale=scale, mirror=mirror)
    data = asdict(found) | {"scale": found.scale, "mirrored": found.mirrored}
    if output:
        write_json(output, data)
    if draw:
        from lineament.mesh.pictures import draw_alignment

        pictures.save_picture(draw_alignment(source, target, found), draw)
    matrix = [" ".join(f"{value:17.10g}" for value in row) for row in found.T_target_source]
    summary = (
        f"Residual {found.rmse:.4g} (RMS), overlap {found.overlap:.0%}, scale {found.scale:.6g}"
    )
    return Report(
        "\n".join(["T_target_source", *matrix, summary + ", mirrored" * found.mirrored]), data
    )


@mesh.command("eval")
@click.argument("source", type=PATH)
@click.argument("classes", metavar="[CLA]", type=PATH, required=False)
@click.option("--cla", type=PATH, help="The same as CLA.")
@click.option(
    "--method", "methods", type=METHOD, multiple=True, help="Repeat it to compare several."
)
@click.option("--rerank/--no-rerank", default=True, help="Favour hits that share neighbours.")
@click.option("--draw", type=CHART, help="A chart of precision against recall.")
@reports
@clustered
def eval_command(
    source: Path,
    classes: Path | None,
    cla: Path | None,
    methods: tuple[str, ...],
    rerank: bool,
    draw: Path | None,
) -> Report:
    """Score retrieval in SOURCE, a folder or an index.

    The classes come from a .cla file, or else from one folder for each. The measures, in percent:
    nearest neighbour, first and second tier, E-measure and discounted cumulative gain.

    \b
    lineament mesh eval meshes/ test.cla --method lle-icp --method lle-fft
    """
    given, cla = _given_index(source), cla or classes
    if given is None:
        meshes = read_mesh_classes(source, cla)
    else:
        paths = [path for path in given.paths if path is not None]
        if not paths:
            raise ValueError(f"{source} holds no mesh from a file: give a folder of meshes")
        meshes = label_meshes(paths, cla, Path(os.path.commonpath(paths)))
    protect_inputs([draw], [source, cla, *meshes.paths])
    label_of = dict(zip(map(str, meshes.paths), meshes.labels, strict=True))
    scores = {}
    for method in methods or ["views" if given is None else given.method]:
        index = MeshIndex.build(meshes.paths, method, reuse=given)
        labels = [label_of[name] for name in index.names]
        scores[method] = retrieval_scores(index.distances(rerank=rerank), labels)
    if draw:
        from lineament.mesh.pictures import plot_precision_recall

        pictures.save_picture(plot_precision_recall(scores), draw)
    rows = [
        (name, *(f"{100 * x:.1f}" for x in s.summary().values()), s.queries)
        for name, s in scores.items()
    ]
    text = table(["method", "NN", "FT", "ST", "E", "DCG", "queries"], rows)
    return Report(text, {method: asdict(score) for method, score in scores.items()})
