# Writes reference.json: an invented study with many ties, and what R's packages say of it.
# Run it in this folder: Rscript reference.R
suppressMessages({library(survival); library(pROC); library(metafor); library(jsonlite)})
set.seed(1)
n <- 120
d <- data.frame(score = round(rnorm(n), 1), age = round(rnorm(n, 60, 9)), male = rbinom(n, 1, 0.5),
                cohort = rep(0:2, c(30, 40, 50)), fold = rep(0:3, 30), patient = rep(0:59, each = 2))
d$rival <- round(d$score / 2 + rnorm(n), 1)
d$level <- round(d$score * c(2.5, 0.1, 1)[d$cohort + 1] + (d$age - 60) / 20 + rnorm(n), 2)
d$ill <- 1 * (d$level > 0.2)
ends <- ceiling(rexp(n, exp(d$level / 2) / 6)); losses <- ceiling(rexp(n, 1 / 12))
d$time <- pmin(ends, losses); d$event <- 1 * (ends <= losses)
d$risk <- plogis(1.5 * d$score - 0.7)
followed <- Surv(d$time, d$event)

area <- function(rows, score = d$score) roc(d$ill[rows], score[rows], direction = "<", quiet = TRUE)
ordered <- function(found) c(found$concordance, sqrt(found$var))
terms <- function(fit, rows) unname(coef(summary(fit))[rows, , drop = FALSE])
hazards <- function(formula) unname(coef(summary(coxph(formula, d)))[, c(1, 3, 5), drop = FALSE])
pooled <- function(values, variances)
  with(rma(values, variances, weights = c(30, 40, 50), method = "GENQ"), c(beta, se, tau2))
paired <- roc.test(area(1:n), area(1:n, d$rival), method = "delong")
both <- concordance(coxph(followed ~ score, d), coxph(followed ~ rival, d))
curve <- survfit(followed ~ 1, conf.type = "log-log")
cohorts <- lapply(split(1:n, d$cohort), area)
errors <- as.vector(tapply((d$score > 0) != d$ill, d$cohort, mean))
cox <- coxph(followed ~ score, d)

write_json(digits = 10, auto_unbox = TRUE, path = "reference.json", list(
  study = as.list(d),
  auc = c(auc(area(1:n)), sqrt(var(area(1:n)))),
  auc_difference = c(-diff(paired$estimate), paired$conf.int, paired$p.value),
  concordance = ordered(concordance(followed ~ score, d, reverse = TRUE)),
  concordance_by_patient = ordered(concordance(followed ~ score, d, reverse = TRUE, cluster = patient)),
  concordance_within_folds = ordered(concordance(followed ~ score + strata(fold), d, reverse = TRUE)),
  concordance_difference = c(-diff(coef(both)), sqrt(c(1, -1) %*% vcov(both) %*% c(1, -1))),
  pooled_auc = pooled(sapply(cohorts, auc), sapply(cohorts, var)),
  pooled_error = pooled(errors, errors * (1 - errors) / c(30, 40, 50)),
  survival_at_1_3_5 = with(summary(curve, times = c(1, 3, 5)), cbind(surv, lower, upper, std.err)),
  median = unlist(quantile(curve, 0.5)),
  log_rank = survdiff(followed ~ findInterval(score, c(-0.5, 0.5)), d)$chisq,
  log_rank_by_cohort = survdiff(followed ~ I(score > 0) + strata(cohort), d)$chisq,
  baseline = c(coef(cox), summary(survfit(cox, data.frame(score = 0)), times = c(1, 3, 5))$cumhaz),
  odds_alone = terms(glm(ill ~ age, binomial, d), 2)[, c(1, 2, 4)],
  odds_adjusted = terms(glm(ill ~ score + age + male + factor(cohort), binomial, d), 2:4)[, c(1, 2, 4)],
  hazards_alone = hazards(followed ~ age)[1, ],
  hazards_adjusted = hazards(followed ~ score + age + male + strata(cohort)),
  slopes_alone = terms(lm(level ~ age, d), 2)[, c(1, 2, 4)],
  slopes_adjusted = terms(lm(level ~ score + age + male + factor(cohort), d), 2:4)[, c(1, 2, 4)],
  calibration_slope = terms(glm(ill ~ qlogis(risk), binomial, d), 2)[1:2],
  calibration_intercept = terms(glm(ill ~ offset(qlogis(risk)), binomial, d), 1)[1:2],
  calibration_slope_at_3 = hazards(Surv(pmin(time, 3), event * (time <= 3)) ~ log(-log(1 - risk)))[1:2],
  holm = p.adjust(c(0.01, 0.04, 0.03, 0.005, 0.5, 0.04), "holm")
))
