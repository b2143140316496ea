"""Depth on generated streets: wide images, with truth up to 80 m at 5% of the lower pixels."""

from accuracy.nyu import measures

import lineament as lm
from lineament.datasets import make_depth_pairs
from lineament.depth import evaluate

SIZE, SKY_ROWS = (620, 188), 60


def main(arguments):
    images, depths = make_depth_pairs(160, "street", SIZE, measured=0.05, seed=10)
    tests, truths = make_depth_pairs(40, "street", SIZE, seed=11)
    for depth in depths + truths:
        depth[:SKY_ROWS] = 0
    print("| Model | Pairs | rel | RMSE, m | δ < 1.25 | log10 |\n|---|--:|--:|--:|--:|--:|")
    for count in (40, 160):
        for method in ("context", "rows"):
            estimator = lm.DepthEstimator(method).fit(images[:count], depths[:count])
            found = evaluate(estimator, tests, truths)
            print(f"| {method} | {count} | {measures(found.model)} |")
        print(f"| ignoring the image | {count} | {measures(found.baseline)} |")
