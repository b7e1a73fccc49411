"""Encodings and gzip, for tables and for files of models."""

import gzip

import pytest

TABLE = "é,y\n1,2\n2,4.5\n3,6\n4,8\n"


def test_the_table_and_the_models_each_have_their_encoding(modsel):
    (modsel.folder / "d.csv").write_text(TABLE, encoding="cp1252")
    command = ["rank", "d.csv", "--encoding", "windows-1252", "--models", "m.txt"]
    for encoding, options in [("utf-8", []), ("utf-16", ["--models-encoding", "utf-16"])]:
        (modsel.folder / "m.txt").write_text("m: y = τ*é", encoding=encoding)
        (slope,) = modsel.models(*command, *options)["m"]["parameters"]
        assert (slope["name"], slope["value"]) == ("τ", pytest.approx(61 / 30))


@pytest.mark.parametrize(
    ("encoding", "options"),
    [
        ("utf-16", []),
        ("utf-16-le", []),
        ("cp1252", []),
        ("cp1252", ["--models-encoding", "ascii"]),
        ("utf-8", ["--models-encoding", "unheard-of"]),
    ],
)
def test_errors_in_a_file_of_models_name_its_option(modsel, encoding, options):
    (modsel.folder / "d.csv").write_text(TABLE, encoding="utf-8")
    (modsel.folder / "m.txt").write_text("y = a*é + b", encoding=encoding)
    status = 2 if "unheard-of" in options else 1
    done = modsel.run("rank", "d.csv", "--models", "m.txt", *options, status=status)
    assert "--models-encoding" in done.stderr


@pytest.mark.parametrize(
    ("encoding", "codec", "level"),
    [
        ("windows-1255", "cp1255", "אב"),
        ("windows-1258", "cp1258", "ba"),
        ("TCVN", "ascii", "ba"),
        ("SHIFT_JISX0213", "shift_jisx0213", "あか゚"),
    ],
)
def test_the_last_letter_needs_no_newline_after_it(modsel, encoding, codec, level):
    (modsel.folder / "d.csv").write_text(f"y,g\n1,0x\n2,0x\n4,{level}\n7,{level}", encoding=codec)
    model = modsel.models("fit", "d.csv", "m: y ~ g", "--encoding", encoding)["m"]
    assert [parameter["value"] for parameter in model["parameters"]] == pytest.approx([1.5, 4])


@pytest.mark.parametrize("zeros", [1, 512, 200_000])
def test_zeros_after_gzip_data_are_padding(modsel, zeros):
    packed = gzip.compress(TABLE[:9].encode()) + gzip.compress(TABLE[9:].encode()) + bytes(zeros)
    (modsel.folder / "d.gz").write_bytes(packed)
    (slope,) = modsel.models("fit", "d.gz", "m: y = a*é")["m"]["parameters"]
    assert slope["value"] == pytest.approx(61 / 30)
    (modsel.folder / "d.gz").write_bytes(packed + b"more")
    assert "damaged" in modsel.run("fit", "d.gz", "y = a*é", status=1).stderr
