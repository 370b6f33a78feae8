"""Serves agentrecall over stdio, with static embeddings of the size of its own model.

The token vectors are random, so this measures its time and says nothing of its quality.
"""

import sys
from pathlib import Path

import numpy as np
from agentrecall import Memory
from agentrecall.embeddings import Model2VecEmbedder
from agentrecall.mcp_server import serve
from model2vec import StaticModel
from tokenizers import Tokenizer

DIMENSION = 256


def main(folder: Path, tokenizer_file: str) -> None:
    tokenizer = Tokenizer.from_file(tokenizer_file)
    shape = (tokenizer.get_vocab_size(), DIMENSION)
    vectors = np.random.default_rng(1).standard_normal(shape, dtype=np.float32)
    StaticModel(vectors, tokenizer, normalize=True).save_pretrained(folder / "model")
    embedder = Model2VecEmbedder(str(folder / "model"))
    serve(Memory(str(folder / "memory.db"), embeddings=True, embedder=embedder))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
