# Run in this folder, with SeuratObject 5.
library(SeuratObject)
source("cells.R")
seurat <- CreateSeuratObject(sparse, meta.data = samples)
seurat[["RNA"]][["ensembl"]] <- setNames(genes$ensembl, rownames(genes))
LayerData(seurat, "data") <- log1p(sparse)
saveRDS(seurat, "seurat5.rds", compress = "xz")
seurat[["RNA"]] <- split(seurat[["RNA"]], f = samples$sample_id)
saveRDS(seurat, "seurat5-split.rds", compress = "xz")
# The first sample lacks a gene, as after filtering each by itself.
first <- CreateSeuratObject(sparse[c(3, 1), c(1, 3)])
saveRDS(merge(first, CreateSeuratObject(sparse[, c(2, 4)])), "seurat5-merged.rds", compress = "xz")
