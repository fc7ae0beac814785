"""The console: the researchers' web interface."""
