"""Files of rows and columns: delimited text, JSON and workbooks."""
