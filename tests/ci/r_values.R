# Writes r_table.csv, and R's statistics on it to r_values.csv. Run it in this folder, with robustbase, MASS,
# nnet, geepack, lme4 and energy installed.
set.seed(1)
n <- 240
g <- sort(c(1:40, sample(40, n - 40, TRUE)))
z <- rnorm(n)
x <- z + rnorm(40)[g] + rnorm(n)
linear <- function() 0.6 * z + 0.25 * x + rnorm(40)[g]
d <- data.frame(
  g, z, x,
  y = linear() + rnorm(n),
  yes = rbinom(n, 1, plogis(linear())),
  count = rpois(n, exp(linear() / 2)),
  grade = findInterval(linear() + rlogis(n), c(-1, 0, 1.5)),
  wild = z + 0.5 * x + rnorm(n) + 15 * (runif(n) < 0.1)
)
d <- round(d, 4)
write.csv(d, "r_table.csv", row.names = FALSE)

ratio <- function(fit, response, ...) {
  both <- lapply(c("~ z", "~ z + x"), function(right) fit(paste(response, right), ...))
  2 * as.numeric(logLik(both[[2]]) - logLik(both[[1]]))
}
plain <- function(fit) function(formula, ...) fit(as.formula(formula), data = d, ...)
mixed <- function(fit) function(formula, ...) fit(as.formula(paste(formula, "+ (1 | g)")), data = d, ...)
gee <- function(response, family) {
  fit <- geepack::geeglm(as.formula(paste(response, "~ z + x")), family, d, id = g, corstr = "exchangeable", std.err = "j1s")
  summary(fit)$coefficients["x", "Wald"]
}
mm <- robustbase::lmrob(wild ~ z + x, d)
values <- c(
  polr = ratio(plain(MASS::polr), "factor(grade)"),
  multinom = ratio(plain(nnet::multinom), "factor(grade)", trace = FALSE),
  lmer = ratio(mixed(lme4::lmer), "y", REML = FALSE),
  glmer_yes = ratio(mixed(lme4::glmer), "yes", family = binomial),
  glmer_count = ratio(mixed(lme4::glmer), "count", family = poisson),
  gee_y = gee("y", gaussian), gee_yes = gee("yes", binomial), gee_count = gee("count", poisson),
  lmrob_scale = mm$scale, lmrob_intercept = coef(mm)[[1]], lmrob_z = coef(mm)[[2]], lmrob_x = coef(mm)[[3]],
  pdcor = as.numeric(energy::pdcor(d$x, d$y, d$z))
)
write.csv(data.frame(name = names(values), value = values), "r_values.csv", row.names = FALSE)
