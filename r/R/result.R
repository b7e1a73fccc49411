# What can be done with a result.

available <- function(output) if (inherits(output, "error")) stop(output) else output

check_result <- function(result) {
  if (!inherits(result, "modsel_result")) {
    fail("usage", "a result of modsel is needed, not ", class(result)[1])
  }
  result
}

check_format <- function(format) {
  if (!is_text(format) || !format %in% text_formats) {
    fail("usage", "format takes one of ", toString(text_formats))
  }
  format
}

format.modsel_result <- function(x, format = x$format, ...) {
  available(x$texts[[check_format(format)]])
}

print.modsel_result <- function(x, ...) {
  cat(format(x, ...))
  invisible(x)
}

summary.modsel_result <- function(object, ...) {
  structure(available(object$summary), class = "modsel_summary")
}

print.modsel_summary <- function(x, ...) {
  cat(x)
  invisible(x)
}

details <- function(x) {
  jsonlite::parse_json(if (inherits(x, "modsel_model")) x$json else format(check_result(x), "json"))
}

write_report <- function(result, path) save_text(format(check_result(result), "html"), path)

write_plots <- function(result, folder) {
  plots <- available(check_result(result)$plots)
  dir.create(as_path(folder), showWarnings = FALSE)
  for (name in names(plots)) save_text(plots[[name]], file.path(folder, name))
  invisible(file.path(folder, names(plots)))
}

# After a recheck, the ranking that counts is the recheck's.
models_of <- function(document) {
  if (is.null(document[["recheck"]])) document[["models"]] else document$recheck$models
}

field <- function(entries, name) {
  unlist(lapply(entries, function(entry) if (is.null(entry[[name]])) NA else entry[[name]]))
}

# Names a model's values as the columns of the CSV format are named.
flat_row <- function(model) {
  row <- Filter(Negate(is.list), model)
  parts <- grep("_parts$", names(model), value = TRUE)
  patterns <- c(scores = "%s", score_se = "%s_se", study = "%s", study_se = "%s_se")
  patterns[parts] <- sub("parts$", "%s", parts)
  for (group in names(patterns)) {
    values <- unlist(model[[group]])
    row[sprintf(patterns[[group]], chartr(".", "_", names(values)))] <- as.list(values)
  }
  c(row, warnings = toString(field(model[["warnings"]], "name")))
}

split_frame <- function(document) {
  column <- function(parts) unlist(lapply(parts, function(part) if (is.null(part)) NA else part))
  if (length(document[["repeats"]])) {
    columns <- lapply(document$repeats, column)
    return(list2DF(stats::setNames(columns, paste0("fold_", seq_along(columns)))))
  }
  parts <- column(document$assignment)
  if (is.character(parts)) data.frame(part = parts) else data.frame(fold = parts)
}

as.data.frame.modsel_result <- function(x, ...) {
  if (x$command == "split") return(split_frame(details(x)))
  rows <- lapply(models_of(details(x)), flat_row)
  list2DF(sapply(unique(unlist(lapply(rows, names))), field, entries = rows, simplify = FALSE))
}

parameters_of <- function(result, model) {
  if (!result$command %in% c("rank", "fit")) fail("usage", "only a ranking or a fit has estimates")
  if (is.null(model)) fail("model", "no model could be ranked; the result says why")
  models <- models_of(details(result))
  names <- field(models, "name")
  place <- if (is.numeric(model)) match(model, seq_along(names)) else match(model, names)
  if (length(place) != 1 || is.na(place)) {
    fail("usage", "model takes the name or the row of one model in as.data.frame(result)")
  }
  parameters <- models[[place]][["parameters"]]
  stats::setNames(as.list(parameters), field(parameters, "name"))
}

coef.modsel_result <- function(object, model = object$selected, ...) {
  parameters <- parameters_of(object, model)
  stats::setNames(as.double(field(parameters, "value")), names(parameters))
}

confint.modsel_result <- function(object, parm, level = NULL, model = object$selected, ...) {
  parameters <- parameters_of(object, model)
  own <- details(object)$level
  if (!is.null(level) && !isTRUE(all.equal(level, own))) {
    fail("usage", "these intervals are at level ", own, "; run again with level = ", level)
  }
  bounds <- matrix(
    as.double(c(field(parameters, "lower"), field(parameters, "upper"))), ncol = 2,
    dimnames = list(names(parameters), paste(signif(50 * (1 + c(-own, own)), 6), "%"))
  )
  if (missing(parm)) bounds else bounds[parm, , drop = FALSE]
}

plot.modsel_result <- function(x, column = NULL, top = 20, ...) {
  if (x$command == "split") fail("usage", "a split has no plot")
  if (is.null(column)) column <- if (x$command == "study") "test_error" else details(x)$ranked_by
  frame <- as.data.frame(x)
  if (!is_text(column) || !is.numeric(frame[[column]])) {
    fail("usage", "column takes one of ", toString(names(Filter(is.numeric, frame))))
  }
  rows <- which(!is.na(frame[[column]]))
  frame <- frame[rev(rows[seq_along(rows) <= top]), ]
  values <- frame[[column]]
  errors <- frame[[paste0(column, "_se")]]
  if (is.null(errors)) errors <- NA
  settings <- list(
    x = values, labels = make.unique(strtrim(frame$name, 40)), xlab = column,
    xlim = range(values, values - errors, values + errors, na.rm = TRUE),
    pch = ifelse(frame$name %in% x$selected, 19, 1)
  )
  settings[names(list(...))] <- list(...)
  do.call(graphics::dotchart, settings)
  graphics::segments(values - errors, seq_along(values), values + errors, seq_along(values))
  invisible(x)
}
