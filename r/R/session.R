# A session holds the library's objects for one call. Nothing that a user gets refers to one.

error_kinds <- c("usage", "data", "model", "io", "memory", "limit") # by the library's status
status_cancelled <- 7L

fail <- function(kind, ...) {
  stop(errorCondition(paste0(...), class = c(paste0("modsel_", kind, "_error"), "modsel_error")))
}

is_text <- function(value) is.character(value) && length(value) == 1 && !is.na(value)

# In the C locale, enc2utf8() would spell out each byte of text that is UTF-8 already.
as_utf8 <- function(text) {
  text <- as.character(text)
  if (Sys.getlocale("LC_CTYPE") %in% c("C", "POSIX")) {
    Encoding(text[Encoding(text) == "unknown"]) <- "UTF-8"
  }
  enc2utf8(text)
}

as_path <- function(path) {
  if (!is_text(path)) fail("usage", "a path is one string")
  path.expand(path)
}

with_session <- function(work, quiet = FALSE) {
  session <- list(handle = .Call(c_open), quiet = quiet)
  on.exit(.Call(c_close, session$handle))
  work(session)
}

relay_notes <- function(session, before = function() NULL) {
  while (!is.null(text <- .Call(c_next_note, session$handle))) {
    if (session$quiet) next
    before()
    note <- simpleMessage(paste0("note: ", text, "\n"))
    class(note) <- c("modsel_note", class(note))
    message(note)
  }
}

check <- function(session, status) {
  force(status)
  relay_notes(session)
  if (status != 0) fail(error_kinds[status], .Call(c_error, session$handle))
}

# Follows a task to its end, and gives its status.
await <- function(session) {
  shows_progress <- !session$quiet && interactive()
  width <- 0
  clear <- function() {
    if (width > 0) cat("\r", strrep(" ", width), "\r", sep = "", file = stderr())
    width <<- 0
  }
  on.exit(clear())
  repeat {
    state <- .Call(c_wait, session$handle)
    relay_notes(session, clear)
    if (!is.na(state$status)) return(state$status)
    if (shows_progress && nzchar(state$stage)) {
      line <- sprintf("%s %3.0f%%", state$stage, 100 * state$done)
      clear()
      cat(line, file = stderr())
      width <- nchar(line)
    }
  }
}

# Runs a task of src/session.c on its own thread, and gives the text that it wrote.
perform <- function(session, task, argument = "") {
  interruption <- NULL
  .Call(c_start, session$handle, task, argument)
  status <- withCallingHandlers(await(session), interrupt = function(condition) {
    interruption <<- condition
    .Call(c_stop, session$handle, 1L)
    tryInvokeRestart("resume")
  })
  if (!is.null(interruption)) {
    # Only an exhaustive search takes a request to stop and still succeeds.
    if (status == status_cancelled || .Call(c_stop, session$handle, 0L) > 0) {
      signalCondition(interruption)
      invokeRestart("abort")
    }
    warning(warningCondition(
      "interrupted: the result holds what was found so far", class = "modsel_interrupted"
    ))
  }
  check(session, status)
  .Call(c_output, session$handle)
}

save_text <- function(text, path) {
  force(text)
  with_session(function(session) {
    check(session, .Call(c_save, session$handle, as_path(path), text))
  })
  invisible(path)
}
