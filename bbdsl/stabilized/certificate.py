"""The public certificate of a stabilized estimator."""

from __future__ import annotations

from bbdsl.certificates.by_construction import ConstructionCertificate
from bbdsl.views.document import Document
from bbdsl.views.documents import construction
from bbdsl.views.shown import Shown


class StabilizedCertificate(Shown, ConstructionCertificate):
    """What a theorem says of a fitted `StabilizedClassifier` or `StabilizedRegressor`."""

    __slots__ = ()

    @property
    def verdict(self) -> str:
        return construction.verdict(self)

    def document(self) -> Document:
        return construction.document(self)
