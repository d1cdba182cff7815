# limma's camera on each simulated study, through harness.R. The argument is its correlation.
suppressMessages(library(limma))
values <- input_matrix("values")
design <- t(input_matrix("design"))
sets <- lapply(strsplit(input_lines("sets"), " "), as.integer)
names(sets) <- seq_along(sets)
correlation <- if (arguments[1] == "estimated") NA else as.numeric(arguments[1])
studies <- split(seq_len(ncol(values)), (seq_len(ncol(values)) - 1) %/% nrow(design))

p_values <- function(samples) {
  camera(values[, samples], sets, design, inter.gene.cor = correlation, sort = FALSE)$PValue
}

measure(function() sapply(studies, p_values), function() NULL)
