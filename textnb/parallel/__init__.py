"""Training on, and scoring, the parts of an input: in this process, on every core, or on a cluster."""
