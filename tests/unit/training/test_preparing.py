from functools import partial

import numpy as np
import pytest

from synthmt.config.settings import Subwords
from synthmt.storage.files import write_lines
from synthmt.storage.store import Store
from synthmt.text.subwords import train_subwords
from synthmt.text.vocabulary import Vocabulary
from synthmt.training.data import TrainingData
from synthmt.training.preparing import Corpus, encode_corpus, prepare_training_data

LINES = ["O gato, disse ela, dorme.", "我们 今天去北京。", "a <BT> b, ọ̀rẹ́ 😀", "x"]


@pytest.mark.parametrize(("code", "segmenter"), [("pt", "none"), ("pt", "moses"), ("zh", "jieba")])
@pytest.mark.parametrize("tag", [None, "<BT>"])
def test_prepare_training_data_stores_the_ids_that_encode_returns(tmp_path, code, segmenter, tag):
    write_lines(tmp_path / "text", LINES)
    subwords = train_subwords(LINES[:2], Subwords(merges=10), code)
    vocabulary = Vocabulary(code, segmenter, False, subwords)
    corpus = Corpus(tmp_path / "text", tmp_path / "text", tag, 1)
    store = Store(tmp_path / "store")
    encode = partial(encode_corpus, store=store, worker_count=1)
    prepare_training_data(tmp_path, [corpus], (vocabulary, vocabulary), 999, encode)
    source = TrainingData.open(tmp_path).source
    stored = [ids.tolist() for ids in np.split(source.ids, source.lengths.cumsum()[:-1])]
    tag_ids = [vocabulary.ids[tag]] if tag else []
    assert stored == [tag_ids + ids for ids in vocabulary.encode(LINES)]
