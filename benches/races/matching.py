"""Line segments against EdgeDrawing, graph matching against IPFP, and a search against linemod."""

import functools

import cv2
import numpy as np
import pygmtools
from harness import Race, data

import lineament as lm
from lineament.datasets.synthetic_shapes import make_segment_scene, make_shape_scenes

# 72 angles by 7 scales: 504 poses.
ANGLES, SCALES = np.arange(-180, 180, 5), np.geomspace(0.8, 1.25, 7)


def edge_drawing(image):
    detector = cv2.ximgproc.createEdgeDrawing()
    detector.detectEdges(image)
    return detector.detectLines().reshape(-1, 4)


def segments_agree(ours, theirs):
    """Whether we draw within 2 px of at least 80% of the length of the peer's longer segments."""
    theirs = theirs[np.hypot(*(theirs[:, :2] - theirs[:, 2:]).T) >= 20]
    canvases = np.zeros((2, *[int(max(ours.max(), theirs.max())) + 3] * 2), np.uint8)
    for canvas, segments, width in zip(canvases, (ours, theirs), (4, 1), strict=True):
        cv2.polylines(canvas, segments.reshape(-1, 2, 2).round().astype(np.int32), False, 1, width)
    return (canvases[0] & canvases[1]).sum() >= 0.8 * canvases[1].sum()


def segment_races():
    kitchen = cv2.imread(str(data("ko8") / "cup/scenes/cup_001.jpg"), cv2.IMREAD_GRAYSCALE)
    factory = cv2.imread(str(data("parts") / "Src6.jpg"), cv2.IMREAD_GRAYSCALE)
    boat = cv2.imread(str(data("boat") / "img1.png"), cv2.IMREAD_GRAYSCALE)
    images = [kitchen, np.tile(kitchen, (3, 3))[:1080], kitchen[200:297, 300:431], boat, factory]
    for image in map(np.ascontiguousarray, images):
        yield Race(
            f"Line segments, {image.shape[1]}×{image.shape[0]}",
            functools.partial(lm.line_segments, image),
            {"OpenCV EdgeDrawing": functools.partial(edge_drawing, image)},
            segments_agree,
            target=2,
        )


def ipfp(model, scene):
    """From segments to partners, as ours: pygmtools builds the affinity matrix and solves it."""
    graphs = []
    for segments in (model, scene):
        relations = lm.relations(segments) / (3, 3, 3, 0.06)
        links = np.argwhere(1 - np.eye(len(segments)))
        features = relations[links[:, 0], links[:, 1]].astype(np.float32)
        graphs += [None, features[None], links[None]]
    gaussian = functools.partial(pygmtools.utils.gaussian_aff_fn, sigma=2.0)
    n, m = np.array([[len(model)], [len(scene)]])
    affinity = pygmtools.utils.build_aff_mat(*graphs, n, None, m, None, edge_aff_fn=gaussian)
    with np.errstate(invalid="ignore"):
        return pygmtools.ipfp(affinity, n, m)[0].argmax(axis=1)


def graph_races():
    for n, m in ((9, 289), (14, 75), (19, 51)):
        made = make_segment_scene(n, m - n, noise=0.5, seed=n)
        peers = {"pygmtools IPFP": functools.partial(ipfp, made.model, made.scene)}
        model = lm.ShapeModel.from_segments(made.model)

        def search(model=model, made=made):
            return model.find_in_segments(made.scene)[0].pairs[:, 1]

        def both_stages(made=made):
            best = lm.match_candidates(made.model, made.scene, noise=1, max_candidates=1)[0]
            return lm.vote_losses(made.model, made.scene, best, noise=1).pairs[:, 1]

        yield Race(f"Graph match, {n}/{m} segments", search, peers, np.array_equal, target=50)
        yield Race(
            f"Graph match, {n}/{m}, the paper's stages", both_stages, peers, np.array_equal, 50
        )


def linemod_detector(template, mask):
    """The detector, and the centre of the template in each pose's own coordinates."""
    rows, columns = np.nonzero(mask)
    centre = (columns.min() + columns.max()) / 2, (rows.min() + rows.max()) / 2
    side = int(1.3 * np.hypot(np.ptp(columns), np.ptp(rows))) // 16 * 16 + 16
    detector, centres = cv2.linemod.getDefaultLINE(), []
    for scale in SCALES:
        for angle in ANGLES:
            pose = cv2.getRotationMatrix2D(centre, float(angle), scale)
            pose[:, 2] += side / 2 - np.array(centre)
            view = cv2.warpAffine(template, pose, (side, side), borderMode=cv2.BORDER_REPLICATE)
            number, box = detector.addTemplate(
                [view], "shape", cv2.warpAffine(mask, pose, (side, side))
            )
            centres += [side / 2 - np.array(box[:2])] * (number >= 0)
    return detector, centres


def linemod_best(built, image):
    detector, centres = built
    best = detector.match([image], 80)[0][:1]
    return centres[best[0].template_id] + (best[0].x, best[0].y) if best else np.full(2, np.nan)


def silhouette(template):
    """linemod takes its features from the rim of the mask."""
    return np.where(template[:, :, 0] < 128, 255, 0).astype(np.uint8)


def search_races():
    def colour(path):
        return cv2.imread(str(path))

    cup, plate = data("ko8") / "cup", make_shape_scenes(1, 1, hidden=0, seed=3)
    clip = colour(data("parts") / "Dst8.png")
    plate_template, plate_scene = (np.dstack([x] * 3) for x in (plate.template, plate.images[0]))
    cup_template, cup_mask = colour(cup / "template.jpg"), colour(cup / "mask.png")[:, :, 0].copy()
    kitchen = colour(cup / "scenes/cup_001.jpg")
    kitchen[163:323, 444:622] = cup_template[163:323, 244:422]
    cases = {
        "clips": (clip, silhouette(clip), colour(data("parts") / "Src8.png")),
        "cup in a kitchen": (cup_template, cup_mask, kitchen),
        "generated plate": (plate_template, silhouette(plate_template), plate_scene),
    }
    for name, (template, mask, image) in cases.items():
        model, built = lm.ShapeModel.from_image(template, mask), linemod_detector(template, mask)
        yield Race(
            f"Find a shape, 640×480, 504 poses: {name}",
            functools.partial(model.find, image),
            {"OpenCV linemod": functools.partial(linemod_best, built, image)},
            lambda matches, centre: any(np.hypot(*(m.centre - centre)) < 8 for m in matches),
            target=2,
        )
    yield Race(
        "Build the model, 504 poses",
        functools.partial(lm.ShapeModel.from_image, template, mask),
        {"OpenCV linemod": functools.partial(linemod_detector, template, mask)},
        lambda model, built: (
            np.hypot(*(model.find(image)[0].centre - linemod_best(built, image))) < 8
        ),
        target=30,
    )


def races(threads):
    cv2.setNumThreads(threads)
    yield from segment_races()
    yield from graph_races()
    yield from search_races()
