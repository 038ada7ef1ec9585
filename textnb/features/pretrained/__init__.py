"""Pretrained sentence encoders: finding their files, and running them."""
