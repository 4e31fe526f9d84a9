"""Text: train on some of each domain's intents in CLINC150, and import the model as a run.

CLINC150 (Larson et al. 2019, CC BY 3.0) has requests to a voice assistant. Its 10 domains are the
supertypes, and each domain's 15 intents are its subtypes. Other options, such as --replace and
--runs-dir, go to `subtype-shift import`.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
from platformdirs import user_cache_path
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from train_and_import import data_file, parser_for, train_and_import

SOURCE = (
    "https://raw.githubusercontent.com/clinc/oos-eval/828f8093932c8fe6ca7936c3d2e52903b1c523de/data"
)
CHECKSUMS = {
    "data_full.json": "36923c3705a59e08fe9c3883d8bc2dd966ef93e22cb78ac41171782a698d56e0",
    "domains.json": "b947b579d3b8e74b06f93b01083d8efaff2888b43a3e362533bd88a6e1211b3a",
}
MODELS = ["TF-IDF", "MiniLM"]
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SEEN = 9  # of a domain's 15 intents: the same share as CIFAR-100's 3 subtypes of 5


def read_sentences(folder: Path | None) -> pd.DataFrame:
    """List each sentence's `text`, `subtype`, `label` and `pool` (train, val or test)."""
    pools, domains = (
        json.loads(data_file(folder, SOURCE, name, sha256).read_bytes())
        for name, sha256 in CHECKSUMS.items()
    )
    domain_of = {intent: domain for domain, intents in domains.items() for intent in intents}
    rows = pd.DataFrame(
        (text, intent, domain_of[intent], pool)
        for pool in ("test", "val", "train")
        for text, intent in pools[pool]
    ).set_axis(["text", "subtype", "label", "pool"], axis=1)
    # A few sentences are in two pools. Keeping the first takes them out of training.
    return rows.drop_duplicates("text", ignore_index=True)


def intent_places(sentences: pd.DataFrame, seed: int) -> pd.Series:
    """Shuffle each domain's intents, and give each sentence its intent's place, from 0."""
    intents = sentences[["label", "subtype"]].drop_duplicates().sort_values("subtype")
    shuffled = intents.sample(frac=1, random_state=seed).set_index("subtype")
    return sentences["subtype"].map(shuffled.groupby("label").cumcount())


def split_rows(sentences: pd.DataFrame, seen: pd.Series, unseen: pd.Series) -> pd.DataFrame:
    """Add `split`, given two masks. Of an unseen intent, only the test sentences are kept."""
    names = {"train": "train", "val": "seen_val", "test": "test_seen"}
    split = sentences["pool"].map(names).where(seen)
    split = split.mask(unseen & (sentences["pool"] == "test"), "test_unseen")
    return sentences.assign(split=split).dropna(subset="split")


def embed(texts: list[str]) -> np.ndarray:
    """Average the frozen encoder's token vectors, and scale each sentence's to length 1."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, encoder = AutoTokenizer.from_pretrained(ENCODER), AutoModel.from_pretrained(ENCODER)
    vectors = np.empty((len(texts), encoder.config.hidden_size), np.float32)
    by_length = np.argsort([len(tokens) for tokens in tokenizer(texts)["input_ids"]])
    for batch in np.array_split(by_length, 1 + len(texts) // 64):  # so that little is padding
        tokens = tokenizer([texts[row] for row in batch], padding=True, return_tensors="pt")
        with torch.inference_mode():
            states = encoder(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
        vectors[batch] = torch.nn.functional.normalize(states.sum(dim=1)).numpy()
    return vectors


def model_and_inputs(name: str, sentences: pd.DataFrame) -> tuple[BaseEstimator, np.ndarray]:
    """Both models are a logistic regression on vectors of length 1. Nothing is tuned."""
    head, texts = LogisticRegression(C=100, max_iter=1000), sentences["text"].tolist()
    if name == "TF-IDF":  # in the pipeline, so its vocabulary comes from the training rows alone
        return make_pipeline(TfidfVectorizer(), head), np.array(texts, object)
    digest = hashlib.sha256(json.dumps([ENCODER, texts]).encode()).hexdigest()[:16]
    cached = user_cache_path("subtype-shift", ensure_exists=True) / f"sentences-{digest}.npy"
    if not cached.exists():
        np.save(partial := cached.with_suffix(".part.npy"), embed(texts))
        partial.replace(cached)
    return head, np.load(cached)


def main(argv: list[str] | None = None) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--split-seed", type=int, default=0, help="draws the seen intents")
    arguments, options = parser.parse_known_args(argv)
    options += ["--benchmark", "CLINC150", "--split-seed", str(arguments.split_seed)]

    sentences = read_sentences(arguments.data)
    seen = intent_places(sentences, arguments.split_seed) < SEEN
    rows = split_rows(sentences, seen, ~seen)
    for name in arguments.models:
        estimator, inputs = model_and_inputs(name, sentences)
        train_and_import(estimator, inputs[rows.index], rows, [*options, "--model", name])


if __name__ == "__main__":
    main()
