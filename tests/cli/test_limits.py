"""Under a limit on memory, a run works, is refused, or says that memory ran out. It never hangs."""

import os
import subprocess

import pytest


def run_within(modsel, megabytes, *arguments, limit="-v"):
    if b"__asan_init" in modsel.path.read_bytes():
        pytest.skip("AddressSanitizer needs terabytes of address space")
    limited = ["sh", "-c", f'ulimit {limit} {1024 * megabytes} && exec "$@"', "sh", modsel.path]
    environment = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    return subprocess.run(
        [*limited, *map(str, arguments)],
        cwd=modsel.folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("mpg = " + "(" * 5000 + "wt" + ")" * 5000, "500"),
        ("mpg = " + "+".join(["wt"] * 30000), "20000"),
        ("mpg = " + "+".join(f"p{i}_*wt" for i in range(2000)), "1000"),
        ("mpg ~ poly(wt, 1..1000000000)", "1000"),
        ("mpg ~ legendre(wt, 1000000000)", "2000"),
        ("search(mpg ~ wt, size=20)", "size"),
    ],
    ids=["depth", "nodes", "parameters", "range", "degree", "search"],
)
def test_a_model_past_a_limit_is_refused(modsel, model, cause):
    done = run_within(modsel, 500, "rank", modsel.examples / "mtcars.csv", model)
    assert done.returncode == 1
    assert cause in done.stderr.splitlines()[0]


@pytest.mark.parametrize("limit", ["-v", "-d"])
def test_no_room_for_openblas_is_a_refusal_and_no_hang(modsel, limit):
    done = run_within(modsel, 110, "rank", modsel.examples / "mtcars.csv", "mpg ~ .", limit=limit)
    assert (done.returncode, "out of memory" in done.stderr) == (1, True)


def test_threads_give_way_to_a_tight_limit(modsel):
    job = ("rank", modsel.examples / "mtcars.csv", "ridge(mpg ~ .)", "mpg ~ .", "--threads", 8)
    assert run_within(modsel, 350, *job).stdout == modsel.run(*job).stdout


@pytest.mark.parametrize("megabytes", [150, 600])
def test_running_out_of_memory_is_an_error(modsel, megabytes):
    study = (
        "study",
        "y ~ .",
        "--draw",
        "x1..x50 ~ normal(0, 1)",
        "--truth",
        "y = x1",
        "--sigma",
        1,
    )
    done = run_within(modsel, megabytes, *study, "--rows", 10_000_000)
    assert (done.returncode, "out of memory" in done.stderr) == (1, True)
