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


PART = '<rect x="5" y="5" width="30" height="20" {}/>'


@pytest.mark.parametrize(
    ("first", "second", "length"),
    [
        ('<rect width="100%" height="100%" fill="white"/>', "", 100),
        ('<path d="M0 60H80V0H0z" style="fill:#fff"/>', "", 100),
        ('<rect width="80" height="60" fill="#223"/>', 'fill="none" stroke="white"', 100),
        ('<rect width="80" height="60"/>', 'fill="white"', 380),
        ('<rect width="80" height="60" fill="none" stroke="red"/>', "", 380),
        ('<path d="M0 60H80V0z"/>', 'fill="red"', 340),
        ('<rect x="200" width="9" height="9"/><path/><polygon points=""/>', "", 100),
    ],
)
def test_a_backdrop_is_left_out_but_not_a_plate_that_fills_the_page(
    tmp_path, first, second, length
):
    model = from_svg(tmp_path, first + PART.format(second), 'width="80" height="60"')
    assert total_length(model) == length


@pytest.mark.parametrize("size", ['width="1em" height="1em"', 'width="auto"', 'height="100%"', ""])
def test_an_icon_of_no_fixed_size_is_in_its_own_units(tmp_path, size):
    model = from_svg(tmp_path, PART.format(""), f'{size} viewBox="0 0 40 30"')
    assert (model.box - 0.5).tolist() == [5, 5, 35, 25]


def test_a_sheared_circle_is_the_right_ellipse(tmp_path):
    x, y = from_svg(tmp_path, '<circle r="10" transform="matrix(2 0 1 1 0 0)"/>').segments.T[:2]
    assert np.hypot((x - y) / 2, y) == pytest.approx(10)


def test_a_traced_outline_is_simplified_and_straight_sides_stay_exact(tmp_path):
    points = " ".join(f"{np.cos(a)},{np.sin(a)}" for a in np.linspace(0, 6.28, 2000))
    assert len(from_svg(tmp_path, f'<polygon points="{points}"/>').segments) < 70
    rounded = from_svg(tmp_path, '<rect width="30" height="20" rx="5"/>').segments
    assert [25, 20, 5, 20] in rounded.round(9).tolist()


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


def test_a_block_shows_what_it_would_in_a_viewer(tmp_path):
    document = ezdxf.new(setup=["linetypes"])
    document.layers.add("Maße").freeze()
    document.layers.add("axes", linetype="CENTER")
    document.blocks.new("line").add_line((0, 0), (99, 0))
    document.blocks.new("styled").add_line((0, 0), (98, 0), {"linetype": "BYBLOCK"})
    part = document.blocks.new("part")
    part.add_lwpolyline([(0, 0), (30, 0), (30, 40)], close=True)
    part.add_linear_dim((0, 50), (0, 0), (30, 0)).render()
    part.add_blockref("line", (0, 0), {"layer": "Maße"})
    part.add_blockref("line", (0, 0), {"layer": "axes"})
    part.add_blockref("styled", (0, 0), {"linetype": "DASHED"})
    document.modelspace().add_blockref("part", (0, 0)).grid((1, 2), (1, 50))
    document.saveas(tmp_path / "part.dxf")
    assert total_length(lm.ShapeModel.from_drawing(tmp_path / "part.dxf")) == 240


def test_a_dxf_as_exporters_save_it(tmp_path):
    document, path = ezdxf.new("R12"), tmp_path / "부품 1.DXF"
    document.layers.add("Maße").off()
    document.modelspace().add_line((0, 0), (99, 0), {"layer": "Maße"})
    document.modelspace().add_polyline2d([(0, 0), (30, 0), (30, 40)], close=True)
    document.saveas(path, fmt="bin")
    binary = path.read_bytes()
    document.saveas(path)
    text = path.read_bytes()
    for content in binary, text, b"\xef\xbb\xbf" + text, text.replace(b"\n", b" \r\n"):
        path.write_bytes(content)
        assert total_length(lm.ShapeModel.from_drawing(path)) == 120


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
        ("a.svg", SVG.format("", '<path d="M0 0H5M7 0H9" stroke="red"/>'), "no visible outline"),
        ("a.pdf", "", "not a drawing"),
    ],
    ids=range(9),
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
        path.unlink(missing_ok=True)  # overwriting waits for the disk
        path.write_bytes(damaged.tobytes())
        try:
            assert np.isfinite(lm.ShapeModel.from_drawing(path).segments).all()
        except ValueError as error:
            assert path.name in str(error)
