import json
import shutil

import numpy as np
import pytest

import dragoman
from dragoman import Decision, Forest
from dragoman.consensus.rules import RULES
from dragoman.core.weights import Weights
from dragoman.translator.decisions import tuned_decision


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_translates_and_explains_alike_at_any_thread_count(translator, sample, rule):
    sources = ["", "zzz", *(source for source, _ in sample["test"])]
    chooser = translator.with_decision(rule, scale=0.3)
    texts = chooser.translate(sources, threads=1)
    assert texts[:2] == ["", "zzz"]
    assert (texts == translator.translate(sources)) == (rule == "viterbi")
    assert chooser.translate(sources * 6, threads=3) == texts * 6
    explained = [found for (found,) in chooser.stream_nbest(sources, 1)]
    assert [found.text for found in explained] == texts
    for found in explained:
        assert len(found.confidences) == len(found.target_tokens)
        assert all(0 <= value <= 1 for value in found.confidences)


def test_the_rule_comes_from_the_option_or_the_manifest(cli, translator, sample, tmp_path):
    sources = [source for source, _ in sample["test"]]
    chooser = translator.with_decision("variational", scale=0.3, weights={"mbr": {"words": 9}})
    chooser.save(tmp_path / "model")
    assert dragoman.load(tmp_path / "model").decision == chooser.decision
    text = "\n".join(sources)
    output = cli("translate", tmp_path / "model", "--decision", "mbr", stdin=text).stdout
    assert output.splitlines() == chooser.with_decision("mbr").translate(sources)
    refused = cli("translate", tmp_path / "model", "--decision", "best", status=1)
    assert "choose from viterbi, mbr" in refused.stderr


@pytest.mark.parametrize("damage", [{"scale": "1"}, {"weights": ["mbr"]}, {"rule": []}, None])
def test_a_damaged_decision_is_refused(model_folder, tmp_path, damage):
    path = shutil.copytree(model_folder, tmp_path / "model") / "manifest.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "decision": damage}))
    with pytest.raises(dragoman.DragomanError, match="damaged"):
        dragoman.load(path.parent)


def test_tuning_corrects_a_model_that_prefers_long_translations(sample):
    references = [target.split() * 2 for _, target in sample["train"][:600]]
    random, weights = np.random.default_rng(0), Weights({"score": 1})
    forests = [
        Forest.from_candidates([[*words, "x"], words], [[0], [-random.uniform(1, 1.5)]])
        for words in references
    ]
    start = Decision("lattice-mbr")
    tuned = tuned_decision(start, forests, weights, [[each] for each in references], "bleu", 2)
    for rule in RULES.keys() - {"viterbi"}:
        before, after = (
            sum(map(list.__eq__, decision.words(forests, weights), references))
            for decision in (Decision(rule), Decision(rule, tuned.scale, tuned.weights))
        )
        assert before < 100 < 500 < after
    assert tuned_decision(start, forests[:9], weights, [], "bleu", 2) == start
