from dataclasses import replace

import numpy as np

from ctm_plugin.text.config import TokenizerConfig
from ctm_plugin.text.texts import Texts
from ctm_plugin.text.tokenizer import Tokenizer


def test_saved_entry_names_are_stable():
    tokens = Tokenizer(TokenizerConfig())(["Two comets"])
    expected = ["spellings", "forms", "types", "spaces", "starts"]
    assert list(tokens.to_entries()) == expected
    assert list(replace(tokens, roles=np.zeros(2, np.int8)).to_entries()) == [*expected, "roles"]
    assert list(Texts.from_strings(["Two comets"]).to_entries()) == ["utf", "starts"]


def test_config_keys_are_stable():
    config = TokenizerConfig("de", lemmas=True, text_columns=["body"], id_column="key")
    expected = {
        "lang": "de",
        "lemmas": True,
        "own_tokens": False,
        "text_columns": ["body"],
        "id_column": "key",
    }
    assert list(config.to_json().items()) == list(expected.items())
    assert TokenizerConfig.from_json(expected).to_json() == expected
