"""The frozen format and its predictors. Nothing here needs the library that trained a model."""
