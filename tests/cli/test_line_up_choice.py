"""The line-up's choice is one that a statistician would accept, and its verdict is to the point."""

import numpy as np


def run(modsel, *options, **columns):
    return modsel.run("rank", modsel.table(**columns), "-y", "y", *options)


def subjects(seed):
    random = np.random.default_rng(seed)
    day, who = np.tile(np.arange(8), 15), np.repeat(np.arange(15), 8)
    y = 250 + 8 * day + 30 * random.standard_normal(15)[who] + 20 * random.standard_normal(120)
    return {"subject": who, "day": day, "y": y}


def test_a_straight_line_is_preferred_to_curves_that_only_match_it(modsel):
    # The truth is a line, but a curve may beat it clearly by chance.
    runs = [run(modsel, **subjects(seed)).stdout for seed in range(8)]
    assert sum("Model #1, linear:" in text for text in runs) >= 6
    assert any(text.startswith("linear is selected") for text in runs)


def test_the_verdict_cites_no_criterion_that_groups_or_units_make_invalid(modsel):
    assert "AIC" not in run(modsel, **subjects(0)).stdout
    y = np.repeat([200, 300], 15) + 50 * np.random.default_rng(1).standard_normal(30)
    text = " ".join(run(modsel, g=np.repeat(["p", "q"], 15), y=y).stdout.split())
    assert "best by BIC" in text
    assert "description length" not in text


def test_a_hyperbola_is_tried_only_for_a_decay(modsel):
    x = np.arange(1.0, 16)
    y = 20 / (2 + x) + 0.05 * np.random.default_rng(1).standard_normal(15)
    assert "hyperbolic:" in run(modsel, "--verbose", x=x, y=y).stderr
    assert "hyperbolic:" not in run(modsel, "--verbose", x=x, y=y[::-1]).stderr


def test_no_formula_is_sought_through_a_few_repeated_points(modsel):
    x = np.repeat([1.0, 2, 4, 6, 9], 8)
    y = np.sqrt(x) + 0.01 * np.random.default_rng(1).standard_normal(40)
    assert "discover(" not in run(modsel, "--verbose", x=x, y=y).stderr


def test_quoted_labels_of_numbers_and_text_are_left_out(modsel):
    x, noise = np.random.default_rng(1).standard_normal((2, 150))
    site = [f'"{"c" * (i % 25 == 24)}{100 + i}"' for i in range(150)]
    assert "column site holds many quoted labels" in run(modsel, site=site, x=x, y=x + noise).stderr


def test_counts_are_searched_on_the_logs_or_roots_of_skewed_predictors(modsel):
    random = np.random.default_rng(1)
    size, use = random.lognormal(0, 1, (2, 60))
    use[:5] = 0
    text = run(modsel, "--verbose", size=size, use=use, y=random.poisson(2 * size)).stderr
    assert "subsets(y ~ log(size) + sqrt(use)" in text


def test_notes_on_sections_that_are_not_shown_wait_for_verbose(modsel):
    columns = {**subjects(0), "z": np.random.default_rng(9).standard_normal(120)}
    assert "importance" not in run(modsel, **columns).stderr
    assert "no importance" in run(modsel, "--verbose", **columns).stderr


def test_a_curve_that_lacks_fit_gives_way_to_a_spline(modsel):
    x = np.linspace(0, 60, 100)
    peak = -130 * np.exp(-(((x - 21) / 6) ** 2)) + 20 * np.random.default_rng(1).normal(size=100)
    assert "Model #1, peak:" in run(modsel, x=x, y=peak).stdout
    overruled = 0
    for height in range(20, 60, 4):
        y = peak + height * np.exp(-(((x - 34) / 6) ** 2))
        text = " ".join(run(modsel, x=x, y=y).stdout.split())
        if "lacks fit" in text:
            overruled += 1
            assert text.startswith("spline_")
            assert "evidence" not in text
            assert run(modsel, "--by", "bic", x=x, y=y).stdout.startswith("peak is best")
    assert overruled > 0


def test_bare_codes_are_known_by_name_and_pattern(modsel):
    random = np.random.default_rng(1)
    x, y = random.standard_normal((2, 60))
    few, many = np.repeat([1, 2, 3], 20), np.tile(np.arange(1, 21), 3)
    text = run(modsel, "--verbose", Expt=few, Run=many, x=x, y=y).stderr
    assert "factor(Expt)" in text
    assert "Run only numbers the rows" in text
    assert "--group event" in run(modsel, event=np.sort(many), x=x, y=y).stderr
    rating = random.integers(1, 6, 60)
    text = run(modsel, "--verbose", block_size=few, batch=10 * few, index=rating, y=y).stderr
    assert "factor(" not in text


def test_under_separation_the_smallest_model_that_separates_wins(modsel):
    for seed in range(3):
        u, v, a, b, c = np.random.default_rng(seed).standard_normal((5, 120))
        y = np.arange(120) % 2
        text = run(modsel, u=3 * u + y, v=3 * u + 0.05 * v, a=a, b=b, c=c, y=y).stdout
        assert "Model #1, y ~ u + v\n" in text


def test_the_saved_model_fills_gaps_although_the_line_up_dropped_rows(modsel, tmp_path):
    x, noise = np.random.default_rng(1).standard_normal((2, 61))
    block = np.arange(61) % 4 + 1
    y = 3 * x + 4 * (block % 2) + noise
    columns = {"x": ["NA", *x[1:]], "block": block, "y": y}
    saved = tmp_path / "model.json"

    def predict(*options):
        run(modsel, "--save", saved, *options, **columns)
        new = modsel.table(x=["NA", np.median(x[1:]), 1, 1], block=[1, 1, "NA", 3])
        lines = modsel.run("predict", saved, new).stdout.splitlines()
        return [line.split()[1:] for line in lines[-4:]]

    rows = predict()
    assert (rows[0], rows[2]) == (rows[1], rows[3])
    assert predict("--missing", "drop")[0] != rows[0]


def test_the_short_page_spends_no_room_on_families_or_skipped_members(modsel):
    random = np.random.default_rng(1)
    u, v, w = random.standard_normal((3, 150))
    columns = {"u": u, "v": v, "w": w, "y": random.poisson(np.exp(u) * random.gamma(2, size=150))}
    short = run(modsel, **columns)
    rows = [line for line in short.stdout.splitlines() if "best of size 1: u " in line]
    assert any(row.endswith("negbin") for row in rows)
    assert not any("family=" in row for row in rows)
    assert "skipped" not in short.stderr
    assert "lasso is skipped" in run(modsel, "--verbose", **columns).stderr
