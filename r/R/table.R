# Hands R's tables to the library.

time_kinds <- c(date = 2L, time = 3L, duration = 4L) # as in modsel_kind

add_times <- function(session, is_test, name, seconds, kind) {
  microseconds <- as.double(seconds) * 1e6
  row <- which(abs(microseconds) >= 2^63)[1]
  if (!is.na(row)) fail("data", "column ", name, ", row ", row, ": the ", kind, " is out of range")
  .Call(c_add_times, session$handle, is_test, name, microseconds, time_kinds[[kind]])
}

add_column <- function(session, is_test, name, values, rows) {
  name <- as_utf8(name)
  if (inherits(values, "POSIXlt")) values <- as.POSIXct(values)
  if (is.list(values) || is.complex(values) || is.raw(values)) {
    fail("data", "column ", name, " is of type ", typeof(values), ", which no model can use")
  }
  if (length(values) != rows) {
    fail("data", "column ", name, " has ", length(values), " values for ", rows, " rows")
  }
  check(session, if (is.factor(values)) {
    # A level made by addNA() is a level like any other.
    labels <- as_utf8(ifelse(is.na(levels(values)), "<NA>", levels(values)))
    .Call(c_add_factor, session$handle, is_test, name, as.integer(values) - 1L, labels)
  } else if (is.character(values)) {
    .Call(c_add_cells, session$handle, is_test, name, as_utf8(values))
  } else if (inherits(values, "Date")) {
    add_times(session, is_test, name, as.double(values) * 86400, "date")
  } else if (inherits(values, "POSIXct")) {
    add_times(session, is_test, name, values, "date")
  } else if (inherits(values, "difftime")) {
    kind <- if (inherits(values, "hms")) "time" else "duration"
    add_times(session, is_test, name, as.double(values, units = "secs"), kind)
  } else {
    .Call(c_add_numbers, session$handle, is_test, name, as.double(values), is.logical(values))
  })
}

column_names <- function(data) {
  names <- colnames(data)
  if (is.null(names)) names <- character(ncol(data))
  as_utf8(ifelse(is.na(names) | names == "", paste0("x", seq_along(names) - 1), names))
}

add_table <- function(session, data, is_test = FALSE) {
  if (is_text(data) && !is.matrix(data)) {
    return(perform(session, if (is_test) "read_test" else "read", as_path(data)))
  }
  # A matrix that came from readRDS() has no methods until its package is loaded.
  is_sparse <- isS4(data) && requireNamespace("Matrix") && inherits(data, "dgCMatrix")
  if (!is.data.frame(data) && !is.matrix(data) && !is_sparse) {
    fail("usage", "data must be a data frame, a matrix, a dgCMatrix or a path, not ",
         class(data)[1])
  }
  names <- column_names(data)
  check(session, .Call(c_new_table, session$handle, is_test, nrow(data)))
  if (is_sparse) {
    check(session, .Call(c_add_sparse, session$handle, is_test, names, data@p, data@i, data@x))
    return()
  }
  for (j in seq_along(names)) {
    values <- if (is.data.frame(data)) data[[j]] else data[, j]
    add_column(session, is_test, names[j], values, nrow(data))
  }
}

# An option may bring a column's values. Where the data hold them already, that column is meant,
# since a second copy would leave the first among the predictors. Gives the column's name.
add_option_column <- function(session, data, option, values) {
  if (is.null(data)) fail("usage", "the values of ", option, " need data to go with")
  if (is.data.frame(data) || is.matrix(data)) {
    for (j in seq_len(ncol(data))) {
      own <- if (is.data.frame(data)) data[[j]] else data[, j]
      if (identical(unname(own), unname(values))) return(column_names(data)[j])
    }
  }
  name <- if (option == "response") "y" else option
  add_column(session, FALSE, name, values, .Call(c_rows, session$handle))
  name
}
