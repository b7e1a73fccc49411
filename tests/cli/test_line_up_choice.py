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
