"""A log-linear model over any set of candidate analyses GEN(x), and grammars that generate them."""

from fastparse.loglinear.brackets import Brackets
from fastparse.loglinear.ccg import CCG
from fastparse.loglinear.ccgbank import derivations_of, from_auto, to_auto
from fastparse.loglinear.cfg import CFG
from fastparse.loglinear.distribution import Distribution
from fastparse.loglinear.forest import Candidates, Derivation, Forest
from fastparse.loglinear.model import LogLinearModel
from fastparse.loglinear.packed import TooLarge
from fastparse.loglinear.supertagger import Supertagger
from fastparse.loglinear.unification import FeatureGrammar, Step

__all__ = [
    "CCG",
    "CFG",
    "Brackets",
    "Candidates",
    "Derivation",
    "Distribution",
    "FeatureGrammar",
    "Forest",
    "LogLinearModel",
    "Step",
    "Supertagger",
    "TooLarge",
    "derivations_of",
    "from_auto",
    "to_auto",
]
