"""Bayesian classifiers for data in columns, and Bayesian networks. See docs/tables.md."""

from textnb.tables.network import BayesianNetwork
from textnb.tables.public import AODE, SPODE, TAN, NaiveBayes

__all__ = ["AODE", "SPODE", "TAN", "BayesianNetwork", "NaiveBayes"]
