"""Blocks of rows within other text, and the options that a refusal suggests.

The files imitate the layouts of instruments' exports. Their contents are invented.
"""

import gzip
import random
import re
import statistics

import pytest

X = [400 + 2.5 * i for i in range(30)]
Y = [round(0.01 * x + (i * 7 % 11) / 16, 4) for i, x in enumerate(X)]


def rows(pattern, mark=".", count=None):
    pairs = list(zip(X, Y, strict=True))[:count]
    return "".join(pattern.format(x=x, y=y).replace(".", mark) + "\n" for x, y in pairs)


def write(modsel, text, name="d.txt"):
    (modsel.folder / name).write_bytes(text.encode("latin1"))
    return name


def assert_line(modsel, *options, model="y ~ x", count=None):
    (fit,) = modsel.json("fit", "d.txt", model, *options)["models"]
    slope, intercept = statistics.linear_regression(X[:count], Y[:count])
    assert [p["value"] for p in fit["parameters"]] == pytest.approx([intercept, slope])


def suggestion(done):
    return re.search(r"give (--skip-rows \d+(?: --\S+ \S+)*)$", done.stderr.strip())[1].split()


@pytest.mark.parametrize("seed", range(60))
def test_any_block_is_read_from_among_any_bytes(modsel, seed):
    pick = random.Random(seed)
    separator = pick.choice([",", ";", "\t", "|", "   "])
    mark = pick.choice("." if separator == "," else ".,")
    edges = [pick.choice(["", separator]) for _ in range(2)]
    count, above = pick.choice([3, 7, 30]), pick.choice([0, 1, 5, 300])
    pieces = [
        "\0",
        '"',
        "\xb5",
        "\xff\xfe",
        "PK\3\4",
        "1,5",
        "2.5",
        ";",
        "\t",
        ",",
        " ",
        "#",
        "\x81",
    ]

    def noise(lines):
        return "".join("".join(pick.choices(pieces, k=6)) + "\n" for _ in range(lines))

    block = rows(f"{edges[0]}{{x}}{separator}{{y}}{edges[1]}", mark, count)
    text = noise(above) + block + pick.choice([noise(250), "1,5;2;3\n" * 250, ""])
    text = text.replace("\n", pick.choice(["\n", "\r\n", "\r"]))
    encoding = pick.choice([None, "windows-1252", "utf-16", "utf-16be"])
    if encoding in (None, "windows-1252"):
        data = text.encode("latin1")
    else:
        data = text.replace("\x81", "\ud835").encode(encoding, "surrogatepass") + b"\0"
    (modsel.folder / "d.txt").write_bytes(gzip.compress(data) if seed % 3 == 0 else data)
    options = ["--columns", "x,y", "--skip-rows", above, "--max-rows", count]
    assert_line(modsel, *options, *(["--encoding", encoding] if encoding else []), count=count)


REFUSED = {
    "bare": rows("{x},{y}"),
    "ocean": "Data File\n++++++\nUser: a\0b\nPixels: 30\n>>>>>Begin Data<<<<<\n"
    + rows("{x}\t{y}", ",")
    + ">>>>>End Data<<<<<\n",
    "jcamp": "##TITLE=dye\n##NPOINTS=30\n##XYPOINTS=(XY..XY)\n$$ lamp on\n"
    + rows("{x}, {y}")
    + "##END=\n",
    "jasco": "TITLE\t\nXUNITS\tNANOMETERS\nYUNITS\tABSORBANCE\nFIRSTX\t400\nNPOINTS\t30\nXYDATA\n"
    + rows("{x}\t{y}")
    + "\n[Comments]\nBand width\t2 nm\n",
    "two tables": "V1,V2\n" + rows("{x},{y}") + "\nPeaks\nat,height,width\n410,4.2,3\n",
    "open quote": '"5 mm cell\nnm;A\n[data]\n' + rows("{x};{y}", ","),
    "binary start": "\0\1\2\3\n" + rows("{x} {y}") + "\0\0\0\xff",
    "names with spaces": "Wave length  Abs\n" + rows("{x}  {y}"),
    "latin footer": "V1,V2\n" + rows("{x},{y}") + "Gemessen bei 20 \xb0C\n",
    "gamry": "EXPLAIN\nTAG\tCV\n"
    + "RATE\tQUANT\t1.0E-001\tScan rate\n" * 40
    + "CURVE\tTABLE\t30\n\tV1\tV2\tOver\n\ts\tV vs. Ref.\tbits\n"
    + rows("\t{x}\t{y}\t..a")
    + "EOC\tQUANT\t0.05\tOpen circuit\t(V)\n",
    "row without numbers": "V1,V2\n" + rows("{x},{y}").replace("\n", "\nNA,NA\n", 1) + "1,2,3\n",
    "indented": "CURVE\tTABLE\t30\tof\tone\n1\n" + rows("\t{x}\t{y}") + "STOP\t1\t2\t3\t4\n",
}


