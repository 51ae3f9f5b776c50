# Rscript mass.R FOLDER lda|qda ROWS FEATURES: print the best time of a leave-one-out fit, and
# write its posteriors beside the input.
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
fit <- getExportedValue("MASS", arguments[2])
rows <- as.integer(arguments[3])
x <- matrix(readBin("x", "double", rows * as.integer(arguments[4])), rows)
y <- factor(readBin("y", "integer", rows))

times <- c()
while (length(times) < 2 || (sum(times) < 0.5 && length(times) < 200)) {
  start <- Sys.time()
  result <- fit(x, y, CV = TRUE)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
writeBin(as.vector(t(result$posterior)), "posterior")
cat(min(times))
