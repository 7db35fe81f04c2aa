# Rscript run_jags.R MODEL SERIES.csv DRAWS.csv ITERATIONS BURN_IN. Two chains, one after the other, on one core.
suppressMessages(library(rjags))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2])
iterations <- as.integer(arguments[4])
burn_in <- as.integer(arguments[5])
healthy <- table[table$is_case == 0, ]
ill <- table[table$is_case == 1, ]
markers <- max(table$marker)
rises <- as.matrix(expand.grid(rep(list(0:1), markers)))
data <- list(
  y = healthy$y, woman = healthy$woman, marker = healthy$marker, results = nrow(healthy),
  case_y = ill$y, case = ill$woman, case_marker = ill$marker, before_last = ill$before_last, case_results = nrow(ill),
  women = max(table$woman), cases = max(ill$woman), markers = markers,
  rises = rises, rising = rowSums(rises), states = nrow(rises)
)
starts <- lapply(1:2, function(chain) list(
  .RNG.name = "base::Mersenne-Twister", .RNG.seed = chain,
  log_gamma = matrix(-1, data$cases, markers), state = rep(nrow(rises), data$cases)
))
seconds <- system.time({
  model <- jags.model(arguments[1], data, starts, n.chains = 2, n.adapt = 1000, quiet = TRUE)
  update(model, burn_in - 1000, progress.bar = "none")
  watched <- c("mu_I", "eta_I", "mu_theta", "sigma2_theta", "sigma2", "mu_gamma", "sigma2_gamma")
  draws <- coda.samples(model, watched, iterations - burn_in, progress.bar = "none")
})[["elapsed"]]
write.csv(as.matrix(draws), arguments[3], row.names = FALSE)
cat(seconds, "\n")