@pytest.mark.parametrize("layout", REFUSED)
@pytest.mark.parametrize("options", [[], ["--skip-rows", 999], ["--columns", "a,b,c,d,e,f"]])
def test_a_refusal_ends_with_options_that_read_the_block(modsel, layout, options):
    done = modsel.run("fit", write(modsel, REFUSED[layout]), "V2 ~ V1", *options, status=1)
    assert_line(modsel, *suggestion(done), model="V2 ~ V1")


READ = {
    "chi": "May 3, 2021   10:15:00\nCyclic Voltammetry\nInit E (V) = 0\n\nx, y\n\n"
    + rows("{x}, {y}"),
    "unfamiliar units": "n\tx\ty\tz\n #\ts\tV vs. Ref.\tV\n" + rows("1\t{x}\t{y}\t0"),
    "shimadzu": '"dye - RawData"\n"x","y"\n' + rows("{x},{y}"),
    "biologic": "ASCII FILE\nNb header lines : 4\n\nmode\tx\ty\t\n" + rows("2\t{x}\t{y}", ","),
    "NUL above the header": "Serial: 12\0\0\0\nx,y\n" + rows("{x},{y}"),
    "settings in the header": "x,y,Start,Step\n" + rows("{x},{y}"),
    "settings above empty cells": "x,y,Start,Step\n" + rows("{x},{y},,"),
    "trailing separators": "x;y\n" + rows("{x};{y};;"),
}


@pytest.mark.parametrize("layout", READ)
def test_layouts_that_need_no_options(modsel, layout):
    write(modsel, READ[layout])
    assert_line(modsel, model="y ~ ." if layout.startswith("settings") else "y ~ x")


def test_a_long_pipe_is_refused_with_its_count_of_rows(modsel):
    text = "run 1\nx,y\n" + rows("{x},{y}") * 2000 + "a,b,c\n1,2,3\n"
    options = suggestion(modsel.run("fit", "-", "y ~ x", stdin=text, status=1))
    assert options == ["--skip-rows", "1", "--max-rows", "60000"]
    write(modsel, text)
    assert_line(modsel, *options)


def test_a_header_under_columns_is_never_a_row(modsel):
    write(modsel, "x,y\n" + rows("{x},{y}"))
    assert_line(modsel, "--columns", "x,y")
    done = modsel.run("fit", "d.txt", "b ~ a", "--columns", "a,b", status=1)
    assert_line(modsel, "--columns", "a,b", *suggestion(done), model="b ~ a")


def test_one_name_keeps_decimal_commas(modsel):
    (fit,) = modsel.json("fit", write(modsel, rows("{y}", ",")), "y ~ 1", "--columns", "y")[
        "models"
    ]
    assert fit["parameters"][0]["value"] == pytest.approx(statistics.mean(Y))


def test_bytes_that_the_encoding_lacks_are_refused_within_the_block(modsel):
    write(modsel, "x,y\n1,2\n2,3\x814\n3,5\n")
    done = modsel.run("fit", "d.txt", "y ~ x", "--encoding", "windows-1252", status=1)
    assert "line 3 is not windows-1252 text" in done.stderr


def test_the_test_file_shares_the_layout_and_predict_takes_its_own(modsel):
    write(modsel, "title\n" + rows("{x},{y}", count=20) + '"end\n')
    write(modsel, "title\n" + rows("{x},{y}"), "t.txt")
    options = ["--columns", "x,y", "--skip-rows", 1, "--max-rows", 20]
    done = modsel.run("fit", "d.txt", "y ~ x", *options, "--test", "t.txt", "--save", "m.json")
    assert "t.txt: --max-rows leaves out the rows from line 22 on" in done.stderr
    assert "d.txt: --max-rows" not in done.stderr
    plain = modsel.run("predict", "m.json", modsel.table(x=X[:20]))
    assert modsel.run("predict", "m.json", "d.txt", *options).stdout == plain.stdout


def test_a_wrong_encoding_is_named_when_no_block_is_found(modsel):
    write(modsel, "x,y\n" + rows("{x},{y}"))
    done = modsel.run("fit", "d.txt", "y ~ x", "--encoding", "utf-16", status=1)
    assert "--encoding" in done.stderr
