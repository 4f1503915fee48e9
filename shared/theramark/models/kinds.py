"""The module that defines each kind of part in this package (see `theramark.parts`)."""

MODULES = {
    "frozen": "frozen",
    "pipeline": "pipeline",
    "linear": "linear",
    "response": "response",
    "trees": "trees",
    "blend": "blend",
    "network": "network",
    "kernel": "kernel",
    "survival_output": "survival_output",
    "neighbours": "neighbours",
    "benefit": "benefit",
}
