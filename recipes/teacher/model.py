"""A pretrained encoder under a tagger, a sentence splitter and a biaffine parser.

Arcs are scored as in Dozat and Manning (2017), with a bias for each distance.
"""

import torch
from inputs import SHAPES, Batch
from torch import Tensor, nn
from transformers import AutoModel

ARC_SIZE = LABEL_SIZE = 256
MAX_DISTANCE = 20
TAG_COLUMNS = ("upos", "xpos", "feats", "lemma")
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def dense(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.LeakyReLU(0.1))


class WordEncoder(nn.Module):
    """What both teachers share: a vector for each word."""

    def __init__(self, encoder: str, classes: dict[str, list[str]], treebanks: int) -> None:
        super().__init__()
        self.classes = classes
        # On a CPU, drawing the encoder's dropout masks costs more than the epochs they are worth.
        self.encoder = AutoModel.from_pretrained(
            encoder,
            attn_implementation="eager",
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
        )
        # Words that the treebank lacks stay comparable with the words it has.
        self.encoder.get_input_embeddings().requires_grad_(False)
        size = self.encoder.config.hidden_size
        input_size = self.encoder.get_input_embeddings().embedding_dim
        self.shape = nn.Embedding.from_pretrained(torch.zeros(SHAPES, input_size), freeze=False)
        self.treebank = nn.Parameter(torch.zeros(treebanks, input_size))
        self.word = nn.Sequential(nn.LayerNorm(size), nn.Dropout(0.15))
        self.tagger = dense(size, size)

    def encode(self, batch: Batch, treebank: int = 0) -> Tensor:
        """[word, size]. The output follows the conventions of the given training treebank."""
        embedded = self.encoder.get_input_embeddings()(batch.pieces)
        embedded = embedded + self.shape(batch.shapes) + self.treebank[treebank]
        output = self.encoder(inputs_embeds=embedded, attention_mask=batch.attended)
        states = output.last_hidden_state.flatten(0, 1)
        return self.word(states[batch.first] + states[batch.last])


class Teacher(WordEncoder):
    def __init__(self, encoder: str, classes: dict[str, list[str]], treebanks: int) -> None:
        super().__init__(encoder, classes, treebanks)
        size = self.encoder.config.hidden_size
        self.tags = nn.ModuleDict({c: nn.Linear(size, len(classes[c])) for c in TAG_COLUMNS})
        self.boundary = nn.Linear(size, 1)
        self.root = nn.Parameter(torch.randn(size))
        self.arc_dependent = nn.Sequential(dense(size, ARC_SIZE), nn.Linear(ARC_SIZE, ARC_SIZE))
        self.arc_head = dense(size, ARC_SIZE)
        self.distance = nn.Linear(size, 2 * MAX_DISTANCE + 1)
        self.label_dependent = dense(size, LABEL_SIZE)
        self.label_head = dense(size, LABEL_SIZE)
        self.label = nn.Sequential(
            dense(3 * LABEL_SIZE, LABEL_SIZE), nn.Linear(LABEL_SIZE, len(classes["deprel"]))
        )

    def score_words(self, words: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        """[word, class] for each tag column, and [word] for starting a sentence."""
        hidden = self.tagger(words)
        tags = {column: layer(hidden).float() for column, layer in self.tags.items()}
        return tags, self.boundary(hidden)[:, 0].float()

    def score_arcs(self, words: Tensor, sentences: Tensor, real: Tensor) -> Tensor:
        """[sentence, word, 1 + head], root first. `sentences` holds padded indices of `words`."""
        heads = self.arc_head(torch.cat([self.root[None], words]))
        heads = heads[nn.functional.pad(sentences + 1, (1, 0))]
        scores = (self.arc_dependent(words)[sentences] @ heads.mT).float() * ARC_SIZE**-0.25
        position = torch.arange(sentences.shape[1], device=words.device)
        offset = position - position[:, None]
        bucket = offset.clamp(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE
        bias = self.distance(words)[sentences].gather(2, bucket.expand(len(sentences), -1, -1))
        bias = bias.masked_fill(~real[:, None] | (offset == 0), -torch.inf)
        return scores + nn.functional.pad(bias, (1, 0))

    def score_labels(self, words: Tensor, heads: Tensor) -> Tensor:
        """[word, label] for the arcs from `heads`: 0 for the root, else 1 + an index of `words`."""
        dependent = self.label_dependent(words)
        head = self.label_head(torch.cat([self.root[None], words]))[heads]
        return self.label(torch.cat([dependent, head, dependent * head], 1)).float()
