import csv
import io
import json
import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.service import Service, contents

import resources
from engine.cli.labs import lab_at
from engine.service.scoring.lab_rules import save_protocol
from engine.service.scoring.models import ModelFile, activate
from engine.triage.rules import known_protocols
from ovscreen_gui.launcher import run_command

os.environ["QT_QPA_PLATFORM"] = "offscreen"
pytest_plugins = [
    "support.shortcuts",
    "support.studies",
    "support.window_driver",
    "support.shared_labs",
    "support.colleague_windows",
]


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("OVSCREEN_HOME", str(tmp_path / "home"))


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    def of(self, patient_id):
        return [row for row in self.rows if row["patient_id"] == patient_id]

    def column(self, name):
        return [row[name] for row in self.rows]


@pytest.fixture
def ovscreen(capsys):
    def run(*arguments):
        capsys.readouterr()
        status = run_command(list(map(str, arguments)))
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def text_file(tmp_path):
    def write(text, name="results.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.fixture
def score(ovscreen, text_file):
    """Score a table given as text."""
    return lambda text, *flags: ovscreen("score", text_file(text), *flags)


@pytest.fixture
def blind_model(text_file):
    """Sees nothing in any result, so that only a rule can raise a category."""
    parameters = json.loads((resources.ROOT / "selftest" / "published-parameters.json").read_text())
    for marker in parameters["markers"].values():
        marker.update(sigma2=100, sigma2_theta=100)
    return text_file(json.dumps(parameters), "blind.json")


@pytest.fixture
def protocol_file(text_file):
    """A bundled protocol with some of its keys replaced."""

    def write(base="ukctocs", **changes):
        fields = known_protocols()[base].model_dump(mode="json", exclude_unset=True) | changes
        return text_file(json.dumps({key: value for key, value in fields.items() if value is not None}), "own.json")

    return write


@dataclass
class CommandLineLab:
    folder: object  # or the address of a shared lab
    run: object
    write: object
    scratch: Path
    team: object  # if it is shared

    def add(self, source, *flags, name="results.csv"):
        path = self.write(source, name) if isinstance(source, str) else source
        return self.run("import", path, "--lab", self.folder, *flags)

    def export(self):
        path = self.scratch / "export.csv"
        outcome = self.run("export", "--lab", self.folder, "--out", path)
        assert outcome.status == 0, outcome.err
        return Outcome(0, path.read_text(encoding="utf-8-sig"), outcome.err)

    def bytes(self):
        """They change whenever the lab does."""
        if self.team:
            with closing(lab_at(self.folder)) as lab:
                return repr(contents(lab)).encode()
        return (self.folder / "lab.sqlite").read_bytes()


def pytest_generate_tests(metafunc):
    """A test that is marked `on_both_databases` is run with its `lab` in a folder, and again on a server."""
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "on_both_databases" in marks and "in_a_folder_only" not in marks and "lab" in metafunc.fixturenames:
        metafunc.parametrize("lab", ["sqlite", "postgresql"], indirect=True)


def pytest_addoption(parser):
    parser.addoption("--every-case-on-postgresql", action="store_true", help="Not only each test's first.")


def pytest_collection_modifyitems(config, items):
    seen, kept = set(), []
    for item in items:
        is_on_server = hasattr(item, "callspec") and item.callspec.params.get("lab") == "postgresql"
        if not is_on_server or item.function not in seen or config.getoption("--every-case-on-postgresql"):
            kept.append(item)
        seen |= {item.function} if is_on_server else set()
    # The last files should be short, or one core idles while the other finishes. Kernels are compiled by the first.
    items[:] = sorted(kept, key=lambda item: (item.path.name != "test_samplers.py", item.path.parent.name == "triage"))


@pytest.fixture
def lab(request, tmp_path, ovscreen, text_file):
    team = request.getfixturevalue("team") if getattr(request, "param", "") == "postgresql" else None
    return CommandLineLab(team.url("manager") if team else tmp_path / "lab", ovscreen, text_file, tmp_path, team)


@pytest.fixture
def run(ovscreen, lab):
    """Runs a command on the lab."""
    return lambda *arguments: ovscreen(*arguments, "--lab", lab.folder)


@pytest.fixture
def listed(run, tmp_path):
    """Gives each row of a recall list, by ID."""

    def read(name):
        path = tmp_path / "list.csv"
        assert run("recall", name, "--out", path).status == 0
        with path.open(encoding="utf-8-sig") as file:
            return {row["patient_id"]: row for row in csv.DictReader(file)}

    return read


@pytest.fixture
def cohort(ovscreen, tmp_path):
    path = tmp_path / "cohort.csv"
    assert ovscreen("simulate", "--preset", "case-control", "--out", path).status == 0
    return path


@pytest.fixture
def fit(ovscreen, tmp_path):
    def run(source, *flags, out="m.ovmodel"):
        outcome = ovscreen("fit", source, "--out", tmp_path / out, *flags)
        outcome.path = tmp_path / out
        outcome.manifest = ModelFile.load(outcome.path).manifest if outcome.path.exists() else None
        return outcome

    return run


@pytest.fixture
def service(lab):
    return Service(lab)


@pytest.fixture
def blind_lab(service, blind_model):
    """Its women are Normal unless a rule says otherwise."""
    activate(service.lab, ModelFile.load(blind_model))
    save_protocol(
        service.lab,
        service.lab.overview().protocols["nross"].model_dump()
        | {"name": "Lax"}
        | {
            "intermediate": {"one_in": 100, "action": "Repeat", "months": 3},
            "elevated": {"one_in": 50, "action": "Scan", "weeks": 6},
        },
    )
    service.lab.change(protocol="lax")
    return service


@pytest.fixture
def on_first_starter(service):
    """A lab on the starter of 0.1.0, whose risks will never change."""
    released = Path(__file__).parent / "formats" / "1" / "lab" / "lab.sqlite"
    with closing(sqlite3.connect(f"{released.as_uri()}?immutable=1", uri=True)) as connection:
        (content,) = connection.execute("SELECT content FROM definitions WHERE id = 1").fetchone()
    activate(service.lab, ModelFile.of(content, "The first starter"))
    return service
