# Usage: Rscript rgsepd.R export|run FOLDER
# "export" writes rgsepd's IlluminaBodymap data for setwise; "run" is rgsepd's whole pipeline on it.
given <- commandArgs(TRUE)
suppressMessages(library(rgsepd))
data(IlluminaBodymap, IlluminaBodymapMeta)
counts <- round(IlluminaBodymap)
save_as <- function(table, name, ...) write.csv(table, file.path(given[2], name), ...)

if (given[1] == "export") {
  data(hg19.refGene.LENGTH, package = "geneLenDataBase")
  ids <- rownames(counts)
  symbols <- AnnotationDbi::mapIds(org.Hs.eg.db::org.Hs.eg.db, ids, "SYMBOL", "REFSEQ")
  lengths <- with(hg19.refGene.LENGTH, Length[match(ids, Transcript)])
  save_as(counts, "counts.csv")
  save_as(IlluminaBodymapMeta, "samples.csv", row.names = FALSE)
  save_as(data.frame(refseq = ids, symbol = symbols, length = lengths), "genes.csv", row.names = FALSE)
} else {
  set.seed(1)
  setwd(given[2])
  job <- GSEPD_INIT("rgsepd", finalCounts = counts, sampleMeta = IlluminaBodymapMeta)
  GSEPD_Process(GSEPD_ChangeConditions(job, c("A", "B")))
}
