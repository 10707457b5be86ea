"""A fitted pipeline in a skops file, which, unlike a pickle, can hold only the types that its reader lists."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED

import numpy as np
import pandas as pd
import sklearn
import skops.io
from sklearn.pipeline import Pipeline

from treadle_contracts.cards.modelling import Problem
from treadle_tools.modelling.learning.examples import Array, Examples
from treadle_tools.modelling.learning.pipelines import outputs
from treadle_tools.modelling.learning.source import MISSING, input_names, inputs_of
from treadle_tools.modelling.outcomes import ModelDetails
from treadle_tools.workers.bounds import Mistake

_TRUSTED = [
    "numpy.dtype",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.tree._tree.Tree",
]


@dataclass(frozen=True)
class Model:
    pipeline: Pipeline
    means: Array
    """Of the encoded training rows. A linear model's SHAP values are measured from them."""


def save(pipeline: Pipeline, train: Examples, file: Path) -> None:
    means = pipeline["encode"].transform(train.inputs).mean(axis=0)
    content = {"pipeline": pipeline, "means": means, "proof": _proof(pipeline, train.problem)}
    skops.io.dump(content, file, compression=ZIP_DEFLATED)


def load(file: Path, details: ModelDetails) -> Model:
    try:
        content = skops.io.load(file, trusted=_TRUSTED)
        np.testing.assert_allclose(_proof(content["pipeline"], details.results.problem), content["proof"], atol=1e-9)
    except Exception as error:  # Another version's objects can fail in any way.
        raise Mistake(
            f"The model {details.results.name} was saved by scikit-learn {details.scikit_learn}, and version "
            f"{sklearn.__version__} cannot use it ({type(error).__name__}). Train it again."
        ) from error
    return Model(content["pipeline"], content["means"])


def _proof(pipeline: Pipeline, problem: Problem) -> Array:
    """Its output for a row with no values, which a loaded model must give again."""
    blank = {
        name: [MISSING if is_category else np.nan]
        for feature, names in zip(problem.features, input_names(problem.features), strict=True)
        for name, is_category in zip(names, inputs_of(feature).values(), strict=True)
    }
    return outputs(pipeline, pd.DataFrame(blank), problem)
