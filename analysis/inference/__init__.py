"""One table of observations, and one estimator for every outcome."""
