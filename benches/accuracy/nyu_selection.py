"""The paper's three tables on NYU Depth v2: all features, PCA to 200, and the genetic choice."""

import time
from functools import partial

import numpy as np
from accuracy.nyu import CROP, splits
from harness import least_time
from PIL import Image

import lineament as lm
from lineament.depth import evaluate, select_filters
from lineament.depth.features import Neighbourhoods, filter_layout
from lineament.depth.filter_bank import as_filters
from lineament.learn.algebra import principal_axes, product


def milliseconds(call, *arguments, **settings):
    return f"{least_time(partial(call, *arguments, **settings))[0] * 1e3:.3g}"


def main(arguments):
    train, test = splits()
    start = time.perf_counter()
    found = select_filters(train.images, train.depths)
    print(f"{found}: {found.evaluations} subsets in {time.perf_counter() - start:.0f} s\n")

    layout = filter_layout((240, 320), None)
    full = Neighbourhoods(layout, as_filters(None))
    samples = np.concatenate([full(lm.read_image(p)).reshape(-1, 510) for p in train.images[::10]])
    _, axes = principal_axes(samples - samples.mean(0), 200)

    def reduced(image):
        return product(full(image), axes)

    small = lm.read_image(test.images[0])
    large = np.asarray(Image.fromarray(small).resize((1704, 2272)))
    chosen = {"filters": found.filters}
    print("| Model | Features | rel | log10 | Extraction, ms | At 1704×2272 | Estimation, ms |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for method, name, settings, extract in [
        ("rows", "all 510", {}, lm.patch_features),
        (
            "rows",
            "PCA to 200",
            {"features": reduced},
            lambda *a: product(lm.patch_features(*a), axes),
        ),
        (
            "rows",
            f"genetic, {30 * len(found.filters)}",
            chosen,
            partial(lm.patch_features, **chosen),
        ),
        ("context", "17 filters", {}, None),
        ("context", f"genetic, {len(found.filters)} filters", chosen, None),
    ]:
        estimator = lm.DepthEstimator(method, **settings).fit(train.images, train.depths)
        scores = evaluate(estimator, test.images, test.depths, CROP).model
        source, colours = estimator._source(layout), np.ascontiguousarray(small[4::8, 4::8])
        cells = [
            milliseconds(source, small),
            milliseconds(extract, large, (55, 305)) if extract else "",
            milliseconds(estimator._fitted.model.predict, source(small), colours),
        ]
        print(
            f"| {method} | {name} | {scores.rel:.4f} | {scores.log10:.4f} | {' | '.join(cells)} |"
        )
