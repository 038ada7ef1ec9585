"""Which rows are the table: its header and its body, without the notes and totals around them."""
