"""The data of each type of card. A module here defines a few, and `CARDS` lists them all."""

from treadle_contracts.cards.base import CardData
from treadle_contracts.cards.code import CodeRun
from treadle_contracts.cards.files import FileDownload
from treadle_contracts.cards.judgements import ClassificationResult, ExtractionResult, PeerReview
from treadle_contracts.cards.modelling import ModelRecommendation, ShapExplanation, TrainingResults

CARDS: tuple[type[CardData], ...] = (
    ClassificationResult,
    ExtractionResult,
    ModelRecommendation,
    PeerReview,
    ShapExplanation,
    TrainingResults,
    CodeRun,
    FileDownload,
)
