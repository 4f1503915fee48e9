"""The classifiers' settings."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from theramark.encoding.options import EncodingOptions
from theramark.errors import listing
from theramark.validation.loop import ValidationSettings

Method = Literal["auto", "forest", "network", "logistic"]

PAPER_SPECIFICITY = 0.8
_DEFAULTS: dict[str, dict[str, Any]] = {
    "forest": {"repeats": 3, "specificity": PAPER_SPECIFICITY},
    "network": {"repeats": 3, "max_genes": 100},
}
_ONLY_FOR = {
    "auto": {"increasing", "decreasing"},
    "logistic": {"l1_ratio"},
    "forest": {"trees", "oversample", "screening_splits", "clusters", "least_auc"},
    "network": {"schedule", "epochs", "learning_rate", "batch_size", "dropout", "important_genes"},
}


class ClassifySettings(ValidationSettings):
    """`docs/classifiers.md` describes each one."""

    method: Method = "auto"
    repeats: int = Field(5, ge=1, le=100)
    encodings: tuple[str, ...] = ()
    options: EncodingOptions = EncodingOptions()
    features: tuple[str, ...] = ()
    max_genes: int = Field(200, ge=1, le=2000)
    specificity: float | None = Field(None, gt=0, lt=1)

    increasing: tuple[str, ...] = ()
    decreasing: tuple[str, ...] = ()

    l1_ratio: float = Field(0.0, ge=0, le=1)

    trees: int = Field(500, ge=1, le=10_000)
    oversample: bool = True
    screening_splits: int = Field(10, ge=1, le=100)
    clusters: int = Field(11, ge=1, le=1000)
    least_auc: float = Field(0.575, ge=0, lt=1)

    schedule: Literal["tuned", "paper"] = "tuned"
    epochs: int | None = Field(None, ge=1, le=100_000)
    learning_rate: float | None = Field(None, gt=0, le=1)
    batch_size: int = Field(32, ge=1, le=1024)
    dropout: float = Field(0.5, ge=0, lt=1)
    important_genes: int = Field(23, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_method(cls, values: Any) -> Any:
        return _DEFAULTS.get(str(values.get("method")), {}) | values if isinstance(values, dict) else values

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        for method, keys in _ONLY_FOR.items():
            changed = [key for key in sorted(keys) if getattr(self, key) != type(self).model_fields[key].default]
            if changed and method != self.method:
                raise ValueError(f"only the method {method!r} reads {listing(changed)}")
        if both := set(self.increasing) & set(self.decreasing):
            raise ValueError(f"{listing(sorted(both))} cannot be both increasing and decreasing")
        return self
