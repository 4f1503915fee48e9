"""The module that defines each kind of part in this package (see `theramark.parts`)."""

MODULES = {
    "frozen": "frozen",
    "pipeline": "pipeline",
    "linear": "linear",
    "response": "response",
    "trees": "trees",
    "curves": "curves",
    "loris": "loris",
    "blend": "blend",
    "network": "network",
    "forest_curves": "forest_curves",
    "familiar_expression": "familiar_expression",
    "kernel": "kernel",
    "survival_output": "survival_output",
    "neighbours": "neighbours",
    "benefit": "benefit",
}
