"""The HTML report and its SVG files, read without a browser."""

import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

SVG = "{http://www.w3.org/2000/svg}"
RATES = ("mm: rate = Vm*conc/(K + conc)", "power: rate = a*conc^b", "line: rate ~ conc")
SINE = ("--truth", "y = sin(3*x)", "--sigma", 0.3, "--draw", "x ~ uniform(-1, 1)")


class Report(HTMLParser):
    """Runs a command with --report and --plots, and checks what must hold of every report."""

    def __init__(self, modsel, *args, status=0):
        super().__init__()
        self.open, self.tags, self.text = [], [], ""
        modsel.run(*args, "--report", "report.html", "--plots", "plots", status=status)
        self.html = (modsel.folder / "report.html").read_text(encoding="utf-8")
        self.feed(self.html)
        assert self.open == []
        assert self.tags.count("script") == 1
        assert len(self.html.encode()) < 5e6
        self.plots = {}
        for path in (modsel.folder / "plots").iterdir():
            svg = path.read_text(encoding="utf-8")
            assert svg in self.html
            assert not re.search(r'="[^"]*(nan|inf)', svg)
            self.plots[path.stem] = ElementTree.fromstring(svg)
            path.unlink()
        assert len(self.plots) == self.tags.count("svg") == self.tags.count("figcaption")

    def handle_starttag(self, tag, attrs):
        assert not any(name in ("src", "href") or name.startswith("on") for name, _ in attrs)
        self.tags.append(tag)
        if tag not in ("meta", "br"):
            self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data

    def labels(self, plot):
        return [text.text for text in self.plots[plot].iter(SVG + "text")]

    def read(self, plot, places):
        """The values at places in a plot with linear axes, going by its grid lines and ticks."""
        grid = self.plots[plot].find(SVG + "path").get("d")
        ticks = (float(text.text) for text in self.plots[plot].findall(SVG + "text"))
        values = []
        for pattern, along in zip(
            (r"M(\S+) \S+?V", r" (\S+?)H"), np.transpose(places), strict=True
        ):
            lines = [float(at) for at in re.findall(pattern, grid.replace("M", " M"))]
            values.append(np.polyval(np.polyfit(lines, [next(ticks) for _ in lines], 1), along))
        return values

    def points(self, plot):
        circles = self.plots[plot].iter(SVG + "circle")
        return self.read(plot, [(float(c.get("cx")), float(c.get("cy"))) for c in circles])

    def path(self, plot, index):
        path = self.plots[plot].find(SVG + "g").findall(SVG + "path")[index]
        return self.read(
            plot, np.array(re.findall(r"[ML]([-\d.]+) ([-\d.]+)", path.get("d")), float)
        )


def test_a_ranking_runs_from_the_verdict_to_the_command(modsel):
    args = (
        "rank",
        modsel.examples / "puromycin.csv",
        *RATES,
        "--criteria",
        "bic,mdl,cv",
        "--seed",
        7,
    )
    report = Report(modsel, *args)
    expected = {"fit", "residuals", "qq", "pareto", "ranks", "description-length", "cv"}
    assert set(report.plots) == expected | {
        "residuals-predictor",
        "residuals-order",
        "profile",
        "profile-2",
    }
    landmarks = (
        "is best by BIC",
        "<mfrac>",
        "<svg",
        "std. error",
        "modsel rank",
        "Seed 7, modsel ",
    )
    places = [report.html.index(landmark) for landmark in landmarks]
    assert places == sorted(places)
    assert Report(modsel, *args).html == report.html

    models = modsel.models(*args)
    ranks = [
        str(1 + sum(other["scores"][c] < model["scores"][c] for other in models.values()))
        for model in models.values()
        for c in ("bic", "mdl", "cv")
    ]
    assert report.labels("ranks")[:9] == ranks
    assert all(f"<td>{model['scores']['bic']:.2f}</td>" in report.html for model in models.values())


def test_plots_put_things_where_their_axes_say(modsel):
    """Against NumPy's straight line, and the textbook band with Student's t(18) = 2.1009."""
    x = np.linspace(-3, 5, 20)
    y = 2 * x + np.random.default_rng(1).normal(size=20)
    report = Report(modsel, "fit", modsel.table(x=x, y=y), "y = a + b*x")
    line = np.poly1d(np.polyfit(x, y, 1))
    residuals = y - line(x)
    assert np.allclose(report.points("fit"), [x, y], atol=0.03)
    assert np.allclose(report.points("residuals"), [line(x), residuals], atol=0.03)
    assert np.allclose(report.points("residuals-predictor"), [x, residuals], atol=0.03)
    assert np.allclose(report.points("residuals-order"), [np.arange(1, 21), residuals], atol=0.03)
    assert np.allclose(report.points("qq")[1], np.sort(residuals), atol=0.01)
    at, curve = report.path("fit", 1)
    assert np.allclose(curve, line(at), atol=0.03)
    at, edge = report.path("fit", 0)
    variance = residuals @ residuals / 18 * (1 + (at - x.mean()) ** 2 / x.var()) / 20
    assert np.allclose(abs(edge - line(at)), 2.1009 * np.sqrt(variance), atol=0.03)


