"""The module that defines each kind of part in this package (see `theramark.parts`)."""

MODULES = {"frozen": "frozen", "pipeline": "pipeline", "linear": "linear", "response": "response"}
