import signal

import numpy as np
import pytest

import ctm_plugin as ctm
from tests.storage.forking import requires_fork, run_in_fork, schedule_kill

pytestmark = requires_fork


def test_fit_and_save_work_after_a_fork(lda, corpus, tmp_path):
    assert run_in_fork(lambda: ctm.LDA(4, workers=2).fit(corpus).save(tmp_path)) == 0
    np.testing.assert_array_equal(ctm.load(tmp_path).doc_topics, lda.doc_topics)


@pytest.mark.parametrize("fsync_count", [0, 3, 6])
def test_kill_during_a_save_preserves_the_old_model(lda, corpus, tmp_path, fsync_count):
    ctm.LDA(2, iterations=2).fit(corpus).save(tmp_path)

    def save_until_killed():
        schedule_kill(fsync_count)
        lda.save(tmp_path)

    assert run_in_fork(save_until_killed) == -signal.SIGKILL
    assert ctm.load(tmp_path).doc_topics.shape == (160, 2)
    ctm.LDA(3, iterations=2).fit(corpus).save(tmp_path)
    assert len(list(tmp_path.glob("doc_topics*"))) == 1
