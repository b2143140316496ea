import ezdxf
import numpy as np
import pytest

import lineament as lm
from lineament.matching import pose_error

SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" {}>{}</svg>'
)


def from_svg(tmp_path, body, attributes="", encoding="utf-8", **options):
    path = tmp_path / "part.SVG"
    path.write_text(SVG.format(attributes, body), encoding)
    return lm.ShapeModel.from_drawing(path, **options)


def total_length(model):
    return np.hypot(*(model.segments[:, 2:] - model.segments[:, :2]).T).sum()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_svg_polygon_is_found(shapes, tmp_path, encoding):
    points = " ".join(f"{x - 5},{y}" for x, y in shapes.outline)
    model = from_svg(
        tmp_path, f'<g transform="translate(5)"><polygon points="{points}"/></g>', "", encoding
    )
    truth = shapes.pose(25)
    (match,) = model.find(shapes.scene(truth))
    assert pose_error(match, truth).outline < 0.1
    assert model.name == "part"


def test_svg_curves_copies_and_units_are_followed(tmp_path):
    body = '<defs><circle id="c" r="10"/></defs>'
    body += '<use xlink:href="#c" x="20" y="20"/><use href="#c" x="60" y="20"/>'
    model = from_svg(tmp_path, body, 'width="200" height="100" viewBox="0 0 100 50"')
    assert model.box - 0.5 == pytest.approx([20, 20, 140, 60], abs=0.2)
    assert total_length(model) == pytest.approx(2 * 2 * np.pi * 20, rel=0.005)
    assert np.ptp(from_svg(tmp_path, body, width=300).segments[:, ::2]) == pytest.approx(
        300, rel=0.005
    )


def test_what_an_svg_does_not_show_is_left_out(tmp_path):
    hidden = ('fill="none"', 'display="none"', 'visibility="hidden"', 'style="opacity:0"')
    body = "".join(f'<rect width="99" height="99" {how}/>' for how in hidden)
    body += '<g opacity="0"><rect width="98" height="98"/></g>'
    body += "".join(
        f'<{tag} id="{tag}"><rect width="97" height="97"/></{tag}>'
        for tag in ("clipPath", "mask", "symbol", "marker")
    )
    assert total_length(from_svg(tmp_path, body + '<rect width="30" height="20"/>')) == 100


def test_an_svg_page_background_is_no_part_of_the_shape(tmp_path):
    body = (
        '<rect width="100%" height="100%" fill="white"/><rect x="5" y="5" width="30" height="20"/>'
    )
    assert total_length(from_svg(tmp_path, body, 'width="80" height="60"')) == 100


def test_a_filled_svg_path_is_closed_as_a_viewer_closes_it(tmp_path):
    assert total_length(from_svg(tmp_path, '<path d="M0 0 H30 V40"/>')) == 120
    assert (
        total_length(from_svg(tmp_path, '<path d="M0 0 H30 V40" fill="none" stroke="red"/>')) == 70
    )


def test_a_dxf_is_upright_and_leaves_annotation_out(shapes, tmp_path):
    document = ezdxf.new(setup=["linetypes"])
    document.blocks.new("plate").add_lwpolyline((shapes.outline * (1, -1)).tolist(), close=True)
    document.layers.add("construction").off()
    sheet = document.modelspace()
    sheet.add_blockref("plate", (0, 0))
    sheet.add_circle((75, -60), 10)
    sheet.add_line((0, 0), (500, 0), {"layer": "construction"})
    sheet.add_line((75, 0), (75, -130), {"linetype": "CENTER"})
    sheet.add_text("PLATE")
    sheet.add_linear_dim((0, 20), (0, 0), (150, 0)).render()
    document.saveas(tmp_path / "part.dxf")
    model = lm.ShapeModel.from_drawing(tmp_path / "part.dxf")
    sides = np.hypot(*(shapes.outline - np.roll(shapes.outline, 1, axis=0)).T).sum()
    assert total_length(model) == pytest.approx(sides + 2 * np.pi * 10, rel=0.002)
    (match,) = model.find(shapes.scene(shapes.pose(25)))
    assert pose_error(match, shapes.pose(25)).outline < 0.1


NESTED = '<path id="n0" d="M0 0H5V5"/>' + "".join(
    f'<g id="n{n + 1}">' + f'<use href="#n{n}"/>' * 10 + "</g>" for n in range(9)
)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.svg", "", "as SVG"),
        ("a.svg", SVG.format("", '<path d="M0 0 H5')[:-8], "as SVG"),
        ("a.svg", SVG.format("", "<text>A</text>"), "no visible outline"),
        ("a.svg", SVG.format("", NESTED), "limit"),
        ("a.svg", SVG.format("", '<g id="a"><use href="#a"/></g>'), "as SVG"),
        ("a.dxf", "not a drawing", "as DXF"),
        ("a.dxf", "0\nSECTION\n2\nENTITIES\n0\nLINE\n10\n", "as DXF"),
        ("a.pdf", "", "not a drawing"),
    ],
    ids=range(8),
)
def test_bad_drawings_are_refused_by_name(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=message) as caught:
        lm.ShapeModel.from_drawing(tmp_path / name)
    assert name in str(caught.value)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["svg", "dxf"])
def test_damaged_drawings_give_a_model_or_an_error_that_names_them(tmp_path, suffix, fuzz_rounds):
    path = tmp_path / f"part.{suffix}"
    if suffix == "svg":
        body = '<path d="M5 5 h40 a9 9 0 0 1 0 30 q-20 9 -40 0z" transform="rotate(10)"/>'
        path.write_text(SVG.format('width="90" height="60"', body + '<circle cx="9" r="4"/>'))
    else:
        drawing = ezdxf.new("R12")
        drawing.modelspace().add_polyline2d([(0, 0), (40, 0), (30, 20)], close=True)
        drawing.modelspace().add_arc((9, 9), 4, 0, 200)
        drawing.saveas(path)
    clean, random = path.read_bytes(), np.random.default_rng(0)
    for _ in range(fuzz_rounds // 2):
        damaged = np.frombuffer(clean, np.uint8).copy()
        places = random.integers(max(0, len(clean) - 700), len(clean), 2)
        damaged[places] = random.choice(list(b"0123456789e-. \n"), 2)
        path.write_bytes(damaged.tobytes())
        try:
            assert np.isfinite(lm.ShapeModel.from_drawing(path).segments).all()
        except ValueError as error:
            assert path.name in str(error)
