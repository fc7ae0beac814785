"""The REST API. It calls the same services as the console.

The docstring of a view or a serializer would be published in the OpenAPI schema, as its class name is.
"""
