# Writes the simulated trials and R's answers beside this script: Rscript tests/stats/golden/make.R
suppressMessages({ library(survival); library(pROC); library(geepack); library(jsonlite) })
folder <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
set.seed(20)

simulate <- function(n, digits, follow_up, zeros) {
  d <- data.frame(arm = rbinom(n, 1, 0.5), marker = round(rnorm(n), digits + 1), age = round(rnorm(n, 62, 9)),
                  sex = rbinom(n, 1, 0.4), site = sample(0:2, n, TRUE))
  happens <- rexp(n, 0.1 * exp(with(d, -0.3 * arm + 0.4 * marker - 0.4 * arm * marker + 0.02 * (age - 62))))
  leaves <- runif(n, 0, follow_up)
  d$time <- round(pmin(happens, leaves), digits)
  d$time[seq_len(zeros)] <- 0
  d$event <- as.integer(happens <= leaves)
  d$response <- rbinom(n, 1, plogis(-0.5 + 0.8 * d$marker))
  d$probability <- round(plogis(-0.3 + d$marker + rnorm(n, 0, 0.4)), digits + 2)
  d
}
trials <- list(tied = simulate(200, 0, 30, 8), censored = simulate(240, 1, 5, 3), small = simulate(44, 5, 40, 0))
horizon <- list(tied = 14, censored = 3.5, small = 12)

tested <- function(estimate, error, null = 0) {
  c(estimate, estimate + qnorm(c(0.025, 0.975)) * error, 2 * pnorm(-abs(estimate - null) / error))
}
summed <- function(b, v, terms) tested(sum(b[terms]), sqrt(sum(v[terms, terms])))
tight <- coxph.control(eps = 1e-13, iter.max = 100, toler.chol = 1e-14)
area <- function(d, tau) summary(survfit(Surv(time, event) ~ 1, d), rmean = tau)$table[c("rmean", "se(rmean)")]

curves <- function(d, scale) {
  fit <- survfit(Surv(time, event) ~ 1, d, conf.type = scale)
  list(time = fit$time, at_risk = fit$n.risk, survival = fit$surv, low = fit$lower, high = fit$upper,
       median = unlist(quantile(fit, 0.5)))
}

cox <- function(d, ties, stratified) {
  formula <- Surv(time, event) ~ arm + marker + age + sex
  if (stratified) formula <- update(formula, ~ . + strata(site))
  fit <- coxph(formula, d, ties = ties, control = tight, model = TRUE)
  hazard <- basehaz(fit, centered = FALSE)
  if (stratified) hazard <- hazard[hazard$strata == "site=1", ]
  list(coefficients = coef(fit), covariance = vcov(fit), log_likelihood = fit$loglik[2], aic = AIC(fit),
       robust = vcov(coxph(formula, d, ties = ties, control = tight, robust = TRUE)),
       martingale = residuals(fit), schoenfeld = cox.zph(fit)$table,
       hazard = hazard$hazard[diff(c(0, hazard$hazard)) > 0])
}

interactions <- function(d, m, pseudo) {
  d$m <- m
  d$pseudo <- pseudo
  describe <- function(b, v, scale) {
    terms <- list(interaction = "arm:m", effect_low = "arm", effect_high = c("arm", "arm:m"), marker_in_control = "m")
    lapply(terms, function(each) { x <- summed(b, v, each); c(scale(x[1:3]), x[4]) })
  }
  fit <- coxph(Surv(time, event) ~ arm * m + age + sex, d, control = tight)
  gee <- geeglm(pseudo ~ arm * m + age + sex, data = d, id = seq_len(nrow(d)), corstr = "independence")
  list(cox = describe(coef(fit), vcov(fit), exp), rmst = describe(coef(gee), vcov(gee), identity))
}

