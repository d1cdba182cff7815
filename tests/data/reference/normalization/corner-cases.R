# Simulates awkward counts and records what edgeR gives for them, a JSON object per line:
#   Rscript corner-cases.R 1 | gzip -9n > corner-cases.jsonl.gz
suppressMessages(library(edgeR))
set.seed(as.integer(commandArgs(TRUE)[1]))

json <- function(x) {
  listed <- function(items) paste0("[", paste(items, collapse = ","), "]")
  if (is.list(x)) {
    fields <- sprintf('"%s":%s', names(x), vapply(x, json, ""))
    return(paste0("{", paste(fields, collapse = ","), "}"))
  }
  if (is.matrix(x)) return(listed(apply(x, 2, function(sample) json(I(sample)))))
  text <- if (is.character(x)) sprintf('"%s"', x) else sprintf("%.17g", x)
  if (is.logical(x)) text <- tolower(x)
  if (length(x) == 1 && !inherits(x, "AsIs")) text else listed(text)
}

ours <- c(
  lib.size = "library_sizes", min.count = "min_count", min.total.count = "min_total_count",
  large.n = "large_n", min.prop = "min_prop", group = "group", design = "design",
  refColumn = "reference", logratioTrim = "log_ratio_trim", sumTrim = "sum_trim",
  doWeighting = "weighted", Acutoff = "a_cutoff", prior.count = "prior_count"
)
renamed <- function(options) {
  if (!is.null(options$design)) options$design <- t(options$design)
  if (!is.null(options$refColumn)) options$refColumn <- options$refColumn - 1
  setNames(options, ours[names(options)])
}

record <- function(name, counts, filter = list(), tmm = list(), cpm = list()) {
  factors <- suppressWarnings(do.call(calcNormFactors, c(list(counts), tmm)))
  sizes <- if (is.null(tmm$lib.size)) colSums(counts) else tmm$lib.size
  logs <- do.call(edgeR::cpm, c(list(counts, lib.size = sizes * factors, log = TRUE), cpm))
  cat(json(list(
    name = name, counts = counts, filter_options = renamed(filter), tmm_options = renamed(tmm),
    log_cpm_options = renamed(cpm), factors = I(factors), first_log_cpm = head(logs, 3),
    keep = I(suppressMessages(do.call(filterByExpr, c(list(counts), filter))))
  )), "\n", sep = "")
}

simulated <- function(genes, samples, level = 2.7, spread = 1) {
  means <- outer(exp(rnorm(genes, level, spread)), runif(samples, 0.5, 2))
  matrix(rnbinom(genes * samples, mu = means, size = 3), genes)
}
thinned <- function(counts, kept) counts * (runif(length(counts)) < kept)

six <- simulated(80, 6)
record("ordinary", six)
record("ties", simulated(200, 5, 0.5, 0.3))
record("two values only", matrix(sample(1:2, 160, TRUE), 40))
record("many zeros", thinned(simulated(150, 6), 0.5))
record("genes without counts", rbind(six, matrix(0, 300, 6)))
record("upper quartiles of zero", thinned(simulated(150, 12), 0.12))
record("some upper quartiles of zero", cbind(six, thinned(simulated(80, 2), 0.15)))
record("one sample", simulated(40, 1))
record("two samples", simulated(60, 2))
record("one gene", matrix(c(20, 35, 9), 1))
record("three genes", simulated(3, 4, 4))
record("proportional samples", outer(six[, 1], c(1, 3, 7)))
record("no gene in common", cbind(c(six[1:20, 1], rep(0, 20)), c(rep(0, 20), six[1:20, 2])))
record("fractional counts", round(six * runif(length(six), 0.5, 1.5), 2))
record("deep libraries", simulated(60, 4, 14, 2))
record("more than ten samples", simulated(80, 21))
record("groups", six, list(group = c("a", "b", "a", "c", "c", "b")))
record("a group of one", six, list(group = c(1, 1, 1, 1, 1, 2)))
record("large groups", simulated(80, 29), list(group = rep(1:2, c(14, 15))))
record("group before design", six, list(group = rep(1:2, 3), design = diag(6)))
record("paired design", six, list(design = model.matrix(~ gl(3, 2) + gl(2, 1, 6))))
record("continuous covariate", simulated(80, 14), list(design = cbind(1, rnorm(14, 0, 1e4))))
record("design without intercept", simulated(80, 9), list(design = cbind(c(9, rep(10, 8)))))
record("redundant design", six, list(design = cbind(1, rep(0:1, 3), rep(1:0, 3), 0)))
record(
  "filter options", simulated(80, 12),
  list(min.count = 3, min.total.count = 200, large.n = 4, min.prop = 0.5)
)
sizes <- colSums(six) * c(1, 2, 3, 1.5, 4, 1)
record("library sizes", six, list(lib.size = sizes), list(lib.size = sizes))
record("trims", six, tmm = list(logratioTrim = 0.1, sumTrim = 0.2), cpm = list(prior.count = 0.5))
record("no trim", six, tmm = list(logratioTrim = 0, sumTrim = 0, refColumn = 4))
record("half trimmed", six, tmm = list(logratioTrim = 0.5, sumTrim = 0))
record("unweighted above a cutoff", six, tmm = list(doWeighting = FALSE, Acutoff = -7))
for (size in 1000 + sample(2000, 12)) {
  record(paste("the least count in", size), cbind(c(10, size - 10)), list(min.total.count = 0))
}
