"""A result writes through links and descriptors, whether or not it has been pickled."""

import pickle

import pytest

import modsel


@pytest.mark.parametrize("pickled", [False, True])
def test_links_and_descriptors(data, tmp_path, pickled):
    result = modsel.fit(data, "y ~ u")
    result = pickle.loads(pickle.dumps(result)) if pickled else result
    for name in ("report", "plots", "save"):
        (tmp_path / name).symlink_to(f"{name}.target")
        getattr(result, name)(tmp_path / name)
        assert (tmp_path / name).is_symlink() and (tmp_path / f"{name}.target").exists()
    (tmp_path / "log").write_text("earlier\n")
    with (tmp_path / "log").open("a") as log:
        result.report(f"/dev/fd/{log.fileno()}")
    assert (tmp_path / "log").read_text() == "earlier\n" + result.to_text("html")
