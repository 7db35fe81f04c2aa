"""Time and memory of whole processes, so that neither side gains from what the other has loaded."""

import os
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

MAIN = Path(__file__).parents[1] / "main.py"
PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"
MIB = 2**20
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the program sets it, for any that is started from here
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program is not compiled afresh at each launch


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float
    output: str
    cpu_seconds: float = float("nan")


def run(*command: object, exit_status: int = 0) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) != exit_status:
        sys.exit(f"{command} failed:\n{output}")
    mebibytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MIB
    return Cost(time.perf_counter() - start, mebibytes, output, usage.ru_utime + usage.ru_stime)


def ovscreen(*arguments: object) -> Cost:
    return run(sys.executable, MAIN, *arguments)


def timed(setup: str, statement: str, repeats: int = 1) -> Cost:
    """The quickest of some fresh processes, timing `statement` alone."""
    script = f"import time\n{setup}\nstart = time.perf_counter()\n{statement}\nprint(time.perf_counter() - start)"
    costs = [run(sys.executable, "-W", "ignore", "-c", script) for _ in range(repeats)]
    return min((Cost(float(cost.output.split()[-1]), cost.mebibytes, "") for cost in costs), key=lambda c: c.seconds)


class Verdicts:
    def __init__(self) -> None:
        self.missed = 0
        print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")

    def check(self, what: str, value: float, low: float = float("-inf"), high: float = float("inf")) -> None:
        bounds = [f"at least {low:g}"] * (low > float("-inf")) + [f"at most {high:g}"] * (high < float("inf"))
        met = low <= value <= high
        self.missed += not met
        print(f"{'met   ' if met else 'MISSED'}  {what}: {value:.4g} ({', '.join(bounds)})", flush=True)

    def finish(self) -> None:
        sys.exit(bool(self.missed))


def note(what: str, cost: Cost) -> Cost:
    print(f"        {what}: {cost.seconds:.2f} s, {cost.mebibytes:,.0f} MiB", flush=True)
    return cost
