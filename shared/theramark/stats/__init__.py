"""Tests, estimators and resampling, on plain arrays. This is the only home of statistics."""
