# A model is the text of its saved file.

model_of <- function(session) {
  structure(list(json = perform(session, "write_model")), class = "modsel_model")
}

save_model <- function(x, path) {
  model <- if (inherits(x, "modsel_model")) x else available(check_result(x)$model)
  save_text(model$json, path)
}

load_model <- function(path) {
  with_session(function(session) {
    perform(session, "load_model", as_path(path))
    model_of(session)
  })
}

print.modsel_model <- function(x, ...) {
  cat("modsel model:", details(x)[["about"]][["model"]], "\n")
  invisible(x)
}

predict.modsel_result <- function(object, newdata, ..., level = details(object)[["level"]]) {
  predict(available(object$model), newdata, ..., level = level)
}

predict.modsel_model <- function(object, newdata, interval = c("none", "prediction"),
                                 type = c("response", "probabilities"), ...) {
  if (missing(newdata)) fail("usage", "predict needs newdata, since a model keeps no rows")
  interval <- choose_from("interval", interval, c("none", "prediction"))
  type <- choose_from("type", type, c("response", "probabilities"))
  options <- tidy_options(list(...))
  with_session(quiet = isTRUE(options[["quiet"]]), function(session) {
    set_options(session, options)
    perform(session, "parse_model", object$json)
    classes <- .Call(c_classes, session$handle)
    if (length(classes) && interval != "none") fail("usage", "a class has no interval")
    if (!length(classes) && type != "response") {
      fail("usage", "type = \"probabilities\" needs a multinomial model; ",
           "a binomial model's prediction is its probability")
    }
    add_table(session, newdata)
    perform(session, "predict")
    values <- function(name, per_row = 1L) .Call(c_values, session$handle, name, per_row)
    if (type == "probabilities") {
      count <- length(classes)
      matrix(values("probabilities", count), ncol = count, byrow = TRUE,
             dimnames = list(NULL, classes))
    } else if (length(classes)) {
      factor(classes[values("predictions") + 1], classes)
    } else if (interval == "prediction") {
      cbind(fit = values("predictions"), lwr = values("lower"), upr = values("upper"))
    } else {
      values("predictions")
    }
  })
}

# R's default methods would answer these with NULL, and sum(residuals(r)^2) would then be 0.
keeps_no_rows <- function(object, ...) {
  fail("usage", "a result or a model keeps no rows; predict(object, data) gives the fitted values")
}
fitted.modsel_result <- residuals.modsel_result <- keeps_no_rows
fitted.modsel_model <- residuals.modsel_model <- keeps_no_rows

coef.modsel_model <- function(object, ...) {
  fail("usage", "coef needs the result, and not its model; saveRDS() keeps a result")
}

choose_from <- function(name, value, choices) {
  tryCatch(match.arg(value, choices), error = function(error) {
    fail("usage", name, " takes one of ", toString(choices))
  })
}
