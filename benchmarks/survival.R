# A loop of coxph, through harness.R.
library(survival)

scores <- input_matrix("scores")
patients <- setNames(as.data.frame(t(input_matrix("patients"))), c("time", "event", "age", "sex"))
analyse <- function(rows) {
  sapply(rows, function(row) {
    patients$score <- scores[row, ] / sd(scores[row, ])
    fit <- coxph(Surv(time, event) ~ score + age + sex, patients)
    c(coef(fit)[1], sqrt(fit$var[1, 1]), fit$concordance["concordance"])
  })
}

measure(function() analyse(seq_len(nrow(scores))), function() analyse(1:5))
