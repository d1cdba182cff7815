# Run in this folder: Rscript make.R
library(survival)

patients <- read.delim("patients.tsv", na.strings = c("NA", ""))
probes <- as.matrix(read.delim("probes.tsv", row.names = 1))[, patients$sample_id]
# Times in quarters of a year have many ties.
patients$quarters <- patients$days %/% 91
keep <- function(rows, name) write.table(do.call(rbind, rows), name, sep = "\t", quote = FALSE, row.names = FALSE)
grid <- function(...) { all <- expand.grid(..., stringsAsFactors = FALSE); split(all, seq_len(nrow(all))) }
formula_of <- function(case, terms) {
  if (case$strata != "none") terms <- c(terms, sprintf("strata(%s)", case$strata))
  reformulate(terms, sprintf("Surv(%s, relapse)", case$time))
}
times <- c("days", "quarters")

cases <- grid(probe = rownames(probes), time = times, covariates = c("none", "age + sex"), strata = c("none", "lineage"))
keep(lapply(cases, function(case) {
  model <- formula_of(case, c("score", setdiff(case$covariates, "none")))
  patients$score <- probes[case$probe, ]
  used <- na.omit(patients[all.vars(model)])
  used$score <- used$score / sd(used$score)
  fit <- summary(coxph(model, used))
  data.frame(case, coefficient = fit$coefficients[1, 1], standard_error = fit$coefficients[1, 3],
             p_value = fit$coefficients[1, 5], hazard_ratio = fit$conf.int[1, 1], low = fit$conf.int[1, 3],
             high = fit$conf.int[1, 4], concordance = fit$concordance[[1]], n_samples = fit$n, n_events = fit$nevent)
}), "cox.tsv")

keep(lapply(grid(subtype = c("molecular", "sex"), time = times, strata = c("none", "lineage")), function(case) {
  test <- survdiff(formula_of(case, case$subtype), patients)
  data.frame(case, chi_squared = test$chisq, p_value = test$pvalue)
}), "log-rank.tsv")

fit <- survfit(Surv(days, relapse) ~ molecular, patients)
subtypes <- sub("molecular=", "", names(fit$strata))
keep(list(data.frame(subtype = rep(subtypes, fit$strata), time = fit$time, n_at_risk = fit$n.risk, n_events = fit$n.event,
                     n_censored = fit$n.censor, survival = fit$surv, low = fit$lower, high = fit$upper)), "curves.tsv")
keep(list(data.frame(subtype = subtypes, median_time = summary(fit)$table[, "median"],
                     expected_events = survdiff(Surv(days, relapse) ~ molecular, patients)$exp)), "subtypes.tsv")
