"""The classes that programs import from `textnb`."""