survival_answers <- function(d, tau) {
  n <- nrow(d)
  pseudo_exact <- n * area(d, tau)[1] - (n - 1) * sapply(seq_len(n), function(i) area(d[-i, ], tau)[1])
  whole <- do.call(survfit, list(Surv(time, event) ~ 1, data = d))
  gee <- geeglm(pseudo_exact ~ arm + marker + age + sex, data = d, id = seq_len(n), corstr = "independence")
  rank_test <- function(formula, rho = 0) {
    fit <- survdiff(formula, d, rho = rho)
    list(chi_squared = fit$chisq, p = fit$pvalue, observed = rowSums(cbind(fit$obs)), expected = rowSums(cbind(fit$exp)))
  }
  c_of <- function(...) { x <- concordance(Surv(time, event) ~ marker, d, reverse = TRUE, ...); tested(x$concordance, sqrt(x$var))[1:3] }
  both <- concordance(Surv(time, event) ~ marker + age, d, reverse = TRUE)
  model <- do.call(coxph, list(Surv(time, event) ~ marker + age, data = d, model = TRUE))
  # brier() moves each censoring half a step later, so the horizons lie past the middle of a step.
  at <- floor(c(0.4, 0.8) * tau) + 0.77
  weights <- rttright(Surv(time, event) ~ 1, d, times = at)
  by_site <- coxph(Surv(time, event) ~ arm * factor(site), d, control = tight)
  products <- grep(":", names(coef(by_site)))
  list(
    tau = tau, log = curves(d, "log"), `log-log` = curves(d, "log-log"),
    log_rank = list(plain = rank_test(Surv(time, event) ~ arm), stratified = rank_test(Surv(time, event) ~ arm + strata(site)),
                    weighted = rank_test(Surv(time, event) ~ arm + strata(site), 1), three = rank_test(Surv(time, event) ~ site)),
    cox = list(efron = cox(d, "efron", FALSE), breslow = cox(d, "breslow", FALSE),
               efron_stratified = cox(d, "efron", TRUE), breslow_stratified = cox(d, "breslow", TRUE)),
    ridge = coef(coxph(Surv(time, event) ~ ridge(arm, marker, age, sex, theta = 5, scale = FALSE), d, control = tight)),
    rmst = list(treated = area(d[d$arm == 1, ], tau), control = area(d[d$arm == 0, ], tau)),
    pseudo = list(exact = pseudo_exact, infinitesimal = pseudo(whole, times = tau, type = "rmst")),
    gee = list(coefficients = coef(gee), covariance = vcov(gee)),
    continuous = interactions(d, (rank(d$marker) - 1) / (n - 1), pseudo_exact), cut = interactions(d, as.integer(d$marker >= 0), pseudo_exact),
    by_site = drop(coef(by_site)[products] %*% solve(vcov(by_site)[products, products], coef(by_site)[products])),
    harrell = c_of(), uno = c_of(timewt = "n/G2", ymax = tau),
    c_difference = tested(-diff(both$concordance), sqrt(drop(c(1, -1) %*% both$var %*% c(1, -1)))),
    horizons = at, predicted = t(summary(survfit(model, newdata = d), times = at)$surv),
    brier = brier(model, times = at, efron = TRUE)$brier,
    time_auc = sapply(1:2, function(k) {
      case <- d$time <= at[k] & d$event == 1
      control <- d$time > at[k]
      wins <- outer(d$marker[case], d$marker[control], function(a, b) (a > b) + (a == b) / 2)
      weighted.mean(rowMeans(wins), weights[case, k])
    })
  )
}

