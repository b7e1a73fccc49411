\name{modsel_model}
\alias{modsel_model}
\alias{predict.modsel_result}
\alias{predict.modsel_model}
\alias{print.modsel_model}
\alias{save_model}
\alias{load_model}
\title{Predict, Save and Load}
\description{
The chosen model predicts new rows. Its saved file is the one that the \command{modsel} command and
the Python package read and write.
}
\usage{
\method{predict}{modsel_result}(object, newdata, ..., level = details(object)[["level"]])
\method{predict}{modsel_model}(object, newdata, interval = c("none", "prediction"),
        type = c("response", "probabilities"), ...)
save_model(x, path)
load_model(path)
}
\arguments{
\item{object, x}{A result or a model.}
\item{newdata}{A data frame, a matrix, a \code{dgCMatrix} or a path.}
\item{interval}{Whether to give prediction intervals.}
\item{type}{For a multinomial model, the likeliest class or the probability of each.}
\item{level}{The level of the intervals.}
\item{...}{Options, such as \code{unseen = "mean"}; for a result, also \code{interval} and
\code{type}.}
\item{path}{The model's file.}
}
\value{
\code{predict} gives a number for each row, which is \code{NA} where an input is missing. That of a
binomial model is a probability, and a multinomial model gives a factor. Intervals are a matrix with
the columns \code{fit}, \code{lwr} and \code{upr}. \code{load_model} gives a model.

Neither a result nor a model keeps its rows, so \code{fitted} and \code{residuals} are errors. Give
the data to \code{predict} for the fitted values.
}
\examples{
path <- tempfile(fileext = ".json")
save_model(fit_model(cars, dist ~ speed), path)
predict(load_model(path), data.frame(speed = c(10, 20)), interval = "prediction")
}
