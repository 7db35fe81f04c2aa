"""Use an installed OvScreen as a lab would, and compare its risks with those of the checkout on this computer."""

import csv
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dev import ROOT
from throwaway_server import HOST as LOOPBACK
from throwaway_server import free_port
from toolchain import HOST, System, announce, native_python

LAB_FILES = ROOT / "tests" / "lab-files"
TOLERANCE = 1e-6
SEVERE_MESSAGE = (
    b"\x0bMSH|^~\\&|LIS||||20200301||ORU^R01|1|P|2.5.1\rPID|1||A||||19550101|F\rOBR|1|||OVS|||20200301\r"
    b"OBX|1|NM|10334-1^CA125^LN||4800|U/mL|||||F\r\x1c\r"
)
PATIENCE_SECONDS = 300
SHORT_CHAINS = ("--chains", "2", "--iterations", "400", "--burn-in", "200")
LIST_METHODS = "from engine.methods.registry import METHODS as m; print(*(f'{n}:{m[n].options}' for n in m), sep='\\n')"


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {otherwise}")


def wait_until(holds: Callable[[], object], otherwise: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        expect(time.monotonic() < deadline, otherwise)
        time.sleep(0.5)


def snapshot(folder: Path) -> dict[Path, tuple[int, bytes]]:
    """Every file in it, with when it was written."""
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()}


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def largest_difference(ours: Path, reference: Path) -> float:
    """Between two tables' risks, relative. They must agree on every woman, visit and category, and have some risk."""
    pairs = list(zip(_rows(ours), _rows(reference), strict=True))
    for row, other in pairs:
        same = all(row[name] == other[name] for name in ("patient_id", "age", "category"))
        expect(same and bool(row["risk"]) == bool(other["risk"]), f"{ours} has {row}, and {reference} has {other}")
    risks = [(float(row["risk"]), float(other["risk"])) for row, other in pairs if row["risk"]]
    expect(risks and all(0 <= risk <= 1 for pair in risks for risk in pair), f"{ours} has no risks, or impossible ones")
    return max(abs(risk - other) / max(other, sys.float_info.min) for risk, other in risks)