def test_a_crowd_is_thinned_but_keeps_its_outlier(modsel):
    random = np.random.default_rng(2)
    x = random.uniform(0, 1, 30000)
    y = x + random.normal(0, 0.1, x.size)
    x[12345], y[12345] = 0.25, 9
    report = Report(modsel, "fit", modsel.table(x=x.round(4), y=y.round(4)), "y ~ x")
    at, height = report.path("fit", 0)
    assert at.size < 5000
    assert np.allclose([at[height.argmax()], height.max()], [0.25, 9], rtol=0.03)
    assert report.points("qq")[1].max() == pytest.approx(8.75, rel=0.01)


def test_searches_and_tuned_families_get_their_plots(modsel):
    models = ("ridge(mpg ~ .)", "lasso(mpg ~ .)", "subsets(mpg ~ ., max=2)")
    report = Report(modsel, "rank", modsel.examples / "mtcars.csv", *models, "--by", "bic")
    assert {"observed", "importance", "tuning", "tuning-2", "paths", "paths-2"} <= set(report.plots)
    assert "lambda (log scale)" in report.labels("paths")
    assert "wt" in report.labels("paths")


def test_a_study_draws_a_series_of_models_as_curves(modsel):
    report = Report(modsel, "study", "y ~ poly(x, 1..5)", *SINE, "--rows", "15,30", "--repeats", 5)
    expected = {"bias-variance", "train-test", "df", "errors", "learning", "picks", "criteria"}
    assert set(report.plots) == expected
    assert "k in y ~ poly(x, k)" in report.labels("bias-variance")
    assert report.text.count("has the least test error") == 1
    assert "Mean squared errors with 15 training rows" in report.text

    wide = "minnorm(y ~ legendre(x, 1..16, -1, 1))"
    assert (
        "double-descent" in Report(modsel, "study", wide, *SINE, "--rows", 8, "--repeats", 3).plots
    )


@pytest.mark.parametrize(
    "name", ["<script>", "</svg> | <br>&amp;", '" onclick="x', "é\uffff" + "w" * 500]
)
def test_names_stay_text(modsel, name):
    header = '"' + name.replace('"', '""') + '"'
    data = modsel.table(**{header: [1, 2, 3, 4, 5, 6], "y": [1.1, 1.9, 3.2, 3.9, 5.2, 5.8]})
    report = Report(modsel, "rank", data, f"y = a*`{name}`", f"y ~ `{name}`")
    if len(name) < 30:
        assert name in report.labels("fit")
        assert name in report.text
    else:
        assert max(map(len, report.labels("fit"))) < 60


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1, 2, 3, 4, 5], [7] * 5),
        ([3] * 5, [1, 2, 3, 4, 6]),
        ([0] * 5, [0] * 5),
        ([1, 2, "NA", 4, 5], [2, 4, 6, 8, 10]),
        ([-1.7e308, -1e300, 0, 1e300, 1.7e308], [1, 2, 3, 4, 6]),
        ([1e-300, 1e-100, 1, 1e100, 1e300], [1e-300, 3e-300, 2e-300, 5e-300, 4e-300]),
        ([1e9 + i / 1e4 for i in range(5)], [1e150, 3e150, 2e150, 5e150, 4e150]),
    ],
)
def test_degenerate_data_give_a_sound_report(modsel, x, y):
    report = Report(modsel, "rank", modsel.table(x=x, y=y), "y ~ 1", "y = a*x", "y = a + b*atan(x)")
    assert "residuals" in report.plots


def test_known_errors_are_drawn_as_bars(modsel):
    x, err = np.arange(1.0, 7), np.array([0.1, 0.3, 0.2, 0.15, 0.25, 0.1])
    y = np.array([2.1, 3.5, 3.9, 5.2, 6.4, 6.9])
    data = modsel.table(x=x, y=y, err=err)
    at, ends = Report(modsel, "fit", data, "y ~ x", "--sigma", "err").path("fit", 0)
    assert np.allclose(at, np.repeat(x, 2), atol=0.01)
    assert np.allclose(ends, np.ravel([y - err, y + err], "F"), atol=0.01)
    logged = ("log(y) ~ x", "--sigma", "err", "--sigma-units", "transformed")
    _, ends = Report(modsel, "fit", data, *logged).path("fit", 0)
    assert np.allclose(ends, np.ravel([y / np.exp(err), y * np.exp(err)], "F"), atol=0.01)
    _, ends = Report(modsel, "fit", data, "y ~ x with sigma=2*err").path("fit", 0)
    assert np.allclose(ends, np.ravel([y - 2 * err, y + 2 * err], "F"), atol=0.01)
    standardised = Report(modsel, "fit", data, "y ~ x with sigma=s*x").points("residuals")[1]
    assert np.mean(standardised**2) == pytest.approx(1, abs=0.01)
    assert "Error bars" not in Report(modsel, "fit", data, "y ~ x").text


