"""How good a model is, and which training documents look wrong."""
