"""Fitted encoders: a cohort's variants, expression and covariates in, a feature matrix out."""
