"""Web pages and HTML mail. Stored features depend on exactly what is read here."""
