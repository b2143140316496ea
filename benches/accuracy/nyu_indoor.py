"""Score the shipped indoor model, or with a path, train it anew and write it there.

NYU's images have a white frame that users' do not, so the model sees every other one without it.
"""

from accuracy.nyu import CROP, measures, splits

import lineament as lm
from lineament.depth import evaluate

FRAME = 6
CROP_WITHIN_FRAME = (14, 16, 295, 228)


def unframed(pairs, every):
    images, depths = [lm.read_image(path) for path in pairs.images], list(pairs.depths)
    for arrays in (images, depths):
        arrays[::every] = [array[FRAME:-FRAME, FRAME:-FRAME] for array in arrays[::every]]
    return images, depths


def main(arguments):
    train, test = splits()
    if arguments:
        lm.DepthEstimator(grid=(30, 40)).fit(*unframed(train, 2)).save(arguments[0])
    estimator = lm.load(arguments[0] if arguments else "indoor")
    framed = evaluate(estimator, test.images, test.depths, CROP)
    plain = evaluate(estimator, *unframed(test, 1), CROP_WITHIN_FRAME)
    print("| Test images | rel | RMSE, m | δ < 1.25 | log10 |\n|---|--:|--:|--:|--:|")
    print(f"| as published | {measures(framed.model)} |")
    print(f"| without their frame | {measures(plain.model)} |")
    print(f"| ignoring the image | {measures(framed.baseline)} |")
