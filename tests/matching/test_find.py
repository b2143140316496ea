import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import lineament as lm
from lineament.matching import find_shapes, pose_error


def assert_found_once_each(matches, truths, within=0.3):
    assert len(matches) == len(truths)
    for truth in truths:
        assert min(pose_error(match, truth).outline for match in matches) < within


@pytest.mark.parametrize("method", ["edges", "arg"])
@pytest.mark.parametrize(("angle", "scale"), [(0, 1), (37.3, 0.81), (-179.6, 1.24), (101, 1.1)])
def test_the_pose_is_found_to_a_fraction_of_a_pixel(shapes, method, angle, scale):
    truth = shapes.pose(angle, scale, (160.3, 119.6))
    (match,) = shapes.model.find(shapes.scene(truth), method=method)
    error = pose_error(match, truth)
    assert error.position < 0.05
    assert error.angle < 0.05
    assert error.scale < 1e-3
    assert (match.angle, match.scale) == pytest.approx((angle, scale), abs=0.05)
    assert match.score > 0.9
    assert match.coverage > 0.97
    assert match.error < 0.2
    assert len(match.missing) == 0


def test_half_hidden_instances_are_found_in_clutter(cluttered):
    model = lm.ShapeModel.from_image(cluttered.template)
    for image, truths in zip(cluttered.images, cluttered.transforms, strict=True):
        assert_found_once_each(model.find(image), truths, within=1)


def test_a_match_says_which_segments_are_lost_and_where_the_rest_are(shapes):
    image = shapes.scene(shapes.pose())
    image[:, 175:] = 120
    (match,) = shapes.model.find(image)
    xs = match.segments[:, ::2]
    assert set(np.flatnonzero(xs.min(axis=1) > 175)) <= set(match.missing)
    assert set(np.flatnonzero(xs.max(axis=1) < 175)) <= set(match.pairs[:, 0])
    lengths = np.hypot(*(match.segments[:, 2:] - match.segments[:, :2]).T)
    shown = ((175 - xs.min(axis=1)) / np.ptp(xs, axis=1)).clip(0, 1)
    assert match.coverage == pytest.approx(np.average(shown, weights=lengths), abs=0.05)
    outline = shapes.moved(shapes.pose()).astype(np.float32)
    for end in match.scene_segments[match.pairs[:, 1]].reshape(-1, 2).tolist():
        assert abs(cv2.pointPolygonTest(outline, end, True)) < 1.5


def test_inspect_reports_a_given_pose_as_it_is(shapes):
    truth = shapes.pose(30)
    image = shapes.scene(truth)
    there, elsewhere = (
        shapes.model.inspect(image, t) for t in (truth, shapes.pose(120, to=(40, 40)))
    )
    assert np.array_equal(there.transform, truth)
    assert there.score > 0.9 > 0.1 > elsewhere.score
    assert len(there.missing) == 0
    with pytest.raises(ValueError, match="shear"):
        shapes.model.inspect(image, [[1, 0.3, 0], [0, 1, 0]])


def test_the_template_is_found_in_itself(shapes):
    texture = cv2.GaussianBlur(np.random.default_rng(0).uniform(0, 255, (61, 83)), (0, 0), 2)
    for template in (shapes.template, (texture - 100).clip(0, 60) * 4):
        (match,) = lm.ShapeModel.from_image(template).find(template)
        assert match.transform == pytest.approx(np.eye(2, 3), abs=0.02)
        assert match.score > 0.95


@pytest.mark.parametrize("to", [(60, 53), (259, 186), (20, 120), (160, 235)])
def test_a_target_on_or_over_the_border_is_found(shapes, to):
    truth = shapes.pose(to=to)
    assert_found_once_each(shapes.model.find(shapes.scene(truth)), [truth])


def test_contrast_may_be_reversed_faint_or_mixed(shapes):
    truth = shapes.pose(70)
    inside = shapes.scene(truth, grey=255, background=0) / 255
    two_tone = np.where(np.arange(320) < 160, 30, 230)
    for image in (40 + 170 * inside, 100 - 12 * inside, 128 * inside + two_tone * (1 - inside)):
        assert_found_once_each(shapes.model.find(image.round().astype(np.uint8)), [truth])


