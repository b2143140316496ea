"""The Rust kernels against NumPy written from the definitions."""

import itertools

import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from scipy.signal import correlate

import lineament as lm
from lineament._core import detect as core
from lineament._core import learn
from lineament.detect.cells import Grid, mirrored
from lineament.detect.network import matrix_shapes

RANDOM = np.random.default_rng(0)


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def whole_cells(image, cell):
    rows, cols = image.shape[0] // cell, image.shape[1] // cell
    place = np.float32([[cols * cell / 2, rows * cell / 2, cols * cell, 0, 0, rows * cell]])
    return core.windows([core.Octaves(image, 0)], place, (rows, cols, cell, 0))[0]


@pytest.mark.parametrize(("cell", "cols"), [(4, 13), (6, 3), (8, 8)])
def test_cells_are_felzenszwalbs_hog_and_mean_colour(cell, cols):
    image = RANDOM.integers(0, 256, (5 * cell, cols * cell, 3), np.uint8)
    cells = whole_cells(image, cell)
    hog = lm.hog(image, "felzenszwalb", cell=cell)
    np.testing.assert_allclose(cells[..., :27], hog[..., :27], atol=1e-6)
    red, green, blue = np.moveaxis(image.reshape(5, cell, cols, cell, 3).mean((1, 3)), 2, 0) / 255
    colour = 0.6 * ((red + green + blue) / 3 - 0.5), 2 * (red - green), red + green - 2 * blue
    np.testing.assert_allclose(cells[..., 29:], np.stack(colour, 2), atol=1e-5)
    flipped = whole_cells(np.ascontiguousarray(image[:, ::-1]), cell)
    np.testing.assert_allclose(mirrored(cells), flipped, atol=5e-3)


def test_a_turned_window_is_sampled_bilinearly():
    image = RANDOM.integers(0, 256, (60, 70, 1), np.uint8)
    centre, top, left = np.array([[33.3, 28.1], [30.0, 8.0], [-6.0, 22.0]])
    place = np.float32([[*centre, *top, *left]])
    cells = core.windows([core.Octaves(image, 0)], place, (6, 8, 4, 0))[0]
    down, across = (np.mgrid[:24, :32] + 0.5) / [[[24]], [[32]]] - 0.5
    points = centre + across[..., None] * top + down[..., None] * left - 0.5
    pixels = map_coordinates(image[..., 0].astype(float), points.T[::-1], order=1).T
    brightness = pixels.reshape(6, 4, 8, 4).mean((1, 3))
    np.testing.assert_allclose(cells[..., 29] / 0.6 * 255 + 127.5, brightness, atol=0.6)


@pytest.mark.parametrize(("rows", "cols"), [(9, 11), (3, 2), (600, 230)])
def test_the_scan_is_a_correlation_also_across_bands(rows, cols):
    image = RANDOM.integers(0, 256, (4 * rows, 4 * cols, 1), np.uint8)
    filters, octaves = noise(5, 5, 4, 32), core.Octaves(image, 0)
    templates = [(filters, [0.5, 1, 2, 3, 4], 1, 0, 1)]
    hog = lm.hog(image, "felzenszwalb", cell=4)[..., :27]
    filters[..., 27:] = 0
    padded = np.pad(hog, ((2, 2), (2, 2), (0, 0)))
    expected = [correlate(padded, one[..., :27], "valid", "fft")[..., 0] for one in filters[:2]]

    hits, _ = core.scan(octaves, templates, [4.0], 4, -1e9, 10**6, False)
    x, y = (hits[:, :2].T / 4 + 1).round().astype(int)
    assert len(hits) == len(set(zip(x, y, strict=True))) == expected[0].size
    np.testing.assert_allclose(hits[:, 8], expected[0][y, x] + 0.5, atol=1e-3)
    np.testing.assert_allclose(hits[:, 4], expected[1][y, x] + 1, atol=1e-3)

    scores = np.full(np.add(expected[0].shape, 2), -np.inf)
    scores[y + 1, x + 1] = hits[:, 8]
    around = np.lib.stride_tricks.sliding_window_view(scores, (3, 3)).max((2, 3))
    peaks, _ = core.scan(octaves, templates, [4.0], 4, -1e9, 10**6, True)
    np.testing.assert_array_equal(peaks[:, 8], hits[hits[:, 8] == around[y, x], 8])


def test_parts_are_placed_as_by_trying_every_move():
    windows, filters = noise(4, 16, 15, 32), noise(3, 3, 3, 32) / 10
    anchors, costs = (
        [(0, 0), (5, 4), (2, 1)],
        [(0.1, 0.2, -0.1, 0.3), (0, 0.01, 0, 1), (-0.3, 0.1, 0.2, 0.1)],
    )
    scores, shifts, moves = core.place_parts(windows, filters, anchors, costs)

    def value(window, part, shift, move):
        y, x = np.add(anchors[part], shift) + move + core.PART_RIM
        cost = np.dot(costs[part], [move[0], move[0] ** 2, move[1], move[1] ** 2])
        return (window[y : y + 3, x : x + 3] * filters[part]).sum() - cost

    for window, score, shift, own in zip(windows, scores, shifts, moves, strict=True):
        all_moves = list(itertools.product(range(-3, 4), repeat=2))
        best = max(
            sum(max(value(window, part, tried, move) for move in all_moves) for part in range(3))
            for tried in itertools.product((-1, 0, 1), repeat=2)
        )
        assert score == pytest.approx(best, abs=1e-4)
        assert sum(value(window, p, shift, own[p]) for p in range(3)) == pytest.approx(
            best, abs=1e-4
        )


