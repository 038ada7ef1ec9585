"""Naive Bayes for Chinese and English text."""