def test_heavy_noise_and_blur_are_survived(shapes):
    truth = shapes.pose(-25, 0.9)
    image = cv2.GaussianBlur(shapes.scene(truth, grey=100, background=160), (0, 0), 2)
    noisy = (image + np.random.default_rng(0).normal(0, 20, image.shape)).clip(0, 255)
    assert_found_once_each(shapes.model.find(noisy.astype(np.uint8)), [truth], within=1)


def test_mirror_images_need_asking_for(shapes):
    truth = shapes.pose(20)
    image = shapes.scene(truth)[:, ::-1]
    assert shapes.model.find(image) == []
    (match,) = shapes.model.find(image, mirror=True)
    assert match.mirrored
    assert match.angle == pytest.approx(-20, abs=0.1)
    assert pose_error(match, truth * [[-1], [1]] + [[0, 0, 319], [0, 0, 0]]).outline < 0.1


@pytest.mark.parametrize("sides", [3, 4, 6, 60])
def test_many_symmetric_instances_are_each_found_once(shapes, sides):
    def regular(x, y, turn):
        turns = turn + 2 * np.pi * np.arange(sides) / sides
        return np.column_stack([x + 22 * np.cos(turns), y + 22 * np.sin(turns)])

    model = lm.ShapeModel.from_image(shapes.paint([regular(30, 30, 0)], (61, 61)))
    centres = [(x, y) for x in range(30, 480, 52) for y in range(30, 360, 52)]
    matches = model.find(shapes.paint([regular(x, y, x * y) for x, y in centres], (480, 375)))
    assert sorted(tuple(match.centre.round()) for match in matches) == centres


def test_touching_and_overlapping_instances_are_each_found_once(shapes):
    truths = [
        shapes.pose(0, to=(90, 110)),
        shapes.pose(0, to=(205, 110)),
        shapes.pose(140, to=(230, 170)),
    ]
    assert_found_once_each(shapes.model.find(shapes.scene(*truths)), truths)


@pytest.mark.parametrize("grey", [0, 128, 255])
def test_a_flat_or_tiny_image_holds_nothing(shapes, grey):
    for size in (0, 1, 3, 4, 9, 33, 200):
        for method in ("edges", "arg"):
            image = np.full((size, size + 1), grey, np.uint8)
            assert shapes.model.find(image, min_score=0, method=method) == []


def test_ranges_are_kept_to(shapes):
    image = shapes.scene(shapes.pose(30, 1.1))
    assert len(shapes.model.find(image, angle=(20, 40))) == 1
    assert len(shapes.model.find(image, angle=(380, 400))) == 1
    assert shapes.model.find(image, angle=(-40, -20)) == []
    assert shapes.model.find(image, scale=(0.6, 0.8)) == []
    (match,) = shapes.model.find(image, angle=30.5, scale=1.09)
    assert (match.angle, match.scale) == pytest.approx((30.5, 1.09))


def test_a_wide_range_of_scales_finds_small_and_large(shapes):
    truths = [shapes.pose(10, 0.3, (40, 40)), shapes.pose(-70, 2.6, (280, 200))]
    image = shapes.scene(*truths, size=(480, 400))
    assert_found_once_each(shapes.model.find(image, scale=(0.25, 3)), truths, within=0.5)


def test_a_region_a_cap_and_a_time_limit(shapes):
    truths = [shapes.pose(0, 0.8, (70, 70)), shapes.pose(90, 0.8, (240, 160))]
    image = shapes.scene(*truths)
    assert_found_once_each(shapes.model.find(image, roi=(161, 83, 999, 999)), truths[1:])
    assert shapes.model.find(image, roi=(400, 400, 500, 500)) == []
    assert len(shapes.model.find(image, max_matches=1)) == 1
    assert shapes.model.find(image, time_limit=0).timed_out
    assert not shapes.model.find(image, time_limit=1e300).timed_out