def test_factors_offsets_and_two_outcomes(modsel):
    random = np.random.default_rng(3)
    x = random.normal(size=80)
    data = modsel.table(
        x=x,
        site=["north", "south"] * 40,
        alive=np.where(x + random.normal(size=80) > 0, "yes", "no"),
        count=random.poisson(3, 80),
        exposure=random.uniform(size=80),
    )
    binary = Report(modsel, "fit", data, "alive ~ x + site")
    assert set(binary.plots) == {"fit", "observed", "residuals"}
    assert "site = south" in binary.labels("fit")
    counts = Report(modsel, "fit", data, "count ~ x", "--family", "poisson", "--offset", "exposure")
    assert set(counts.plots) == {
        "observed",
        "residuals",
        "residuals-predictor",
        "residuals-order",
        "qq",
    }
    assert "deviance residual" in counts.labels("qq")
    assert "fit" not in Report(modsel, "fit", data, "x ~ factor(count)").plots


@pytest.mark.parametrize(
    ("args", "verdict"),
    [
        (("rank", "rate = log(-conc)", "rate = sqrt(-conc)"), "No model could be ranked"),
        (("fit", "rate = log(-conc)"), "could not be fitted"),
    ],
)
def test_a_run_with_no_fit_still_says_why(modsel, args, verdict):
    report = Report(modsel, args[0], modsel.examples / "puromycin.csv", *args[1:], status=1)
    assert report.plots == {}
    assert verdict in report.text
    assert "not finite in row 1" in report.text


def test_only_a_model_with_an_offset_goes_without_a_curve(modsel):
    x = np.arange(30)
    data = modsel.table(x=x, o=x * 7 % 5, y=x + np.sin(x))
    models = "plain: y ~ x", "shifted: y ~ x + offset(o)", "flat: y ~ 1"
    labels = Report(modsel, "rank", data, *models).labels("fit")
    assert {"plain", "flat"} <= set(labels)
    assert "shifted" not in labels
    assert "fit" not in Report(modsel, "fit", data, models[1]).plots


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        ('y = a + (b + d*(g == "b"))*x', ["g = a", "g = b"]),
        ("y = a + b[g]*x", ["g = a", "g = b"]),
        ("y ~ x*g", ["g = a", "g = b"]),
        ("y ~ x*factor(n)", ["n = 5", "n = 7"]),
        ("y = a + b[n]*x", ["n = 5", "n = 7"]),
    ],
)
def test_each_group_has_its_own_curve(modsel, model, labels):
    x, second = np.tile(np.arange(10.0), 2), np.arange(20) >= 10
    y = (1 + 2 * second) * x + 0.01 * (-1) ** np.arange(20)
    data = modsel.table(x=x, g=np.where(second, "b", "a"), n=5 + 2 * second, y=y)
    report = Report(modsel, "fit", data, model, "--no-recheck")
    assert report.labels("fit")[-2:] == labels
    for index, slope in ((1, 1), (3, 3)):
        along, height = report.path("fit", index)
        assert height == pytest.approx(slope * along, abs=0.1)


def test_a_zero_dose_stands_apart_on_a_log_axis(modsel):
    dose = np.repeat([0, *np.logspace(-3, 2, 6)], 2)
    data = modsel.table(dose=dose, y=10 + 90 / (1 + dose) + (-1) ** np.arange(14))
    report = Report(modsel, "fit", data, "y = b + a/(1 + dose/c)", "--no-recheck")
    labels = report.labels("fit")
    assert labels[0] == "0"
    assert {"dose (log scale)", "y"} <= set(labels)
    assert len(list(report.plots["fit"].iter(SVG + "circle"))) == 14


def test_a_power_law_has_two_log_axes(modsel):
    x = np.logspace(0, 4, 12)
    data = modsel.table(x=x, y=x**1.5 * (1 + 0.1 * (-1) ** np.arange(12)))
    labels = Report(modsel, "fit", data, "y = a*x^b", "--no-recheck").labels("fit")
    assert {"x (log scale)", "y (log scale)"} <= set(labels)
