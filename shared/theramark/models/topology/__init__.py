"""The geometry that training and the frozen geometric model share: bars, and stable ranks over bands."""
