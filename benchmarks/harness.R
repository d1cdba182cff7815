# The R side of harness.measure_r: Rscript harness.R SCRIPT FOLDER [ARGUMENT...]
# Matrices are transposed both ways, so samples x genes in Python is genes x samples here.
given <- commandArgs(TRUE)
arguments <- given[-(1:2)]
exchanged <- function(name) file.path(given[2], name)

input_lines <- function(name) readLines(exchanged(name))

input_matrix <- function(name) {
  numbers <- readBin(exchanged(name), "double", file.size(exchanged(name)) / 8)
  matrix(numbers[-(1:2)], ncol = numbers[1])
}

peak_bytes <- function() {
  1024 * as.numeric(gsub("\\D", "", grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)))
}

restart_peak <- function() {
  gc()
  writeLines("5", "/proc/self/clear_refs")
  peak_bytes()
}

on_linux <- function(bytes) tryCatch(suppressWarnings(bytes), error = function(failure) NaN)

# Times one call of a function that gives a matrix.
measure <- function(call, warm_up) {
  warm_up()
  before <- on_linux(restart_peak())
  seconds <- summary(system.time(result <- call(), gcFirst = FALSE))
  figures <- c(seconds[3], sum(seconds[1:2]), on_linux(peak_bytes()) - before, ncol(result))
  writeBin(as.double(c(figures, result)), exchanged("output"))
}

source(given[1])
