"""Bayesian classifiers for data in columns, and Bayesian networks. See docs/tables.md."""

from textnb.tables.classifiers import AODE, SPODE, TAN, NaiveBayes
from textnb.tables.network import BayesianNetwork

__all__ = ["AODE", "SPODE", "TAN", "BayesianNetwork", "NaiveBayes"]
