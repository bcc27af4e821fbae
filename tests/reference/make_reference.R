# Regenerates the data sets and R's results in this folder: Rscript tests/reference/make_reference.R
# It needs survival, glmnet and jsonlite (conda-forge: r-survival, r-glmnet, r-jsonlite).
suppressPackageStartupMessages({library(survival); library(glmnet); library(jsonlite)})
folder <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
set.seed(20)

n <- 600
x <- cbind(round(rnorm(n), 2), round(rexp(n), 2), rbinom(n, 1, 0.3), round(rnorm(n), 2))
entry <- sample(0:30, n, TRUE)
wait <- ceiling(rweibull(n, 1 + 0.5 * x[, 3], 40 * exp(-drop(x %*% c(0.4, -0.3, 0.5, 0)))))
limit <- sample(5:45, n, TRUE)
d <- data.frame(x = x, entry, time = entry + pmin(wait, limit), event = as.integer(wait <= limit), strata = sample(3, n, TRUE))
d$died <- as.integer(!d$event & runif(n) < 0.4)
write.csv(d, file.path(folder, "survival.csv"), row.names = FALSE)

describe <- function(formula) {
  fit <- coxph(formula, d, control = coxph.control(eps = 1e-13, toler.chol = 1e-14))
  test <- cox.zph(fit, terms = FALSE)$table
  list(coef = unname(coef(fit)), cov = unname(vcov(fit)), loglik = fit$loglik[2], chisq = unname(test[, "chisq"]),
       p = unname(test[, "p"]), dfbeta = unname(residuals(fit, "dfbeta")[1:25, ]))
}
results <- list(
  plain = describe(Surv(time, event) ~ x),
  entry = describe(Surv(entry, time, event) ~ x),
  strata = describe(Surv(time, event) ~ x + strata(strata)),
  entry_strata = describe(Surv(entry, time, event) ~ x + strata(strata)),
  concordance = concordance(Surv(time, event) ~ round(x.1), d, reverse = TRUE)$concordance
)

penalised <- function(size) {
  theta <- sum(d$event) * size
  unname(coef(coxph(Surv(time, event) ~ x.3 + ridge(x.1, x.2, x.4, theta = theta), d, eps = 1e-11, toler.chol = 1e-12)))
}
results$ridge <- lapply(c(0.01, 0.07, 0.2), penalised)
factor <- apply(x, 2, sd) * c(1, 1, 0, 1)
lasso <- glmnet(x, Surv(d$time, d$event), "cox", lambda = c(0.2, 0.05) * mean(d$event) * mean(factor), penalty.factor = factor,
                standardize = FALSE, cox.ties = "efron", control = list(thresh = 1e-14))
results$lasso_cox <- unname(t(as.matrix(lasso$beta)))

# Follow-up in years from age 40, in whole days, as the product holds it.
state <- factor(d$event + 2 * d$died, 0:2, c("censored", "disease", "death"))
ages <- data.frame(from = 14610 + 100 * d$entry, to = 14610 + 100 * d$time, state, id = 1:n)
start <- floor(42 * 365.25 + 0.5)
curve <- survfit(Surv(pmax(from, start), to, state) ~ 1, subset(ages, to > start), id = id)
results$incidence <- summary(curve, floor(c(45, 50, 53) * 365.25 + 0.5))$pstate[, 2]

m <- 2500
age <- round(runif(m, 40, 70))
shared <- rnorm(m)
present <- sapply(1:8, function(j) rbinom(m, 1, plogis(-3 + 0.15 * j + 0.03 * (age - 55) + shared * (j <= 5))))
fold <- sample(0:4, m, TRUE)
write.csv(data.frame(d = present, age, fold), file.path(folder, "comorbidity.csv"), row.names = FALSE)
results$comorbidity <- lapply(1:8, function(j) {
  others <- present[, -j]
  spread <- sqrt(colMeans(others) * (1 - colMeans(others)))
  residual <- present[, j] - fitted(glm(present[, j] ~ age, binomial))
  sizes <- max(abs(colMeans(others * residual)) / spread) * 1e-3^((0:19) / 19)
  fit <- cv.glmnet(cbind(age, others), present[, j], family = "binomial", lambda = sizes * mean(c(0, spread)), foldid = fold + 1,
                   penalty.factor = c(0, spread), standardize = FALSE, control = list(thresh = 1e-14))
  list(penalty = sizes[which.min(fit$cvm)], coef = as.vector(coef(fit, s = "lambda.min"))[-(1:2)])
})

distances <- dist(x[1:12, ])^2
tree <- hclust(distances, "ward.D2")
results$ward <- list(distances = as.vector(distances), heights = tree$height, labels = cutree(tree, 4))
write_json(results, file.path(folder, "results.json"), digits = 13, auto_unbox = TRUE)
