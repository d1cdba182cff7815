# Run in this folder.
counts <- matrix(c(1L, 0L, 3L, 0L, 5L, NA), 3, dimnames = list(c("TP53", "NA", "Mü"), c("a", "b")))
saveRDS(counts, "integers.rds")
saveRDS(counts / 3, "fractions.rds", compress = "xz", version = 2)
saveRDS(t(counts), "turned.rds", compress = FALSE)
saveRDS(Matrix::Matrix(counts, sparse = TRUE), "sparse.rds")
saveRDS(as.data.frame(counts), "frame.rds", compress = "bzip2")
saveRDS(data.frame(entrez = c(7157, NA, 100000), symbol = factor(rownames(counts)), counts,
                   Length = c(900, 70, 80), row.names = NULL), "annotated.rds")
saveRDS(data.frame(counts, row.names = c(7157L, 12L, 4609L)), "entrez.rds")
saveRDS(data.frame(counts, row.names = NULL), "numbered.rds")
saveRDS(unname(counts), "nameless.rds")
saveRDS(structure(list(counts = counts), class = "DGEList"), "list.rds")