def test_ridge_solves_the_normal_equations():
    windows, targets = noise(200, 1, 2, 32), noise(200, 4)
    table = windows.reshape(200, -1)
    exact = np.linalg.solve(table.T @ table + 200 * np.eye(64), table.T @ targets)
    np.testing.assert_allclose(
        learn.ridge(windows.reshape(len(windows), -1), targets, 200).T, exact, atol=1e-3
    )


LAYERS = ((3, 2, 5), (3, 1, 4), (0, 1, 8), (0, 1, 7))
SHAPES = matrix_shapes(Grid(5, 4, 0, 4), LAYERS)


def plain_network(values, weights):
    for index, ((side, stride, _), (inputs, outputs)) in enumerate(
        zip(LAYERS, SHAPES, strict=True)
    ):
        matrix, bias, weights = np.split(weights, [inputs * outputs, (inputs + 1) * outputs])
        if side:
            padded = np.pad(values, ((0, 0), (1, 1), (1, 1), (0, 0)))
            patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
            kernel = matrix.reshape(3, 3, -1, outputs)
            values = np.einsum("nyxcij,ijco->nyxo", patches[:, ::stride, ::stride], kernel) + bias
        else:
            values = values.reshape(len(values), -1) @ matrix.reshape(inputs, outputs) + bias
        values = values.clip(0) if index + 1 < len(LAYERS) else values
    return values


def test_the_networks_gradient_is_the_slope_of_its_loss():
    windows, weights = noise(21, 5, 4, 32), noise(sum((i + 1) * o for i, o in SHAPES)) / 6
    targets = np.hstack([RANDOM.dirichlet([1, 1, 1], 21), noise(21, 4) / 3]).astype(np.float32)
    box_weights = RANDOM.random(21, np.float32)

    def loss(weights):
        outputs = plain_network(windows.astype(float), weights)
        logs = outputs[:, :3] - np.log(np.exp(outputs[:, :3]).sum(1, keepdims=True))
        error = np.abs(outputs[:, 3:] - targets[:, 3:])
        huber = np.where(error < 0.3, error**2 / 0.6, error - 0.15).sum(1)
        return -(targets[:, :3] * logs).sum() + box_weights @ huber

    gradient, outputs = core.gradient(windows, LAYERS, weights, targets, box_weights)
    np.testing.assert_allclose(outputs, plain_network(windows, weights), atol=1e-4)
    np.testing.assert_allclose(core.predict(windows, LAYERS, weights), outputs, atol=1e-5)
    for index in [*range(0, len(weights), 37), *range(-70, 0, 3)]:
        nudge = np.zeros(len(weights))
        nudge[index] = 1e-6
        slope = (loss(weights + nudge) - loss(weights - nudge)) / 2e-6
        assert gradient[index] == pytest.approx(slope, abs=2e-3)


def test_orthogonalising_keeps_the_directions_and_evens_their_lengths():
    matrix = noise(60, 12) * np.geomspace(1, 30, 12, dtype=np.float32)
    even, zeros = learn.orthogonalised([matrix, np.zeros((3, 2), np.float32)])
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    np.testing.assert_allclose(left.T @ even.reshape(60, 12) @ right.T, np.eye(12), atol=0.35)
    assert not zeros.any()


def test_merging_one_class_keeps_what_nms_keeps():
    corners = RANDOM.uniform(0, 300, (500, 2))
    boxes = np.hstack([corners, corners + RANDOM.uniform(10, 60, (500, 2))]).astype(np.float32)
    weights = RANDOM.random(500, np.float32)
    kept, _ = core.merge(boxes, weights, np.zeros(500, np.uint32), (0.4, 1.1, 0.5))
    np.testing.assert_array_equal(kept, lm.nms(boxes, weights, 0.4))


def test_random_arguments_give_an_answer_or_a_value_error(fuzz_rounds):
    random = np.random.default_rng(1)
    odd = [0, 1, -1, 0.3, 7, 40, 1e30, -1e30, np.nan, np.inf]
    answered = 0
    for _ in range(fuzz_rounds + 50):
        a, b, c, d, e = random.integers(0, 9, 5).tolist()
        image = core.Octaves(
            np.zeros((1 + 9 * a, 1 + 9 * b, 1 + 2 * (c % 2)), np.uint8), random.choice(odd)
        )
        floats = random.choice(odd, (3, 6)).astype(np.float32)
        calls = [
            (core.windows, [image] * 3, floats, (a, b, c, d)),
            (
                core.scan,
                image,
                [(noise(5, c, d, 32), [0] * 5, e // 3, 0, 9)],
                floats[0, :2],
                e,
                -9,
                a,
                True,
            ),
            (
                core.merge,
                floats[:, :4].copy(),
                floats[:, 4].copy(),
                np.zeros(3, np.uint32),
                (0.5, 0.5, 0.5),
            ),
            (
                core.place_parts,
                noise(2, 2 * a, 2 * b, 32),
                noise(1, c, c, 32),
                [(d, e)],
                [floats[0, :4]],
            ),
            (learn.ridge, noise(a, b), noise(a, 4), floats[0, 0]),
            (core.predict, noise(a, b, c, 32), [(0, d, 6)], noise((b * c * 32 + 1) * 6)),
        ]
        for function, *arguments in calls:
            try:
                function(*arguments)
                answered += 1
            except ValueError:
                pass
    assert answered > 2 * (fuzz_rounds + 50)
