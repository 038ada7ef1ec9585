"""A model at work on many files: reading them its way, training, teaching and classifying, on every core."""
