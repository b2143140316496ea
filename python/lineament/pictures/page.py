"""A self-contained HTML page of text and pictures. All text is escaped."""

import base64
import io
from collections.abc import Iterable
from html import escape

from PIL import Image

from lineament._files import PathLike, write_bytes

_STYLE = (
    "body{font:15px/1.5 system-ui,sans-serif;max-width:75em;margin:2em auto;padding:0 1em}"
    "figure{display:inline-block;vertical-align:top;margin:0 1em 1em 0}img{max-width:100%}"
    "figcaption{color:#555;font-size:13px;width:0;min-width:100%;overflow-wrap:anywhere}"
)


class Page:
    """A page that grows from the top down."""

    def __init__(self, title: str) -> None:
        self._title = escape(title)
        self._parts = [f"<h1>{self._title}</h1>"]

    def heading(self, text: str) -> None:
        """Start a section."""
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        """Add plain text."""
        self._parts.append(f"<p>{escape(text)}</p>")

    def pictures(self, captioned: Iterable[tuple[str, Image.Image]]) -> None:
        """Add a row of (caption, picture)."""
        figures = []
        for caption, picture in captioned:
            png = io.BytesIO()
            picture.save(png, "PNG", compress_level=3)
            source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
            figures.append(
                f'<figure><img src="{source}" alt="{escape(caption)}">'
                f"<figcaption>{escape(caption)}</figcaption></figure>"
            )
        self._parts.append(f"<div>{''.join(figures)}</div>")

    def _repr_html_(self) -> str:
        return "\n".join(self._parts)

    def save(self, path: PathLike) -> None:
        """Write the page atomically."""
        head = f'<meta charset="utf-8"><title>{self._title}</title><style>{_STYLE}</style>'
        page = f"<!doctype html>\n{head}\n{self._repr_html_()}\n"
        write_bytes(path, page.encode(errors="replace"))
