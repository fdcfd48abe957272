"""The graph-based parsers."""

from typing import TYPE_CHECKING

import numpy as np

from fastparse.batch import Batch
from fastparse.dependency.graph.decoding import decode
from fastparse.dependency.graph.model import GraphModel, GraphSettings, verify_model
from fastparse.kernels.arrays import Ints, Records
from fastparse.kernels.learning.states import Words
from fastparse.learning.experts import NO_EXPERTS
from fastparse.parser import Parser

if TYPE_CHECKING:
    from fastparse.training import TaggedCorpus


class MSTParser(Parser[GraphModel]):
    """McDonald's parser: the tree whose arcs, and at order 2 pairs of arcs, score highest."""

    kind = "mst"
    Settings = GraphSettings
    Model = GraphModel

    @staticmethod
    def _train(
        data: "TaggedCorpus", random: np.random.Generator, settings: GraphSettings
    ) -> GraphModel:
        from fastparse.dependency.graph.training import finish_model, plan_course
        from fastparse.dependency.graph.unlabelled import train_experts

        course = plan_course(data, settings, random)
        experts = (
            train_experts(course, settings, data.unlabelled()) if data.unlabelled else NO_EXPERTS
        )
        return finish_model(course, settings, experts)

    def offers(self) -> set[str]:
        return {"k_best", "keep_heads", *["confidence"] * bool(len(self.model.calibrator.shares))}

    def _analyse(self, batch: Batch, records: Records, tags: Ints, rivals: Ints) -> None:
        decode(self.model, self.request, batch, Words(records, tags, rivals, batch.sentences))

    def _verify(self) -> None:
        verify_model(self.model, len(self.tagger.upos.spans))


class SSCMParser(MSTParser):
    """Suzuki's hybrid, whose features include naive-Bayes models of unlabelled text."""

    kind = "sscm"
    semi_supervised = True
