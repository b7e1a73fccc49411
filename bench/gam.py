"""One fit of `gam` with ten smooth terms, against mgcv's `bam` with the same splines."""

import tempfile
from pathlib import Path

import harness
import numpy as np

ROWS, SMOOTHS = 50_000, 10
BAM = """
data <- read.csv(commandArgs(TRUE)[1])
terms <- paste0("s(", setdiff(names(data), "y"), ", bs = 'cr')")
bam <- mgcv::bam
for (discrete in c(FALSE, TRUE)) {
  time <- system.time(fit <- bam(reformulate(terms, "y"), commandArgs(TRUE)[2], data,
                                 select = TRUE, discrete = discrete))
  cat(time[[1]] + time[[2]], -logLik(fit), "")
}
"""


def main() -> None:
    random = np.random.default_rng(1)
    x = random.random((ROWS, SMOOTHS))
    signal = np.sin(x * np.arange(SMOOTHS)).sum(axis=1)
    signal -= signal.mean()
    responses = {
        "gaussian": signal + random.normal(size=ROWS),
        "binomial": (signal + random.logistic(size=ROWS) > 0).astype(float),
    }
    for family, y in responses.items():
        columns = harness.named_columns(x, y)
        ours = harness.modsel(
            columns, ["gam(y ~ .)"], repeats=3, family=family, by="aic", criteria="aic"
        )
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "data.csv"
            np.savetxt(path, np.c_[x, y], delimiter=",", header=",".join(columns), comments="")
            seconds, nll, discrete_seconds, _ = map(float, harness.run_r(BAM, path, family).split())
        np.testing.assert_allclose(ours.result["models"][0]["nll"], nll, atol=2)
        work = f"gam, {family}, {ROWS:,} rows"
        harness.report(work, "bam", seconds, ours.seconds, target=5)
        harness.report(work, "bam(discrete = TRUE)", discrete_seconds, ours.seconds)


if __name__ == "__main__":
    main()
