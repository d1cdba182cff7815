# Writes blocks.jsonl.gz: limma's results for simulated repeated measures. Run it in this folder.
suppressMessages(library(edgeR))
set.seed(1)
out <- gzfile("blocks.jsonl.gz", "w")
numbers <- function(x) paste0("[", paste(gsub("NA", "NaN", sprintf("%.12g", x)), collapse = ","), "]")

study <- function(sizes, n_first) {
  subject <- rep(seq_along(sizes), sizes)
  data.frame(subject, group = 1 + (subject > n_first), visit = sequence(sizes),
    age = round(runif(length(sizes), 20, 80))[subject])
}
noise <- function(samples, n, correlation) {
  shared <- matrix(rnorm(n * max(samples$subject)), n)[, samples$subject]
  own <- matrix(rnorm(length(shared)), n)
  sqrt(correlation) * shared + sqrt(1 - correlation) * own +
    outer(seq_len(n) <= n / 10, samples$group) * 2
}
emit <- function(name, formula, samples, y, consensus, weights = NULL, trend = FALSE, ...) {
  design <- model.matrix(as.formula(formula), samples)
  fit <- lmFit(y, design, block = samples$subject, correlation = consensus$consensus,
    weights = weights)
  fit <- eBayes(fit, trend = trend)
  table <- topTable(fit, "factor(group)2", Inf, sort.by = "none")
  fields <- c(samples, table[c("logFC", "t", "P.Value")], list(..., trend = trend,
    correlation = consensus$consensus, correlations = tanh(consensus$atanh.correlations)))
  if (grepl("factor(visit)", formula, fixed = TRUE) && is.null(weights) && !anyNA(y)) {
    visits <- topTable(fit, grep("visit", colnames(design)), Inf, sort.by = "none")
    fields$visit_p <- visits$P.Value
  }
  fields <- Filter(Negate(is.null), fields)
  writeLines(sprintf('{"name":"%s","formula":"%s",%s}', name, formula,
    paste0('"', names(fields), '":', sapply(fields, numbers), collapse = ",")), out)
}
case <- function(name, formula, samples, correlation = 0.5, gaps = 0, weigh = FALSE,
                 trend = FALSE, n = 150) {
  y <- round(noise(samples, n, correlation) * sqrt(4 / rchisq(n, 4)) + runif(n, 0, 3), 2)
  y[runif(length(y)) < gaps] <- NA
  weights <- if (weigh) matrix(round(runif(length(y), 0.3, 3), 1), n)
  design <- model.matrix(as.formula(formula), samples)
  consensus <- duplicateCorrelation(y, design, block = samples$subject, weights = weights)
  emit(name, formula, samples, y, consensus, weights, trend, values = y, value_weights = weights)
}
counted <- function(name, formula, samples, n = 300) {
  means <- exp(rnorm(n, 4, 1.5) + 0.4 * noise(samples, n, 0.5))
  counts <- matrix(rpois(length(means), t(t(means) * runif(nrow(samples), 0.5, 2))), n)
  design <- model.matrix(as.formula(formula), samples)
  normalized <- calcNormFactors(DGEList(counts))
  first <- duplicateCorrelation(voom(normalized, design), design, block = samples$subject)
  y <- voom(normalized, design, block = samples$subject, correlation = first$consensus)
  second <- duplicateCorrelation(y, design, block = samples$subject)
  emit(name, formula, samples, y$E, second, y$weights, counts = counts)
}

both <- "~ factor(group) + factor(visit)"
pairs <- study(rep(2, 12), 6)
triples <- study(rep(3, 8), 4)
unequal <- study(c(1, 2, 4, 3, 2, 1, 3, 4, 2, 2, 3), 4)
case("balanced", both, pairs)
case("three visits with a trend", both, triples, trend = TRUE)
case("no correlation", both, triples, correlation = 0)
case("nearly identical repeats", "~ factor(group)", pairs, correlation = 0.985)
case("unequal", paste(both, "+ age"), unequal)
case("missing", both, triples, gaps = 0.1)
case("unequal and missing", "~ factor(group) + visit", unequal, gaps = 0.15)
case("weights", both, unequal, weigh = TRUE)
case("weights and missing", both, triples, gaps = 0.1, weigh = TRUE)
case("few samples", "~ factor(group)", study(rep(2, 4), 2))
case("many gaps", "~ factor(group)", study(rep(2, 8), 4), gaps = 0.3)
counted("voom", both, pairs)
counted("voom, unequal", paste(both, "+ age"), unequal)
close(out)
