# Scores by R's GSVA, through harness.R. The arguments are a method and a kernel, in our names.
suppressMessages(library(GSVA))
method <- sub("combined_z_scores", "zscore", arguments[1])
kcdf <- sub("gaussian", "Gaussian", arguments[2])

values <- input_matrix("values")
dimnames(values) <- list(input_lines("genes"), paste0("s", seq_len(ncol(values))))
sets <- strsplit(input_lines("sets"), "\t")
names(sets) <- paste0("set", seq_along(sets))

score <- function(values, sets) {
  # Parameter objects arrived in 1.50 and are the only way in 2.x.
  if (packageVersion("GSVA") < "1.50") {
    return(gsva(values, sets, method = method, kcdf = kcdf, verbose = FALSE))
  }
  options <- if (method == "gsva") list(kcdf = kcdf)
  gsva(do.call(paste0(method, "Param"), c(list(values, sets), options)), verbose = FALSE)
}

measure(function() score(values, sets), function() score(values[, 1:4], sets[1:3]))
