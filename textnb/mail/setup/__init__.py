"""Setting an account up: read its folders, test a model on them, and then train and save."""
