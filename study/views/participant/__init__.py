"""Participant views. They use no cookies: the secret token in the URL also protects against CSRF."""
