# Times one workload in R for compare.py: Rscript peers.R WORKLOAD DIRECTORY PARAMETER...
# Prints the best time in seconds, then a measure of the answer's quality.
arguments <- commandArgs(trailingOnly = TRUE)
parameters <- as.integer(arguments[-(1:2)])
set.seed(0)

read_matrix <- function(name) {
  path <- file.path(arguments[2], name)
  values <- readBin(path, "double", file.size(path) / 8, endian = "little")
  matrix(values[-(1:2)], values[1], byrow = TRUE)
}

time_call <- function(work, quality = function(result) NaN) {
  times <- c()
  while (sum(times) < 1 || (length(times) < 3 && sum(times) < 5)) {
    start <- Sys.time()
    result <- work()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  cat(format(c(min(times), quality(result)), digits = 12), "\n")
}

x <- read_matrix("x")
suppressMessages(library(mclust))
switch(arguments[1],
  em = {
    z <- unmap(sample(rep_len(seq_len(parameters[1]), nrow(x))))
    control <- emControl(tol = c(0, 0), itmax = c(parameters[2], parameters[2]))
    time_call(function() me(x, if (ncol(x) == 1) "V" else "VVV", z, control = control, warn = FALSE))
  },
  `em-default` = time_call(function() Mclust(x, parameters[1], "VVV", verbose = FALSE), function(fit) fit$loglik / nrow(x)),
  clusters = time_call(function() Mclust(x, verbose = FALSE), function(fit) adjustedRandIndex(fit$classification, read_matrix("classes"))),
  sigclust = time_call(function() sigclust::sigclust(scale(x, scale = FALSE), parameters[1], icovest = 1), function(test) test@xcindex),
  rift = time_call(function() {
    first <- x[c(TRUE, FALSE), ]
    families <- c("EII", "VII", "EEI", "VVI", "EEE", "VVV")
    table <- mclustBIC(first, seq_len(parameters[1]), families, verbose = FALSE)
    for (k in seq_len(parameters[1])) {
      fit <- summary(table, first, G = k)
      dens(x[c(FALSE, TRUE), ], fit$modelName, fit$parameters, logarithm = TRUE)
    }
  }),
  forest = {
    rows <- as.data.frame(rbind(x, read_matrix("y")))
    labels <- factor(rep(0:1, each = nrow(x)))
    time_call(function() ranger::ranger(x = rows, y = labels, num.trees = 200, mtry = 4, min.bucket = 50,
                                    probability = TRUE, oob.error = FALSE, num.threads = 2))
  }
)
