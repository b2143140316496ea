"""All four jobs, trained and scored on generated data."""

import time
from importlib import import_module

from lineament._progress import track
from lineament.demo.section import Section
from lineament.pictures import Page

_MODULES = {"detect": "detect", "match": "matching", "retrieve": "mesh", "depth": "depth"}


def run_all() -> dict[str, tuple[Section, float]]:
    """Each job's section, and the seconds that it took."""
    sections = {}
    for job, module in track(_MODULES.items(), "Demo"):
        start = time.perf_counter()
        section = import_module(f"lineament.demo.{module}").run()
        sections[job] = section, time.perf_counter() - start
    return sections


def as_page(sections: dict[str, tuple[Section, float]]) -> Page:
    """The scores and pictures of `run_all`."""
    page = Page("Lineament demo")
    for job, (section, seconds) in sections.items():
        page.heading(job.title())
        page.paragraph(f"{section.summary} It took {seconds:.1f} s, making the data included.")
        page.paragraph(section.scores_text)
        page.pictures(section.pictures)
    return page
