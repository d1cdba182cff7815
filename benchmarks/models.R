# Filter, TMM, voom and a moderated t by edgeR and limma, through harness.R.
suppressMessages(library(edgeR))
counts <- input_matrix("counts")
design <- t(input_matrix("design"))

analyse <- function(counts) {
  kept <- DGEList(counts[filterByExpr(counts, design), ])
  fit <- eBayes(lmFit(voom(calcNormFactors(kept), design), design))
  fit$t[, ncol(design), drop = FALSE]
}

measure(function() analyse(counts), function() analyse(counts[1:200, ]))
