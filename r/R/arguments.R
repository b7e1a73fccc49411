# Sorts a call's arguments into models and options, and words them as the command line would.

column_options <- c(
  "response", "weights", "sigma", "offset", "group", "time", "fold_column", "train_column"
)
expression_options <- c("weights", "sigma", "offset")
formula_options <- c("truth", "draw")
repeated_options <- c("draw", "derive")
own_options <- c("y", "models", "test", "quiet", "format")
file_options <- c(
  report = "write_report()", plots = "write_plots()", save = "save_model()",
  path = "format(result, \"path\")"
)

names_of <- function(values) {
  if (is.null(names(values))) character(length(values)) else names(values)
}

is_formula <- function(value) is.call(value) && identical(value[[1]], quote(`~`))

code_text <- function(code) {
  if (is_formula(code) && length(code) == 2) code <- code[[2]]
  paste(trimws(deparse(code, 500L, backtick = TRUE, control = "digits17")), collapse = " ")
}

is_model <- function(name, value) {
  if (name == "") return(TRUE)
  name <- chartr("-.", "__", name)
  if (is_formula(value) && length(value) == 3) return(!name %in% formula_options)
  known <- c(chartr("-", "_", .Call(c_option_names)), own_options, names(file_options))
  !name %in% known && is_text(value) && grepl("[~=(]", value)
}

model_texts <- function(models) {
  texts <- Map(function(name, model) {
    if (is_formula(model) || is_text(model)) {
      text <- if (is_formula(model)) code_text(model) else model
      if (name == "") text else paste0(name, ": ", text)
    } else if (is.null(model) || (!is.object(model) && is.list(model))) {
      model_texts(model)
    } else if (is.character(model) && !anyNA(model)) {
      model_texts(as.list(model))
    } else {
      fail("usage", "a model is a formula or text, not ", class(model)[1])
    }
  }, names_of(models), models)
  as_utf8(unlist(texts, use.names = FALSE))
}

sort_arguments <- function(arguments, options) {
  models <- as.logical(unlist(Map(is_model, names_of(arguments), arguments)))
  list(models = model_texts(arguments[models]), options = tidy_options(arguments[!models], options))
}

# R's family object as options. Its link is named only where it is not modsel's default, since a
# named link would also bind any other family that a recheck turns to.
family_options <- function(family) {
  if (is.function(family)) family <- tryCatch(family(), error = function(error) NULL)
  if (!inherits(family, "family")) fail("usage", "family takes text or a family, such as poisson()")
  name <- tolower(family$family)
  usual <- c(gaussian = "identity", binomial = "logit", poisson = "log", gamma = "log")
  c(list(family = name), if (!family$link %in% usual[name]) list(link = family$link))
}

tidy_options <- function(...) {
  options <- Filter(Negate(is.null), c(...))
  place <- match("family", names(options))
  if (!is.na(place) && inherits(options[[place]], c("function", "family"))) {
    options <- c(options[-place], family_options(options[[place]]))
  }
  names <- chartr("-.", "__", names_of(options))
  if (any(names == "")) fail("usage", "every option needs a name")
  names[names == "y"] <- "response"
  if (anyDuplicated(names)) fail("usage", names[anyDuplicated(names)], " is given twice")
  for (name in intersect(names, names(file_options))) {
    fail("usage", name, " is not an option in R; call ", file_options[[name]], " on the result")
  }
  stats::setNames(as.list(options), names)
}

option_words <- function(name, value) {
  if (is.language(value)) {
    if (is_formula(value) && length(value) == 2 && is.name(value[[2]])) {
      if (!name %in% expression_options) return(as.character(value[[2]]))
    }
    return(code_text(value))
  }
  if (is.list(value)) return(unlist(lapply(value, option_words, name = name)))
  if (!is.atomic(value) || anyNA(value)) {
    fail("usage", name, " takes text, numbers, TRUE or FALSE, and no NA")
  }
  if (is.logical(value)) return(tolower(value))
  if (!is.numeric(value)) return(as.character(value))
  short <- sprintf("%.15g", as.double(value))
  ifelse(as.double(short) == value, short, sprintf("%.17g", as.double(value)))
}

set_option <- function(session, name, value) {
  words <- option_words(name, value)
  if (length(words) > 1 && !name %in% repeated_options) {
    words <- paste(ifelse(grepl(",", words), paste0("`", words, "`"), words), collapse = ",")
  }
  for (word in as_utf8(words)) check(session, .Call(c_set, session$handle, name, word))
}

set_options <- function(session, options) {
  for (name in setdiff(names(options), own_options)) set_option(session, name, options[[name]])
}

# The call, for the report. A table that do.call() has put in it appears as its class.
call_text <- function(name, call) {
  shorten <- function(part) {
    is_small <- is.language(part) || is.null(part) || (is.atomic(part) && length(part) == 1)
    if (is_small) part else as.name(class(part)[1])
  }
  code_text(as.call(c(as.name(name), lapply(as.list(call)[-1], shorten))))
}
