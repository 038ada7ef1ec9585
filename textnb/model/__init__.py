"""A model of text or mail: its state, training, lessons and storage."""
