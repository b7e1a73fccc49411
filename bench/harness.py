"""What the benchmarks share: the library on data in memory, a timer, and the line of results.

Import this before NumPy: it holds every numeric library, ours and the peers', to one thread.
"""

from __future__ import annotations

import ctypes
import importlib
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

import numpy as np  # noqa: E402
from numpy.typing import NDArray  # noqa: E402

T = TypeVar("T")
Array = NDArray[np.float64]

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("MODSEL_BUILD", ROOT / "build"))
PROGRAM = BUILD / "modsel"

_Handle = ctypes.c_void_p
_Writer = ctypes.CFUNCTYPE(ctypes.c_int, _Handle, _Handle, ctypes.c_size_t)


@dataclass
class Run:
    seconds: float
    extra_bytes: int  # the rise in peak memory during the call; 0 where the system does not say
    result: dict[str, Any]
    began: float  # all the timings lie between these, on the monotonic clock
    ended: float


def timed(
    work: Callable[[], T], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> tuple[float, T]:
    """The least time of `repeats` runs, and the last one's value."""
    least = float("inf")
    for _ in range(repeats):
        start = clock()
        value = work()
        least = min(least, clock() - start)
    return least, value


def cpu_timed(work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """As `timed`, by the CPU time of all this process's threads, the system's share included."""
    return timed(work, repeats, time.process_time)


def package(
    command: str, data: object, *models: object, repeats: int = 1, **options: object
) -> Run:
    """The CPU time of `modsel.rank(data, *models, **options)`, or another command, on one thread.

    This is all that a user waits for, the conversion of the data included. The package is the
    installed one or, where $MODSEL_LIBRARY names a built library, the one in this source tree.
    """
    if "MODSEL_LIBRARY" in os.environ and str(ROOT / "python") not in sys.path:
        sys.path.insert(0, str(ROOT / "python"))
    function = getattr(importlib.import_module("modsel"), command)
    options = {"threads": 1, "quiet": True, **options}
    _forget_peak_memory()
    before, began = _memory("VmRSS"), time.monotonic()

    def call() -> tuple[float, int, dict[str, Any]]:
        """Frees its result, which may hold a copy of the data, before the next call."""
        seconds, result = cpu_timed(lambda: function(data, *models, **options))
        return seconds, _memory("VmHWM") - before, result.to_dict()

    seconds, extra_bytes, document = call()
    seconds = min([seconds, *(call()[0] for _ in range(repeats - 1))])
    return Run(seconds, extra_bytes, document, began, time.monotonic())


def _memory(field: str) -> int:
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return sum(1024 * int(line.split()[1]) for line in lines if line.startswith(field))


def _forget_peak_memory() -> None:
    reset = Path("/proc/self/clear_refs")
    if reset.exists():
        reset.write_text("5")


def modsel(
    columns: Mapping[str, Array],
    models: Sequence[str] = (),
    *,
    files: Sequence[str] = (),
    command: str = "rank",
    repeats: int = 1,
    simulations: int | None = None,
    on_start: Callable[[], None] | None = None,
    clock: Callable[[], float] = time.perf_counter,
    **options: object,
) -> Run:
    """Times one call of the library, parsing of the models included.

    Options are the flags, but `repeats` counts the timings, and `simulations` is --repeats.
    """
    library = ctypes.CDLL(str(next(BUILD.glob("libmodsel.[sd][oy]*"))))
    library.modsel_context_new.restype = _Handle
    library.modsel_context_error.restype = ctypes.c_char_p
    context = _Handle(library.modsel_context_new())

    def call(name: str, *arguments: object) -> None:
        if getattr(library, f"modsel_{name}")(context, *arguments):
            raise RuntimeError(library.modsel_context_error(context).decode())

    if simulations:
        options["repeats"] = simulations
    for name, value in {"threads": 1, **options}.items():
        call("context_set", name.encode(), b"true" if value is True else str(value).encode())
    table, candidates, result = _Handle(), _Handle(), _Handle()
    arrays = {name: np.ascontiguousarray(values, np.float64) for name, values in columns.items()}
    call("table_new", ctypes.c_size_t(len(next(iter(arrays.values())))), ctypes.byref(table))
    for name, values in arrays.items():
        call("table_add_numbers", table, name.encode(), _Handle(values.ctypes.data))
    call("candidates_new", ctypes.byref(candidates))
    for model in models:
        call("candidates_add", candidates, model.encode())
    for file in files:
        call("candidates_add_file", candidates, file.encode())

    def run() -> None:
        library.modsel_result_free(result)
        call(command, table, candidates, ctypes.byref(result))

    if on_start:
        on_start()
    _forget_peak_memory()
    before, began = _memory("VmRSS"), time.monotonic()
    seconds, _ = timed(run, repeats, clock)
    ended = time.monotonic()
    extra_bytes = _memory("VmHWM") - before

    pieces: list[bytes] = []

    def collect(_user: int, start: int, size: int) -> int:
        pieces.append(ctypes.string_at(start, size))
        return 0

    call("result_write", result, b"json", _Writer(collect), None)
    library.modsel_result_free(result)
    library.modsel_candidates_free(candidates)
    library.modsel_table_free(table)
    library.modsel_context_free(context)
    return Run(seconds, extra_bytes, json.loads(b"".join(pieces)), began, ended)


def profile(work: Callable[[], Run], stacks: bool = False) -> list[str]:
    """Each sample that Linux's perf takes during the library's calls; none where it cannot run.

    A sample names the file whose code was running or, with `stacks`, every active function.
    """
    if not shutil.which("perf"):
        return []
    with tempfile.TemporaryDirectory() as folder:
        samples = str(Path(folder, "samples"))
        record = ["perf", "record", "-q", "-e", "cpu-clock", "-k", "monotonic", "-o", samples]
        if stacks:
            record += ["-F", "500", "-m", "512", "--call-graph", "dwarf,65528"]
        with subprocess.Popen([*record, "-p", str(os.getpid())]) as recorder:
            run = work()
            recorder.send_signal(signal.SIGINT)
        script = ["perf", "script", "-i", samples, "--time", f"{run.began:.6f},{run.ended:.6f}"]
        script += ["-F", "ip,sym", "--no-inline"] if stacks else ["-F", "ip,dso"]
        text = subprocess.run(script, capture_output=True, text=True, check=False).stdout
    return [sample for sample in text.split("\n\n" if stacks else "\n") if sample.strip()]


def fit_mean(path: Path, column: str, threads: int = 1) -> tuple[float, resource.struct_rusage]:
    """The mean of a file's column as the program fits it, and the resources that it used."""
    command = [str(PROGRAM), "rank", str(path), f"{column} = a", "--criteria", "bic"]
    with subprocess.Popen(
        [*command, "--threads", str(threads), "--format", "json"], stdout=subprocess.PIPE
    ) as process:
        assert process.stdout is not None
        result = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    return result["models"][0]["parameters"][0]["value"], usage


def run_r(script: str, *arguments: object) -> str:
    """What an R script prints. It should time its own work, so that loading is left out."""
    command = ["Rscript", "-e", script, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def correlated_problem(
    rows: int, columns: int, true_count: int, seed: int = 1
) -> tuple[Array, Array, Array]:
    """X (stored by columns, neighbours correlated 0.5), y with signal-to-noise 3, and the signal.

    The true coefficients are +1 or -1, evenly spread over the columns.
    """
    random = np.random.default_rng(seed)
    x = random.standard_normal((columns, rows)).T
    for j in range(1, columns):
        x[:, j] = 0.5 * x[:, j - 1] + np.sqrt(0.75) * x[:, j]
    chosen = np.linspace(0, columns - 1, true_count).astype(int)
    signal = x[:, chosen] @ random.choice([-1.0, 1.0], true_count)
    return x, signal + random.standard_normal(rows) * signal.std() / np.sqrt(3), signal


def named_columns(x: Array, y: Array) -> dict[str, Array]:
    return {**{f"x{j + 1}": x[:, j] for j in range(x.shape[1])}, "y": y}


def report(work: str, peer: str, theirs: float, ours: float, target: float | None = None) -> None:
    """One line: both times, their ratio, and the ratio that was aimed for."""
    ratio = theirs / ours
    verdict = (
        "" if target is None else f"  (aim {target:g}x: {'met' if ratio >= target else 'MISSED'})"
    )
    print(f"{work}: {peer} {theirs:.3g} s, modsel {ours:.3g} s: {ratio:.1f}x{verdict}", flush=True)
