"""`lineament demo`."""

from pathlib import Path

import click

from lineament.cli.options import PATH, Report, reports
from lineament.cli.outputs import require_writable
from lineament.demo import as_page, run_all

_PAGE = "index.html"


@click.command()
@click.argument("folder", type=PATH, default="lineament-demo")
@reports
def demo(folder: Path) -> Report:
    """Train and run all four jobs on generated data, and write a page of pictures in FOLDER."""
    page = folder / _PAGE
    require_writable(page)
    if page.exists() and b"<title>Lineament demo</title>" not in page.read_bytes():
        raise ValueError(f"{page} exists and is not an earlier demo: give another folder")
    sections = run_all()
    as_page(sections).save(page)
    lines = [
        f"{job:<9}{section.scores_text} ({seconds:.1f} s)\n{'':9}{section.summary}"
        for job, (section, seconds) in sections.items()
    ]
    data = {
        job: {**section.scores, "seconds": seconds} for job, (section, seconds) in sections.items()
    }
    return Report("\n".join([*lines, f"Wrote {page}"]), {**data, "page": page})
