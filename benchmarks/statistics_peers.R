# Times R on the trial that benchmarks/statistics.py wrote, and prints the seconds as JSON.
suppressMessages({ library(survival); library(pROC); library(jsonlite) })
files <- commandArgs(trailingOnly = TRUE)
d <- read.csv(files[1])
large <- read.csv(files[2])
seconds <- function(work, repeats = 3) min(replicate(repeats, sum(system.time(work())[1:2])))

y <- Surv(d$time, d$event)
x <- with(d, cbind(arm, marker, arm * marker, age, sex, pdl1))
control <- coxph.control()
draws <- 1000
shuffles <- replicate(draws, ave(d$arm, d$pdl1, FUN = sample))
# The shuffling is left out of R's time, though ours includes it.
permute <- function() for (draw in seq_len(draws)) {
  x[, 1] <- shuffles[, draw]
  x[, 3] <- x[, 1] * x[, 2]
  fit <- coxph.fit(x, y, NULL, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE)
  fit$coefficients[3] / sqrt(fit$var[3, 3])
}
curves <- lapply(d[c("marker", "age")], function(score) roc(d$response, score, levels = 0:1, direction = "<"))
cat(toJSON(auto_unbox = TRUE, digits = NA, list(
  permutation = seconds(permute, 5) / draws,
  bootstrap = seconds(function() roc.test(curves[[1]], curves[[2]], method = "bootstrap", boot.n = 2000), 2),
  concordance = seconds(function() concordance(Surv(time, event) ~ marker, large, reverse = TRUE), 2),
  pseudo = seconds(function() pseudo(survfit(Surv(time, event) ~ 1, large), times = 14, type = "rmst"), 2),
  cox = seconds(function() coxph(Surv(time, event) ~ arm + marker + age + sex + pdl1, large), 2),
  log_rank = seconds(function() survdiff(Surv(time, event) ~ arm, large), 2)
)))
