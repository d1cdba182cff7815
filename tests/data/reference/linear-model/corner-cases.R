# Writes corner-cases.jsonl.gz: limma's results for small simulated data. Run it in this folder.
suppressMessages(library(edgeR))
set.seed(1)
samples <- data.frame(
  genotype = rep(c("ko", "wt"), each = 6), treatment = rep(c("ctl", "drug"), 6),
  donor = rep(letters[1:6], each = 2), age = round(runif(12, 20, 80))
)
out <- gzfile("corner-cases.jsonl.gz", "w")
numbers <- function(x) paste0("[", paste(gsub("NA", "NaN", sub("Inf", "Infinity",
  sprintf("%.17g", x))), collapse = ","), "]")
emit <- function(name, formula, columns, fit, ...) {
  table <- topTable(fit, columns, Inf, sort.by = "none", confint = TRUE)
  wanted <- intersect(c("logFC", "CI.L", "CI.R", "AveExpr", "t", "F", "P.Value", "adj.P.Val", "B"),
    names(table))
  fields <- c(list(..., age = samples$age, df_prior = fit$df.prior, s2_prior = fit$s2.prior),
    table[wanted])
  fields <- Filter(Negate(is.null), fields)
  writeLines(sprintf('{"name":"%s","formula":"%s",%s}', name, formula,
    paste0('"', names(fields), '":', sapply(fields, numbers), collapse = ",")), out)
}
case <- function(name, formula, columns, n = 60, gaps = 0, weigh = FALSE, trend = FALSE,
                 spread = TRUE, change = identity) {
  y <- matrix(rnorm(n * 12), n) * (if (spread) sqrt(4 / rchisq(n, 4)) else 1) + runif(n, 0, 3)
  y <- round(y + outer(seq_len(n) <= n / 10, samples$treatment == "drug") * 4, 3)
  y[runif(n * 12) < gaps] <- NA
  y <- change(y)
  weights <- if (weigh) matrix(round(rexp(n * 12), 2), n)
  covariate <- if (identical(trend, "given")) round(runif(n, 3, 20), 1)
  fit <- lmFit(y, model.matrix(as.formula(formula), samples), weights = weights)
  fit <- eBayes(fit, trend = if (is.null(covariate)) trend else covariate)
  emit(name, formula, columns, fit, values = y, weights = weights, covariate = covariate,
    mean_trend = isTRUE(trend))
}
case("weights", "~ age + treatment", "treatmentdrug", weigh = TRUE)
case("missing", "~ genotype + treatment", "treatmentdrug", n = 450, gaps = 0.15)
case("weights and missing", "~ genotype + treatment", "treatmentdrug", gaps = 0.1, weigh = TRUE)
case("paired with whole donors missing", "~ donor + treatment", "treatmentdrug", gaps = 0.25)
case("a level missing", "~ treatment", "treatmentdrug", change = function(y) {
  y[20:22, samples$treatment == "drug"] <- NA
  y[23, -(1:2)] <- NA
  y[24, ] <- NA
  y
})
case("interaction", "~ genotype * treatment", "genotypewt:treatmentdrug")
case("interaction with weights", "~ genotype * treatment", "genotypewt:treatmentdrug", weigh = TRUE)
case("simple effect", "~ genotype * treatment", "treatmentdrug", gaps = 0.05)
case("covariate", "~ age + treatment", "age")
case("F", "~ donor + treatment", 2:6)
case("mean trend", "~ treatment", "treatmentdrug", gaps = 0.1, trend = TRUE)
case("given trend", "~ treatment", "treatmentdrug", trend = "given")
for (n in c(1, 2, 3, 5, 6, 29)) {
  case(paste(n, "features"), "~ treatment", "treatmentdrug", n = n)
  if (n > 2) case(paste(n, "features with a trend"), "~ treatment", "treatmentdrug", n, trend = TRUE)
}
alike <- function(y) round(t(scale(t(y))), 3)[-(1:6), ]
case("equal variances", "~ treatment", "treatmentdrug", change = alike)
case("equal variances with a trend", "~ treatment", "treatmentdrug", trend = TRUE,
  change = function(y) alike(y) + 1:54 / 8)
case("F with equal variances", "~ donor", 2:6, change = alike)
case("constant features", "~ treatment", "treatmentdrug", change = function(y) rbind(y, 0, 0))

for (n in c(40, 400)) {
  counts <- matrix(rnbinom(n * 12, 8, mu = outer(exp(rnorm(n, 3, 2)), runif(12, 0.5, 2))), n)
  counts[1:2, ] <- 0
  design <- model.matrix(~ donor + treatment, samples)
  fit <- eBayes(lmFit(voom(calcNormFactors(DGEList(counts)), design), design))
  emit(paste("voom of", n), "~ donor + treatment", "treatmentdrug", fit, counts = counts)
}
close(out)
