"""How a record is found in text. Plain functions: no runner, no torch."""
