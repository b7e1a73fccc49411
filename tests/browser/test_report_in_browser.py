"""The report as Chromium shows it."""

import pytest

RATES = ("mm: rate = Vm*conc/(K + conc)", "power: rate = a*conc^b", "line: rate ~ conc")
SINE = ("--truth", "y = sin(3*x)", "--sigma", 0.3, "--draw", "x ~ uniform(-1, 1)", "--rows", 30)
SPILLS = """(() => {
    const text = e.getBoundingClientRect(), svg = e.ownerSVGElement.getBoundingClientRect();
    return text.left < svg.left - 1 || text.right > svg.right + 1 || text.bottom > svg.bottom + 1
        ? e.textContent : null;
})()"""


def report(modsel, *args):
    modsel.run(*args, "--report", "report.html")
    return modsel.folder / "report.html"


@pytest.mark.parametrize("command", ["rank", "fit", "study"])
def test_it_loads_alone_and_fits_a_phone(modsel, browser, command):
    args = {
        "rank": (modsel.examples / "puromycin.csv", *RATES, "--criteria", "aic,bic,mdl,cv"),
        "fit": (modsel.examples / "mtcars.csv", "lasso(mpg ~ .)"),
        "study": ("y ~ poly(x, 1..6)", *SINE, "--repeats", 10),
    }
    page = report(modsel, command, *args[command])
    browser.open(page, width=360)
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert len(browser.each("svg", "1")) >= 4
    assert not any(browser.each("svg text", SPILLS))
    assert browser.complaints() == []
    assert browser.requests() == [page.as_uri()]


def test_clicking_a_heading_sorts(modsel, browser):
    args = ("rank", modsel.examples / "puromycin.csv", *RATES, "flat: rate ~ 1", "--by", "cv")
    models = modsel.models(*args)
    browser.open(report(modsel, *args, "broken: rate = log(-conc)"))

    def order_by(title):
        browser.each("#ranking th button", f"e.textContent == '{title}' && e.click()")
        return browser.each("#ranking td b", "e.textContent")

    for criterion in ("mdl", "cv"):
        ascending = sorted(models, key=lambda name: models[name]["scores"][criterion])
        assert order_by(criterion) == [*ascending, "broken"]
        assert order_by(criterion) == [*reversed(ascending), "broken"]
    assert order_by("model") == ["broken", "flat", "line", "mm", "power"]
    assert browser.complaints() == []


def test_a_column_named_script_is_text(modsel, browser):
    data = modsel.table(**{"<script>": [1, 2, 3, 4, 5, 6], "y": [1.1, 1.9, 3.2, 3.9, 5.2, 5.8]})
    browser.open(report(modsel, "rank", data, "y = a*`<script>`", "y ~ `<script>`"))
    assert browser.evaluate("document.scripts.length") == 1
    assert "<script>" in browser.each("mi", "e.textContent")
    assert "<script>" in browser.each("svg text", "e.textContent")
    assert "y ~ `<script>`" in browser.each("code", "e.innerText")
    assert browser.complaints() == []


def test_a_fraction_is_typeset(modsel, browser):
    browser.open(report(modsel, "fit", modsel.examples / "puromycin.csv", RATES[0]))
    top, bottom = browser.each("mfrac > *", "e.getBoundingClientRect().toJSON()")
    assert top["bottom"] <= bottom["top"]


@pytest.mark.parametrize(
    ("scheme", "media", "light_ink"),
    [("light", "screen", False), ("dark", "screen", True), ("dark", "print", False)],
)
def test_plots_follow_the_colour_scheme(modsel, browser, scheme, media, light_ink):
    page = report(modsel, "fit", modsel.examples / "puromycin.csv", RATES[0])
    browser.open(page, scheme=scheme, media=media)
    reds = browser.each("svg text, p", "+getComputedStyle(e).color.match(/\\d+/)[0]")
    assert {red > 128 for red in reds} == {light_ink}


@pytest.mark.parametrize(
    "args",
    [
        ("mtcars.csv", "-y", "mpg"),
        ("mtcars.csv", "subsets(mpg ~ .)", "--criteria", "aic,aicc,bic,hqic,mdl,gcv,loo,cv"),
        ("warpbreaks.csv", "breaks ~ wool*tension with family=[poisson, negbin, gamma]"),
        ("puromycin.csv", *RATES, "--criteria", "all"),
    ],
    ids=["line-up", "long names", "noise", "all criteria"],
)
def test_the_table_fits_its_page(modsel, browser, args):
    browser.open(report(modsel, "rank", modsel.examples / args[0], *args[1:]), width=1200)
    assert browser.each("#ranking .scroll", "e.scrollWidth - e.clientWidth") == [0]
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
