# Usage: Rscript peers.R NAME FOLDER. Each peer reads the problem in FOLDER and times only its own work.
suppressPackageStartupMessages({library(survival); library(glmnet); library(jsonlite)})
arguments <- commandArgs(TRUE)
shapes <- fromJSON(file.path(arguments[2], "shapes.json"))
p <- Map(function(name, shape) {
  values <- readBin(file.path(arguments[2], name), "double", prod(shape))
  if (length(shape) == 2) matrix(values, shape[1]) else values
}, names(shapes), shapes)
seconds <- function(work) system.time(work)[["elapsed"]]

r_coxph <- function() {
  taken <- seconds({
    fit <- coxph(Surv(p$entry, p$time, p$event) ~ p$x + strata(p$strata), x = TRUE)
    test <- cox.zph(fit, terms = FALSE)
  })
  list(seconds = taken, coef = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))), chisq = test$table["GLOBAL", "chisq"])
}

# glmnet divides the log-likelihood by the rows, and rescales penalty factors to a mean of one.
ridge_path <- function(j) {
  lambda <- rev(p$sizes) * mean(p$events[, j]) * mean(p$is_penalised)
  fit <- glmnet(p$x, Surv(p$times[, j], p$events[, j]), "cox", alpha = 0, lambda = lambda,
                penalty.factor = p$is_penalised, standardize = FALSE, cox.ties = "efron")
  unname(t(as.matrix(fit$beta))[length(lambda):1, ])
}

r_glmnet_ridge <- function() {
  taken <- seconds(coef <- lapply(seq_len(ncol(p$times)), ridge_path))
  list(seconds = taken, coef = coef)
}

r_ensemble <- function() {
  list(seconds = seconds({
    coef <- ridge_path(1)
    score <- function(b) concordance(Surv(p$test_time, p$test_event) ~ drop(p$test_x %*% b), reverse = TRUE)$concordance
    weights <- apply(coef, 1, score)
    score(drop(weights %*% coef) / sum(weights))
  }))
}

r_cv_glmnet <- function() {
  present <- Matrix::sparseMatrix(p$rows + 1, p$columns + 1, x = 1, dims = c(nrow(p$dense), max(p$columns) + 1))
  share <- Matrix::colMeans(present)
  result <- list(seconds = 0, chosen = c(), coef = list())
  for (i in seq_along(p$outcomes)) {
    j <- p$outcomes[i] + 1
    x <- cbind(p$dense, present[, -j])
    factor <- c(rep(0, ncol(p$dense)), sqrt(share * (1 - share))[-j])
    lambda <- if (!is.null(p$penalties)) p$penalties[i, ] * mean(factor)
    result$seconds <- result$seconds + seconds(
      fit <- cv.glmnet(x, present[, j], family = "binomial", lambda = lambda, nlambda = 20, lambda.min.ratio = 1e-3,
                       foldid = p$fold + 1, penalty.factor = factor, standardize = FALSE))
    result$chosen <- c(result$chosen, which.min(fit$cvm) - 1)
    result$coef[[i]] <- as.vector(coef(fit, s = "lambda.min"))[-(1:(ncol(p$dense) + 1))]
  }
  result
}

r_scan <- function() {
  one <- function(j) coef(coxph(Surv(p$times[, j], p$events[, j]) ~ scale(p$exposures[, j]) + p$confounders))[[1]]
  taken <- seconds(coef <- sapply(seq_len(ncol(p$times)), one))
  list(seconds = taken, coef = coef)
}

write_json(get(arguments[1])(), file.path(arguments[2], "result.json"), digits = NA, auto_unbox = TRUE)
