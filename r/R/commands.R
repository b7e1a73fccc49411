# The four commands.

text_formats <- c("table", "json", "csv", "markdown", "latex", "html", "path")
function_names <- c(
  rank = "rank_models", fit = "fit_model", study = "study_models", split = "split_rows"
)

rank_models <- function(data, ..., options = list()) {
  run("rank", data, list(...), options, sys.call())
}

fit_model <- function(data, ..., options = list()) {
  run("fit", data, list(...), options, sys.call())
}

study_models <- function(..., data = NULL, options = list()) {
  run("study", data, list(...), options, sys.call())
}

split_rows <- function(data, ..., options = list()) {
  run("split", data, list(...), options, sys.call())
}

run <- function(command, data, arguments, options, call) {
  if (is_formula(data)) {
    fail("usage", "the data come first, and then the models; R reads a model named d as the data")
  }
  request <- sort_arguments(arguments, options)
  options <- request$options
  format <- check_format(if (is.null(options[["format"]])) "table" else options[["format"]])
  scratch <- tempfile("modsel")
  dir.create(scratch, recursive = TRUE)
  on.exit(unlink(scratch, recursive = TRUE))
  if (is.matrix(options[["covariance"]])) {
    options$covariance <- write_matrix(options$covariance, file.path(scratch, "covariance"))
  }
  with_session(quiet = isTRUE(options[["quiet"]]), function(session) {
    set_option(session, "command", call_text(function_names[[command]], call))
    add_inputs(session, command, data, request$models, options)
    perform(session, command)
    collect(session, command, format, file.path(scratch, "plots"))
  })
}

write_matrix <- function(values, path) {
  writeLines(apply(values, 1, function(row) paste(sprintf("%.17g", row), collapse = " ")), path)
  path
}

add_inputs <- function(session, command, data, models, options) {
  brings_values <- names(options) %in% column_options &
    vapply(options, function(value) !is.language(value) && length(value) > 1, NA)
  set_options(session, options[!brings_values])
  if (command != "study" || !is.null(data)) add_table(session, data)
  for (name in names(options)[brings_values]) {
    column <- add_option_column(session, data, name, options[[name]])
    set_option(session, name, call("~", as.name(column)))
  }
  if (!is.null(options[["test"]])) add_table(session, options[["test"]], is_test = TRUE)
  files <- options[["models"]]
  if (command != "split" || length(models) || length(files)) perform(session, "candidates")
  for (model in models) perform(session, "add", model)
  for (file in files) perform(session, "add_file", as_path(file))
}

# Takes every output at once, so that a result is plain data, which saveRDS() can keep. An output
# that this result does not have is kept as its error, to be raised if it is ever asked for.
collect <- function(session, command, format, folder) {
  attempt <- function(value) tryCatch(value, modsel_error = identity)
  json <- perform(session, "write", "json")
  model <- attempt({
    perform(session, "model")
    model_of(session)
  })
  texts <- sapply(setdiff(text_formats, "json"), simplify = FALSE, function(format) {
    attempt(perform(session, "write", format))
  })
  plots <- attempt({
    perform(session, "plots", folder)
    sapply(list.files(folder), simplify = FALSE, function(name) {
      path <- file.path(folder, name)
      readChar(path, file.size(path), useBytes = TRUE)
    })
  })
  summary <- attempt({
    set_option(session, "verbose", TRUE)
    perform(session, "write", "table")
  })
  selected <- jsonlite::parse_json(json)[["selected"]]
  if (is.null(selected) && command %in% c("rank", "fit")) {
    warning(warningCondition(
      "no model could be ranked; the result says why", class = "modsel_nothing_ranked"
    ))
  }
  structure(class = "modsel_result", list(
    selected = selected, model = model, texts = c(texts, json = json), plots = plots,
    summary = summary, command = command, format = format
  ))
}
