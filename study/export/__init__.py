"""Exports: a study's tables for researchers, and bibliographic references for participants."""
