"""modsel-mpi on loopback gives the bytes of one process, and a failure hangs nobody."""

import os
import shutil
import subprocess

import pytest

LAUNCH = [
    *("mpirun", "--oversubscribe", "--bind-to", "none"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,tcp"),
    *("--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo"),
]
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_plm": "isolated",
    # Open MPI keeps memory until it exits.
    "LSAN_OPTIONS": "detect_leaks=0",
}


@pytest.fixture
def mpirun(modsel):
    program = modsel.path.with_name("modsel-mpi")
    if not program.exists() or not shutil.which("mpirun"):
        pytest.skip("modsel-mpi was not built")

    def run(*groups):
        """Each group is a number of ranks, then their arguments."""
        words = [word for ranks, *rest in groups for word in (":", "-n", ranks, program, *rest)]
        return subprocess.run(
            [*LAUNCH, *map(str, words[1:])],
            cwd=modsel.folder,
            env=os.environ | ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )

    return run


def search(modsel):
    return ["rank", modsel.examples / "puromycin.csv", "search(rate ~ conc, size=6)"]


@pytest.mark.parametrize(("ranks", "threads"), [(2, 2), (3, 1)])
def test_a_search_and_a_file_of_candidates_give_the_same_bytes(modsel, mpirun, ranks, threads):
    lines = [f"rate = a*conc^{1 + i / 50}/(b + conc)\n" for i in range(100)]
    (modsel.folder / "models.txt").write_text("".join([*lines, "rate = a*(conc\n"]))
    arguments = [*search(modsel), "--models", "models.txt", "--format", "json"]
    alone = modsel.run(*arguments)
    together = mpirun([ranks, *arguments, "--threads", threads])
    assert together.returncode == 0, together.stderr
    assert together.stdout == alone.stdout


def test_discover_gives_the_same_bytes(modsel, mpirun):
    model = "discover(period ~ ., effort=0.05)"
    arguments = ["rank", modsel.examples / "spring.csv", model, "--format", "json"]
    together = mpirun([2, *arguments, "--threads", 1])
    assert together.returncode == 0, together.stderr
    assert together.stdout == modsel.run(*arguments).stdout


def test_ranks_share_the_checkpoint_of_rank_0(modsel, mpirun):
    arguments = [*search(modsel), "--threads", 1, "--checkpoint"]
    alone = modsel.run(*arguments, "state")
    together = mpirun([1, *arguments, "state"], [1, *arguments, "unused"])
    assert together.stdout == alone.stdout
    assert together.stderr.count("holds the whole search") == 1
    assert not (modsel.folder / "unused").exists()


@pytest.mark.parametrize(("failing", "message"), [(0, "absent.csv"), (1, "rank 1 stopped early")])
def test_a_rank_that_fails_stops_the_others(modsel, mpirun, failing, message):
    groups = [[1, *search(modsel), "--threads", 1] for _ in range(3)]
    groups[failing][2] = "absent.csv"
    done = mpirun(*groups)
    assert done.returncode == 1
    assert message in done.stderr
    assert done.stdout == ""
