"""Offline evaluation: experiments without participants, on results with qrels or subtopic labels."""
