\name{modsel_result}
\alias{modsel_result}
\alias{print.modsel_result}
\alias{summary.modsel_result}
\alias{format.modsel_result}
\alias{as.data.frame.modsel_result}
\alias{coef.modsel_result}
\alias{confint.modsel_result}
\alias{plot.modsel_result}
\alias{details}
\alias{write_report}
\alias{write_plots}
\title{Read a Result}
\description{
A result is plain R data, so \code{saveRDS} keeps it whole. \code{result$selected} is the name of
the chosen model.
}
\usage{
\method{print}{modsel_result}(x, ...)
\method{summary}{modsel_result}(object, ...)
\method{format}{modsel_result}(x, format = x$format, ...)
\method{as.data.frame}{modsel_result}(x, ...)
\method{coef}{modsel_result}(object, model = object$selected, ...)
\method{confint}{modsel_result}(object, parm, level = NULL, model = object$selected, ...)
\method{plot}{modsel_result}(x, column = NULL, top = 20, ...)
details(x)
write_report(result, path)
write_plots(result, folder)
}
\arguments{
\item{x, object, result}{A result. \code{details} also takes a model.}
\item{format}{\code{"table"}, \code{"json"}, \code{"csv"}, \code{"markdown"}, \code{"latex"},
\code{"html"} (the report) or \code{"path"} (coefficient paths, as CSV).}
\item{model}{A model's name, or its row in \code{as.data.frame(result)}.}
\item{parm}{The names or positions of the parameters; all unless given.}
\item{level}{If given, it must be the \code{level} of the run, which made the intervals.}
\item{column}{The column of \code{as.data.frame(x)} to plot: unless given, the criterion that ranks
or, for a study, \code{"test_error"}.}
\item{top}{The most models to plot.}
\item{path, folder}{Where to write the HTML report, or its plots as SVG files.}
\item{...}{\code{print} passes these to \code{format}, and \code{plot} to \code{dotchart}.}
}
\value{
\code{summary} gives the longer text that \code{verbose = TRUE} would have printed.
\code{format} gives one string, and \code{details} the JSON as nested lists. \code{as.data.frame}
gives a row for each model or, for a split, for each row of the data. \code{coef} gives a named
vector, and \code{confint} a matrix, with \code{NA} where a parameter has no interval.
}
\examples{
result <- rank_models(mtcars, mpg ~ wt, mpg ~ wt + hp)
as.data.frame(result)[c("name", "bic", "weight")]
cbind(coef(result), confint(result))
details(result)$ranked_by
plot(result)
write_report(result, tempfile(fileext = ".html"))
}
