"""Keeping folders of files sorted: the safe move, the library, its memory, and the runs."""
