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
saveRDS(structure(list(counts = counts), class = "Other"), "list.rds")

# Containers, with Bioconductor 3.16 and SeuratObject 4. make-seurat5.R has Seurat's newer assay.
suppressMessages({
  library(SingleCellExperiment)
  library(SeuratObject)
})
source("cells.R")
save <- function(x, name) saveRDS(x, paste0(name, ".rds"), compress = "xz")
assays <- list(logcounts = log1p(counts), counts = counts)
save(SummarizedExperiment(assays, rowData = genes, colData = samples), "experiment")
ranges <- GRanges("chr1", IRanges(setNames(1:3, rownames(counts)), width = 9), ensembl = genes$ensembl)
save(SummarizedExperiment(assays, rowRanges = ranges, colData = samples), "ranged")
save(SingleCellExperiment(list(logcounts = log1p(sparse), counts = sparse), rowData = genes,
                          colData = samples, reducedDims = list(PCA = diag(4))), "single-cell")
save(SingleCellExperiment(list(counts = DelayedArray::DelayedArray(counts))), "delayed")
save(Biobase::ExpressionSet(counts, Biobase::AnnotatedDataFrame(samples),
                            Biobase::AnnotatedDataFrame(genes)), "expression-set")
save(edgeR::DGEList(counts, samples = samples, genes = genes), "dge-list")
seurat <- CreateSeuratObject(sparse, meta.data = samples)
seurat[["RNA"]][["ensembl"]] <- genes$ensembl
seurat <- SetAssayData(seurat, "data", log1p(sparse))
seurat[["integrated"]] <- CreateAssayObject(data = -sparse[1:2, ])
DefaultAssay(seurat) <- "integrated"
Idents(seurat) <- c("T", "T", "B", "B")
save(seurat, "seurat4")
# rdata does not parse raw vectors.
seurat@misc$bytes <- as.raw(1:3)
save(seurat, "seurat4-raw")
