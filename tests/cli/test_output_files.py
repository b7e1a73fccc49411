"""Outputs that are named by a symbolic link or an open descriptor."""

import subprocess

import pytest

FILES = ["--save", "--report", "--path"]


def arguments(modsel):
    return ["rank", modsel.examples / "cement.csv", "ridge(y ~ .)"]


def redirected(modsel, words):
    command = ["sh", "-c", f'"$@" {words}', "sh", modsel.path, *arguments(modsel)]
    return subprocess.run(command, cwd=modsel.folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("option", FILES)
@pytest.mark.parametrize(
    ("words", "start"),
    [
        ("/dev/stdout >> log", "earlier\n"),
        ("/dev/stdout > log", ""),
        ("/dev/fd/3 3>> log >&3", "earlier\n"),
        ("link >> log", "earlier\n"),
    ],
)
def test_a_descriptor_is_written_to(modsel, option, words, start):
    (modsel.folder / "log").write_text("earlier\n")
    (modsel.folder / "link").symlink_to("/dev/stdout")
    piped = redirected(modsel, f"{option} {words.split()[0]} 3>&1").stdout
    assert len(piped) > len(modsel.run(*arguments(modsel)).stdout)
    assert redirected(modsel, f"{option} {words}").returncode == 0
    assert (modsel.folder / "log").read_text() == start + piped


@pytest.mark.parametrize("option", [*FILES, "--plots"])
def test_a_dangling_link_stays_a_link(modsel, option):
    (modsel.folder / "inner").mkdir()
    (modsel.folder / "link").symlink_to("inner/second")
    (modsel.folder / "inner/second").symlink_to("target")
    modsel.run(*arguments(modsel), option, "link")
    assert (modsel.folder / "link").is_symlink() and (modsel.folder / "inner/second").is_symlink()
    assert (modsel.folder / "inner/target").stat().st_size > 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--save log >> log", "where standard output goes"),
        ("--save /dev/fd/3 3< log", "cannot write /dev/fd/3"),
        ("--save link --path target", "would both write"),
        ("--save loop", "cannot write loop"),
        ("--save astray", "its folder does not exist"),
        ("'search(y ~ x1, size=3)' --checkpoint /dev/stdout >> log", "give --checkpoint a file"),
    ],
)
def test_refusals_lose_nothing(modsel, words, message):
    (modsel.folder / "log").write_text("earlier\n")
    for link, target in {"link": "target", "loop": "loop", "astray": "absent/file"}.items():
        (modsel.folder / link).symlink_to(target)
    done = redirected(modsel, words)
    assert done.returncode != 0 and message in done.stderr
    assert (modsel.folder / "log").read_text() == "earlier\n"
