"""The exported tables of a study, loaded into typed records."""
