"""Checkpoints that release 0.1.0 wrote. A change to what their hashes cover would orphan them."""

import json
from pathlib import Path

import pytest

STORED = Path(__file__).resolve().parent.parent / "fixtures" / "checkpoint-1-options.txt"
TABLE = "x,z,y,s,w,o\n" + "".join(
    f"{i},{i * i % 7},{2 + i + i % 3 / 4},0.{i + 1},{1 + i % 2},{i / 16}\n" for i in range(1, 9)
)
SEARCHES = [
    "search(y ~ x + z, size=3, keep=3, ops=[add, mul, exp])",
    "search(log(y + 1) ~ x, size=2, keep=all)",
]
OPTIONS = [
    *["--sigma", "s", "--offset", "o", "--weights", "w"],
    *["--by", "bic", "--seed", 7, "--starts", 3, "--format", "json"],
]


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n\n"])
def test_a_stored_checkpoint_is_known_whatever_its_line_ends(modsel, line_end, search):
    (modsel.folder / "state").write_bytes(STORED.read_text().replace("\n", line_end).encode())
    run = ["rank", "-", search, *OPTIONS, "--sigma-units", "transformed"]
    done = modsel.run(*run, "--checkpoint", "state", stdin=TABLE)
    assert done.stderr.count("holds the whole search") == 1
    found, wanted = json.loads(done.stdout), modsel.json(*run, stdin=TABLE)
    assert found["models"][0]["scores"] == pytest.approx(wanted["models"][0]["scores"])


def test_a_propagated_sigma_repeats_only_the_search_that_it_changes(modsel):
    (modsel.folder / "state").write_bytes(STORED.read_bytes())
    run = ["rank", "-", *SEARCHES, *OPTIONS, "--sigma-units", "response", "--checkpoint", "state"]
    assert modsel.run(*run, stdin=TABLE).stderr.count("holds the whole search") == 1
    assert modsel.run(*run, stdin=TABLE).stderr.count("holds the whole search") == 2
