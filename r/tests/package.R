# Expected values come from R's own lm() and glm().
library(modsel)

near <- function(a, b, within = 1e-7) isTRUE(all.equal(a, b, within, check.attributes = FALSE))
raises <- function(kind, code) {
  inherits(tryCatch(code, error = identity), paste0("modsel_", kind, "_error"))
}
fit <- function(...) fit_model(..., no_recheck = TRUE, quiet = TRUE)

# Estimates, scores and predictions, before and after saving.
result <- rank_models(mtcars, both = mpg ~ wt + hp, list(by = mpg ~ wt), flat = "mpg ~ 1",
                      level = 0.9, options = list(no_recheck = TRUE))
peer <- lm(mpg ~ wt + hp, mtcars)
path <- tempfile()
saveRDS(result, path)
result <- readRDS(path)
save_model(result, path)
model <- unserialize(serialize(load_model(path), NULL))
stopifnot(
  identical(as.data.frame(result)$name, c("both", "by", "flat")),
  near(as.data.frame(result)$bic[1], BIC(peer)),
  near(coef(result), coef(peer)),
  near(coef(do.call(fit_model, list(mtcars, mpg ~ wt + hp, no_recheck = TRUE))), coef(peer)),
  near(coef(result, "flat"), mean(mtcars$mpg)),
  near(confint(result), confint(peer, level = 0.9)),
  identical(colnames(confint(result)), c("5 %", "95 %")),
  near(predict(result, mtcars, interval = "prediction"),
       predict(peer, mtcars, interval = "prediction", level = 0.9)),
  identical(predict(model, mtcars), predict(result, mtcars)),
  identical(is.na(predict(model, data.frame(wt = c(1, NA), hp = 1), quiet = TRUE)), c(FALSE, TRUE)),
  any(grepl("<html", readLines(write_report(result, path)))),
  any(grepl("<svg", readLines(write_plots(result, tempfile())[1], warn = FALSE)))
)

# Kinds of column.
set.seed(1)
rows <- 60
data <- data.frame(
  y = rnorm(rows), size = factor(rep(c("small", "mid", "big"), 20), c("small", "mid", "big")),
  flag = runif(rows) < 0.5, day = as.Date("2024-01-01") + sample(rows), count = c(NA, 2:rows),
  moment = as.POSIXct("2024-01-01", "UTC") + runif(rows, 0, 1e7),
  span = as.difftime(runif(rows), units = "mins"), word = sample(c("a", "\u00e9"), rows, TRUE)
)
stopifnot(
  near(coef(fit(data, y ~ size + flag + count)), coef(lm(y ~ size + flag + count, data))),
  near(predict(fit(data, y ~ .), data[-1, ]), fitted(lm(y ~ ., data)), 1e-6),
  near(coef(fit(data, y ~ span))[2], coef(lm(y ~ span, data))[2] / 60),
  near(coef(fit(data, flag ~ y)), coef(glm(flag ~ y, binomial, data)), 1e-5),
  near(coef(fit(mtcars, mpg ~ wt, weights = 1 / mtcars$hp)),
       coef(lm(mpg ~ wt, mtcars, weights = 1 / hp))),
  near(coef(fit(mtcars, mpg ~ wt, weights = ~ 1 / hp)),
       coef(lm(mpg ~ wt, mtcars, weights = 1 / hp)))
)
x <- as.matrix(mtcars[c("wt", "hp")])
stopifnot(near(coef(fit(x, y ~ ., y = mtcars$mpg)), coef(peer)))
if (requireNamespace("Matrix")) {
  sparse <- Matrix::Matrix(x, sparse = TRUE)
  stopifnot(near(predict(fit(sparse, y ~ ., y = mtcars$mpg), sparse), fitted(peer)))
}

# Classes, splits and studies.
flowers <- fit(iris, Species ~ Sepal.Length)
chances <- predict(flowers, iris, type = "probabilities")
study <- study_models(y ~ x, truth = "y = x", sigma = 1, rows = 20, draw = x ~ uniform(0, 1),
                      repeats = 10)
stopifnot(
  near(colMeans(chances), rep(1 / 3, 3), 1e-5),
  identical(predict(flowers, iris), factor(colnames(chances)[max.col(chances, "first")])),
  all(table(as.data.frame(split_rows(mtcars, folds = 4))$fold) == 8),
  identical(is.na(as.data.frame(split_rows(data, y ~ count, folds = 3))$fold), is.na(data$count)),
  near(as.data.frame(study)$noise, 1)
)
pdf(NULL)
plot(study)

# Conditions.
stopifnot(
  raises("usage", rank_models(mtcars, mpg ~ wt, flods = 5)),
  raises("usage", rank_models(mtcars, mpg ~ wt, report = "report.html")),
  raises("usage", rank_models(mtcars, peer)),
  raises("usage", confint(result, level = 0.5)),
  raises("model", rank_models(mtcars, "mpg ~ (")),
  raises("data", rank_models(mtcars, mpg ~ wt, weights = 1:3)),
  raises("data", fit(data.frame(y = 1:2, day = .Date(c(1, Inf))), y ~ day)),
  raises("io", load_model(tempfile())),
  inherits(tryCatch(rank_models(data, y ~ count), message = identity), "modsel_note")
)

# R's families bring their links.
for (family in list(poisson, poisson("identity"), Gamma(), Gamma("log"), gaussian())) {
  peer <- glm(breaks ~ wool + tension, family, warpbreaks, epsilon = 1e-14)
  stopifnot(near(coef(fit(warpbreaks, breaks ~ wool + tension, family = family)), coef(peer), 1e-5))
}

# The generics either answer or refuse; none gives NULL.
result <- fit(cars, dist ~ speed, dist ~ 1)
stopifnot(
  identical(capture.output(summary(result)),
            capture.output(fit(cars, dist ~ speed, dist ~ 1, verbose = TRUE))),
  raises("usage", fitted(result)), raises("usage", residuals(result)),
  raises("usage", residuals(result$model)), raises("usage", coef(result$model)),
  raises("usage", fit(cars, dist ~ speed, family = quasipoisson)),
  raises("usage", fit(cars, dist ~ speed, family = Gamma(), link = "log"))
)
