"""Checkpoints that release 0.1.0 wrote. A change to what their hashes cover would orphan them."""

import json
from pathlib import Path

import pytest

STORED = Path(__file__).resolve().parent.parent / "fixtures" / "checkpoint-1-options.txt"
TABLE = "x,z,y,s,w,o\n" + "".join(
    f"{i},{i * i % 7},{2 + i + i % 3 / 4},0.{i + 1},{1 + i % 2},{i / 16}\n" for i in range(1, 9)
)
RUN = [
    *["rank", "-", "search(y ~ x + z, size=3, keep=3, ops=[add, mul, exp])"],
    *["search(log(y + 1) ~ x, size=2, keep=all)", "--sigma", "s", "--offset", "o"],
    *["--weights", "w", "--by", "bic", "--seed", 7, "--starts", 3, "--format", "json"],
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n\n"])
def test_a_stored_checkpoint_is_known_whatever_its_line_ends(modsel, line_end):
    (modsel.folder / "state").write_bytes(STORED.read_text().replace("\n", line_end).encode())
    done = modsel.run(*RUN, "--checkpoint", "state", stdin=TABLE)
    assert done.stderr.count("holds the whole search") == 2
    found, wanted = json.loads(done.stdout), modsel.json(*RUN, stdin=TABLE)
    assert found["models"][0]["scores"] == pytest.approx(wanted["models"][0]["scores"])
