import numpy as np

from ctm_plugin.utils import buffers


def test_abandoned_buffer_closes_its_file(monkeypatch):
    monkeypatch.setattr(buffers, "MAX_IN_MEMORY_BYTES", 8)
    buffer = buffers.DiskBackedBuffer(np.int32)
    buffer.append_values(np.arange(100))
    file = buffer._file
    del buffer
    assert file.closed


def test_buffer_keeps_its_values_when_it_moves_to_disk(monkeypatch):
    monkeypatch.setattr(buffers, "MAX_IN_MEMORY_BYTES", 8)
    buffer = buffers.DiskBackedBuffer(np.int32)
    for values in ([1, 2], [3], [4, 5]):
        buffer.append_values(np.array(values))
    assert buffer.to_array().tolist() == [1, 2, 3, 4, 5]