def test_several_models_share_a_pass_and_the_better_one_wins(shapes):
    variant = np.delete(shapes.outline, 6, axis=0)
    other = lm.ShapeModel.from_image(shapes.paint([variant], (150, 130)), name="variant")
    places = shapes.pose(15, to=(80, 100)), shapes.pose(-60, to=(230, 140))
    image = shapes.paint([shapes.moved(places[0]), shapes.moved(places[1], variant)])
    matches = sorted(find_shapes([shapes.model, other], image), key=lambda match: match.centre[0])
    assert [match.model for match in matches] == [shapes.model, other]


def test_a_loose_or_exact_mask_picks_the_shape_out_of_a_picture(shapes):
    place, truth = shapes.pose(), shapes.pose(60, 1.1)
    picture = shapes.scene(place)
    exact = picture < 125
    picture[:, :60] = picture[200:] = 0
    from_picture = truth @ np.linalg.inv(np.vstack([place, (0, 0, 1)]))
    for mask in (exact, cv2.dilate(exact.astype(np.uint8), np.ones((15, 15)))):
        (match,) = lm.ShapeModel.from_image(picture, mask).find(shapes.scene(truth))
        assert pose_error(match, from_picture).outline < 0.1
        assert match.coverage > 0.97


@pytest.mark.parametrize(("ink", "size"), [("white", 40), ("black", 40), ("red", 14)])
def test_a_logo_with_transparency_is_found_on_any_background(cluttered, ink, size):
    logo = Image.new("RGBA", (3 * size, 3 * size // 2))
    ImageDraw.Draw(logo).text(
        (2, 2), "Rig&4", ink, ImageFont.load_default(size), stroke_width=size // 30
    )
    logo = logo.crop(logo.getbbox())
    scene = Image.fromarray(cluttered.images[0] // 2 + 40).convert("RGBA")
    scene.alpha_composite(logo.transpose(Image.Transpose.ROTATE_180), (300, 215))
    truth = [[-1, 0, 299 + logo.width], [0, -1, 214 + logo.height]]
    assert_found_once_each(lm.ShapeModel.from_image(logo).find(scene), [truth])


@pytest.mark.parametrize("thickness", [cv2.FILLED, 1, 3])
def test_an_outline_finds_filled_and_stroked_shapes(shapes, thickness):
    truth, image = shapes.pose(33, 1.1), np.full((240, 320), 230, np.uint8)
    contour = np.rint(shapes.moved(truth) * 16).astype(np.int32)
    if thickness == cv2.FILLED:
        image = shapes.scene(truth)
    else:
        cv2.polylines(image, [contour], True, 20, thickness, cv2.LINE_AA, shift=4)
    matches = lm.ShapeModel.from_polylines([shapes.outline]).find(image)
    assert_found_once_each(matches, [truth], within=0.4)
    assert matches[0].score > 0.7


@pytest.mark.parametrize(("radius", "notch"), [(40, 7), (150, 9)])
def test_one_small_notch_gives_a_disc_its_angle(shapes, radius, notch):
    turns = np.linspace(notch / radius / 2, 2 * np.pi - notch / radius / 2, 90)
    rim = radius * np.column_stack([np.cos(turns), np.sin(turns)])
    disc = np.vstack([rim, rim[[-1, 0]] - (notch, 0)]) + radius + 10
    model = lm.ShapeModel.from_image(shapes.paint([disc], (2 * radius + 21,) * 2))
    for angle in (-133, 20, 77):
        truth = shapes.pose(angle, 1.1, (190.3, 185), (radius + 10,) * 2)
        (match,) = model.find(shapes.paint([shapes.moved(truth, disc)], (380, 370)))
        assert match.angle == pytest.approx(angle, abs=0.5)


def test_a_symmetric_shape_is_reported_as_upright_as_it_can_be(shapes):
    square = np.array([(45, 35), (105, 35), (105, 95), (45, 95)])
    model = lm.ShapeModel.from_image(shapes.paint([square], (150, 130)))
    for angle in (10, 100, -160):
        (match,) = model.find(shapes.paint([shapes.moved(shapes.pose(angle), square)]))
        assert match.angle == pytest.approx((angle + 45) % 90 - 45, abs=0.1)