@dataclass(frozen=True)
class Trial:
    system: System
    console: Path
    windowed: Path
    home: Path  # the folder that this installation takes for the user's
    cache: Path  # and for its kernels, not yet made
    scratch: Path  # outside the checkout
    evidence: Path  # where screenshots are kept

    def ovscreen(self, *arguments: str | Path) -> str:
        return self.system.run(self.console, *arguments, folder=self.scratch)

    def reference(self, *arguments: str | Path) -> None:
        elsewhere = System({"OVSCREEN_HOME": str(self.scratch / "reference")})
        elsewhere.run(native_python(), ROOT / "main.py", *arguments)

    def agree(self, what: str, ours: Path, *scoring: str | Path) -> None:
        self.reference("score", *scoring, "--out", self.scratch / "reference.csv")
        difference = largest_difference(ours, self.scratch / "reference.csv")
        announce(f"  {what}: risks differ by {difference:.1e} at most")
        expect(difference <= TOLERANCE, f"that is more than {TOLERANCE:g}")

    def score_alike(self, what: str, *scoring: str | Path) -> None:
        self.ovscreen("score", *scoring, "--out", self.scratch / "scores.csv")
        self.agree(what, self.scratch / "scores.csv", *scoring)

    def screenshot(self, name: str) -> None:
        grab = "import os, sys; from PIL import ImageGrab as G; G.grab(xdisplay=os.getenv('DISPLAY')).save(sys.argv[1])"
        System(self.system.variables).run(native_python(), "-c", grab, self.evidence / f"{name}.png")

    @contextmanager
    def window(self, *arguments: str | Path) -> Iterator[None]:
        null, command = subprocess.DEVNULL, self.system.command(self.windowed, *arguments)
        with subprocess.Popen(
            command, cwd=self.scratch, env=self.system.environment, stdin=null, stdout=null, stderr=null
        ) as program:
            try:
                yield
                expect(program.poll() is None, f"the window closed by itself, with status {program.poll()}")
            finally:
                program.kill()
        log = "".join(path.read_text(encoding="utf-8") for path in self.home.glob("faults.log"))
        expect(not log, f"the window met a fault:\n{log}")

    def first_launch(self) -> None:
        announce("Opening the window for the first time")
        expect(not self.cache.exists(), "there are compiled kernels already")
        with self.window("demo"):
            wait_until(lambda: any(self.cache.rglob("*.nbi")), "the window compiled no kernel")
            self.screenshot("first-launch")
            wait_until(lambda: any(self.cache.rglob("filter.log_factors*.nbi")), "the window did not finish compiling")
            time.sleep(15)
            self.screenshot("window")

    def self_test(self) -> None:
        announce("Running self-test")
        print(self.ovscreen("self-test"), end="", flush=True)
        announce("Running it again with the windowed program, which must compile nothing")
        compiled, record = snapshot(self.cache), self.scratch / "record.pdf"
        self.system.run(self.windowed, "self-test", "--record", record, folder=self.scratch)
        expect(record.read_bytes().startswith(b"%PDF"), "the windowed program wrote no record")
        expect(compiled and snapshot(self.cache) == compiled, "a second launch compiled kernels")
        key = HOST.run(native_python(), "-c", "from engine.methods.compiled import source_hash; print(source_hash())")
        expect((self.cache / "kernels" / key.strip()).exists(), "the cache is not keyed on the kernels' source")

    def keep_a_lab(self, workbook: Path) -> None:
        announce(f"Importing {workbook.name}, and writing reports")
        lab, reports = self.home / "lab", self.scratch / "reports"
        self.ovscreen("import", workbook, "--lab", lab)
        self.ovscreen("report", "--lab", lab, "--all", "--out", reports)
        self.export_alike(workbook)
        women = {row["patient_id"] for row in _rows(self.scratch / "export.csv")}
        expect([path.read_bytes()[:4] for path in reports.iterdir()] == [b"%PDF"] * len(women), "a report is missing")
        legacy = self.scratch / "résultats.csv"  # its encoding and separator have to be found
        text = (LAB_FILES / "clean.csv").read_text(encoding="utf-8-sig").replace(",", ";").replace("\n0", "\nZoë-0")
        legacy.write_text(text, encoding="cp1252")
        self.score_alike(legacy.name, legacy)

    def back_up_a_large_lab(self) -> None:
        announce("Importing a large lab, which a process of its own must then back up")
        lab, cohort = self.scratch / "large", self.scratch / "programme.csv"
        self.ovscreen("simulate", "--preset", "screening", "--women", "1000", "--out", cohort)
        self.ovscreen("import", cohort, "--lab", lab)
        wait_until((lab / "backup.lock").exists, "no other process took the backup on")
        wait_until(lambda: not (lab / "backup.due").exists(), "that process did not finish")
        (backup,) = (lab / "backups").glob("*-daily.ovbackup")
        self.ovscreen("restore", backup, "--lab", self.scratch / "restored")
        self.ovscreen("export", "--lab", self.scratch / "restored", "--out", self.scratch / "export.csv")
        self.agree("its backup", self.scratch / "export.csv", cohort)

    def receive_a_result(self) -> None:
        announce("Running the link, which must take a result and give its report back")
        lab, outbox, port = ("--lab", self.scratch / "linked"), self.scratch / "outbox", free_port()

        def acknowledges() -> bool:
            with suppress(OSError), socket.create_connection((LOOPBACK, port), PATIENCE_SECONDS) as connection:
                connection.sendall(SEVERE_MESSAGE)
                return b"MSA|AA|1" in connection.recv(1000)
            return False

        def is_read() -> bool:
            self.ovscreen("link", "log", "--out", self.scratch / "log.csv", *lab)
            return "Stored CA125 4800" in _rows(self.scratch / "log.csv")[0]["outcome"]

        self.ovscreen("enrol", "A", "--born", "1955-01-01", *lab)
        self.ovscreen("link", "set", "--listen", str(port), "--outbox", outbox, *lab)
        with self.window("link", "run", *lab):
            wait_until(acknowledges, "the link acknowledged no message")
            wait_until(is_read, "the link did not read the message")
            self.ovscreen("authorise", "--patient", "A", "--name", "A. Signer", *lab)
            wait_until(lambda: any(outbox.glob("*.hl7")), "the link sent no report")
        expect(b"SEVERE" in next(outbox.glob("*.hl7")).read_bytes(), "the report is not Severe")

    def export_alike(self, workbook: Path) -> None:
        self.ovscreen("export", "--lab", self.home / "lab", "--out", self.scratch / "export.csv")
        self.agree("the lab", self.scratch / "export.csv", workbook)

    def fit_every_method(self) -> None:
        announce("Fitting every method, and scoring with each model here and from the checkout")
        cohort = self.scratch / "cohort.csv"
        self.ovscreen("simulate", "--preset", "case-control", "--out", cohort)
        for line in HOST.run(native_python(), "-c", LIST_METHODS).splitlines():
            method, _, options = line.partition(":")
            model = self.scratch / f"{method}.ovmodel"
            self.ovscreen("fit", cohort, "--method", method, "--out", model, *SHORT_CHAINS * ("chains" in options))
            self.score_alike(method, cohort, "--model", model)

    def evaluate(self) -> None:
        announce("Evaluating two methods")
        out, quick = self.scratch / "evaluation", ("--panels", "CA125", "--folds", "2", "--repeats", "1")
        self.ovscreen("evaluate", self.scratch / "cohort.csv", "--methods", "peb,cutoff", *quick, "--out", out)
        expect(_rows(out / "metrics.csv") and (out / "report.pdf").read_bytes()[:4] == b"%PDF", "it wrote no report")

    def run(self, workbook: Path) -> None:
        installed = sorted(self.console.parent.rglob("*"))
        self.first_launch()
        self.self_test()
        self.keep_a_lab(workbook)
        self.back_up_a_large_lab()
        self.receive_a_result()
        self.fit_every_method()
        self.evaluate()
        expect(sorted(self.console.parent.rglob("*")) == installed, "OvScreen wrote into its own folder")


def private_trial(variables: dict[str, str], console: Path, windowed: Path, scratch: Path, evidence: Path) -> Trial:
    """One that leaves alone any lab and kernels that this computer's user has."""
    home, cache = scratch / "home", scratch / "cache"
    system = System({**variables, "OVSCREEN_HOME": str(home), "OVSCREEN_CACHE": str(cache)})
    return Trial(system, console, windowed, home, cache, scratch, evidence)
