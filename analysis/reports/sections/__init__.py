"""The sections of the study report. Each is built from `AnalysisResults`, and omits tables without data."""
