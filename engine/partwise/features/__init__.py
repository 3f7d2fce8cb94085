"""Running frozen backbones over a data set, once."""
