# edgeR and limma, through harness.R. The argument names the part.
suppressMessages(library(edgeR))

if (arguments[1] == "voom") {
  data <- input_matrix("counts")
  design <- t(input_matrix("design"))
  analyse <- function(counts) {
    kept <- DGEList(counts[filterByExpr(counts, design), ])
    fit <- eBayes(lmFit(voom(calcNormFactors(kept), design), design))
    fit$t[, ncol(design), drop = FALSE]
  }
} else {
  data <- input_matrix("values")
  samples <- t(input_matrix("samples"))
  analyse <- function(values) {
    matrix(duplicateCorrelation(values, cbind(1, samples[, -1]), block = samples[, 1])$consensus)
  }
}

measure(function() analyse(data), function() analyse(data[1:200, ]))
