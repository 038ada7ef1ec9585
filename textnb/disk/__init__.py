"""The file system: paths, writes and moves that lose nothing, and who may read what is written."""
