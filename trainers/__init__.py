"""One training loop, shared layers, the models and their scorers. Nothing here needs Beam or spaCy."""
