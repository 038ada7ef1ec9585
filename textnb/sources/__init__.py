"""Files, folders and mailboxes to documents. The ways in are `plan.plan` and `tabular.opening.open_table`."""
