"""Log analysis of the interactions with live result pages (Zamir, 1999, chapters 5 and 6)."""
