"""An .xlsx file as XML, to set cells in it and leave all else as it was. `cells` is the way in."""