response_answers <- function(d) {
  curve <- function(score) roc(d$response, score, levels = 0:1, direction = "<")
  first <- curve(d$marker)
  second <- curve(d$age)
  paired <- roc.test(first, second, method = "delong")
  boot <- roc.test(first, second, method = "bootstrap", boot.n = 4000)
  points <- coords(first, "all")
  specific <- points[points$specificity >= 0.9, ]
  best <- coords(first, "best", best.method = "youden")
  logistic <- function(formula) glm(formula, binomial, d, control = glm.control(1e-14, 100))
  fit <- logistic(response ~ marker + age)
  coefficient <- function(fit, row, null) tested(coef(fit)[row], sqrt(vcov(fit)[row, row]), null)
  d$standard <- (d$marker - mean(d$marker)) / sqrt(mean((d$marker - mean(d$marker))^2))
  yes <- d$response == 1
  called <- d$marker >= 0
  share <- function(hits) { x <- binom.test(sum(hits), length(hits)); c(x$estimate, x$conf.int) }
  ranked <- function(...) { x <- suppressWarnings(wilcox.test(...)); c(x$statistic, x$p.value) }
  sides <- c(`two-sided` = "two.sided", greater = "greater", less = "less")
  t <- t.test(d$marker[yes], d$marker[!yes])
  chi <- function(x) { x <- suppressWarnings(chisq.test(x)); c(x$statistic, x$parameter, x$p.value) }
  rho <- cor.test(d$marker, d$age, method = "spearman", exact = FALSE)
  shares <- prop.table(table(d$arm, d$site), 1)[, -1]
  pooled <- (diag(colSums(shares)) - crossprod(shares)) / 2
  list(
    auc = as.numeric(ci.auc(first))[c(2, 1, 3)], reversed = as.numeric(auc(curve(-d$marker))),
    delong = c(-diff(paired$estimate), paired$conf.int, paired$p.value), bootstrap_z = boot$statistic,
    youden = max(best$threshold), specific = max(specific$threshold[specific$sensitivity == max(specific$sensitivity)]),
    logistic = list(coefficients = coef(fit), covariance = vcov(fit), fitted = fitted(fit), aic = AIC(fit)),
    by_arm = coefficient(logistic(response ~ arm * standard), 4, 0),
    slope = coefficient(logistic(response ~ qlogis(probability)), 2, 1),
    intercept = coefficient(logistic(response ~ offset(qlogis(probability))), 1, 0),
    shares = list(sensitivity = share(called[yes]), specificity = share(!called[!yes]), ppv = share(yes[called]),
                  npv = share(!yes[!called]), accuracy = share(yes == called)),
    mann_whitney = lapply(sides, function(side) ranked(d$marker[yes], d$marker[!yes], alternative = side)),
    wilcoxon = lapply(sides, function(side) ranked(d$marker, d$sex / 2, paired = TRUE, alternative = side)),
    welch = c(-diff(t$estimate), t$conf.int, t$p.value), spearman = c(rho$estimate, rho$p.value),
    chi_two = chi(table(d$arm, d$response)), chi_three = chi(table(d$arm, d$site)),
    site_difference = sqrt(drop(diff(shares) %*% solve(pooled, t(diff(shares)))))
  )
}

tables <- list(c(3, 1, 1, 3), c(12, 5, 57, 153), c(5, 0, 64, 158), c(0, 9, 69, 149), c(10, 10, 10, 10),
               c(1, 22, 68, 136), c(310, 290, 250, 300), c(90, 3, 7, 120), c(2, 8, 8, 2))
p <- c(round(runif(25)^3, 3), 0.04, 0.04, 1)
answers <- list(
  versions = c(list(R = as.character(getRversion())),
               sapply(c("survival", "pROC", "geepack"), function(x) as.character(packageVersion(x)), simplify = FALSE)),
  fisher = lapply(tables, function(x) {
    test <- fisher.test(matrix(x, 2, byrow = TRUE))
    list(table = x, p = test$p.value, odds_ratio = c(test$estimate, test$conf.int))
  }),
  adjustment = list(p = p, q = p.adjust(p, "BH"), holm = p.adjust(p, "holm"))
)
for (name in names(trials)) {
  write.csv(trials[[name]], file.path(folder, paste0(name, ".csv")), row.names = FALSE)
  answers[[name]] <- c(survival_answers(trials[[name]], horizon[[name]]), response_answers(trials[[name]]))
}
write_json(answers, file.path(folder, "answers.json"), digits = I(12), auto_unbox = TRUE, na = "null")
