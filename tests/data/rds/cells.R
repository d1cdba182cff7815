# What every container holds.
counts <- matrix(c(1L, 0L, 3L, 0L, 5L, 2L, 7L, 0L, 4L, 0L, 6L, 8L), 3,
                 dimnames = list(c("TP53", "MYC", "JUN"), c("a", "b", "c", "d")))
sparse <- as(Matrix::Matrix(counts, sparse = TRUE), "CsparseMatrix")
samples <- data.frame(arm = factor(c("trt", "ctl", "trt", NA), c("trt", "ctl")), age = c(30L, NA, 50L, 60L),
                      sample_id = c("p", "q", "p", "q"), smokes = c(TRUE, NA, FALSE, TRUE),
                      row.names = colnames(counts))
genes <- data.frame(ensembl = c("ENSG1", "ENSG2", "ENSG3"), row.names = rownames(counts))
