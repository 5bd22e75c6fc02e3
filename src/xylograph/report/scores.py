"""Classification scores, as fractions from 0 to 1."""

from collections.abc import Sequence
from typing import Any

from sklearn.metrics import precision_recall_fscore_support


def matrix_classes(per_class: dict[str, Any]) -> list[str]:
    """The commonest, as many as a page has room for."""
    return sorted(sorted(per_class, key=lambda label: -per_class[label]["support"])[:40])


def classification_scores(gold: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
    """Means are over the classes that are in the gold labels or were predicted, as in scikit-learn."""
    classes = sorted({*gold, *predicted})
    precision, recall, f1, support = precision_recall_fscore_support(
        gold, predicted, labels=classes, zero_division=0
    )
    scores: dict[str, Any] = {
        "items": len(gold),
        "accuracy": sum(right == guess for right, guess in zip(gold, predicted, strict=True)) / len(gold),
    }
    for name, values in {"f1": f1, "precision": precision, "recall": recall}.items():
        scores[f"macro_{name}"] = float(values.mean())
        scores[f"weighted_{name}"] = float((values * support).sum() / len(gold))
    scores["per_class"] = {
        label: {"precision": float(p), "recall": float(r), "f1": float(f), "support": int(count)}
        for label, p, r, f, count in zip(classes, precision, recall, f1, support, strict=True)
    }
    return scores
