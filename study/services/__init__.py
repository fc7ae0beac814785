"""The service layer: researchers' operations, shared by the console, the API and the commands.

Services raise `InputError` or an error of `study.services.errors`, and never an HTTP exception.
"""
