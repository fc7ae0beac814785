"""File input: encoding detection, gzip, JSON Lines, delimited tables and workbooks."""
