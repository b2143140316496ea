import json
from dataclasses import dataclass

import pytest
from hypothesis import settings

import lineament as lm
from lineament.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The one line that a refused command prints."""
        assert self.status != 0
        (line,) = [line for line in self.err.splitlines() if not line.startswith("warning:")]
        return line


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: cli("mesh", "query", path, "--json").json"""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def on_threads():
    """The answers of a call on one thread and on three."""
    before = lm.get_num_threads()

    def run(call):
        for count in (1, 3):
            lm.set_num_threads(count)
            yield call()

    yield run
    lm.set_num_threads(before)


def pytest_addoption(parser):
    parser.addoption("--fuzz-rounds", type=int, default=100, help="inputs for each fuzzing test")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "fuzz_rounds" in item.fixturenames:
            item.add_marker("fuzz")


@pytest.fixture
def fuzz_rounds(request):
    return request.config.getoption("--fuzz-rounds")
