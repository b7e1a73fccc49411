\name{rank_models}
\alias{rank_models}
\alias{fit_model}
\alias{study_models}
\alias{split_rows}
\title{Rank, Fit and Study Models}
\description{
\code{rank_models} fits candidate models, scores them on one scale and says how sure the choice is.
\code{fit_model} adds the diagnostics of the best one. \code{study_models} measures bias and
variance on simulated training sets. \code{split_rows} gives each row's fold or part.
}
\usage{
rank_models(data, ..., options = list())
fit_model(data, ..., options = list())
study_models(..., data = NULL, options = list())
split_rows(data, ..., options = list())
}
\arguments{
\item{data}{A data frame, a matrix, a \code{dgCMatrix}, or the path of a delimited file.}
\item{...}{Models and options. A model is a formula, text in modsel's language, or a list of these,
and may have a name. With no model, a line-up that suits the \code{response} is tried. An option is
one of the command's, with \code{_} for \code{-}, such as \code{by = "cv"} or \code{folds = 5}.}
\item{options}{More options, as a named list.}
}
\details{
A formula is passed on as text, so its names mean columns and never variables of the workspace.
A curve with parameters is written as text with \code{=}, such as \code{"mpg = a*wt^b"}.

Errors have the class \code{modsel_error}, and one of \code{modsel_usage_error},
\code{modsel_data_error}, \code{modsel_model_error}, \code{modsel_io_error},
\code{modsel_memory_error} and \code{modsel_limit_error}. Notes are messages of class
\code{modsel_note}, which \code{quiet = TRUE} turns off.

An interrupt stops the work. An exhaustive search instead ends early at the first one, and is
returned with a warning of class \code{modsel_interrupted}.
}
\value{A \code{\link{modsel_result}}.}
\examples{
rank_models(mtcars, mpg ~ wt + hp, power = "mpg = a*wt^b", by = "cv")
fit_model(warpbreaks, breaks ~ wool + tension, family = "poisson")
study_models("y ~ poly(x, 1..3)", truth = "y = sin(3*x)", sigma = 0.3, rows = 30,
             draw = x ~ uniform(-1, 1), repeats = 20)
head(as.data.frame(split_rows(mtcars, folds = 4)))
}
