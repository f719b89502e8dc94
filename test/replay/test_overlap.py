import pytest

from drivor_ros.replay.overlap import one_behind, read_ahead, write_behind


@pytest.mark.parametrize("count", [0, 1, 30])
def test_every_item_passes_in_order(count):
    written = []
    with read_ahead(one_behind(iter(range(count)))) as items, write_behind() as hand_over:
        for item in items:
            hand_over(lambda item=item: written.append(item))
    assert written == list(range(count))


def test_an_interrupt_does_not_hide_a_write_that_failed(tmp_path):
    def interrupted():
        with write_behind() as hand_over:
            hand_over((tmp_path / "missing" / "file").touch)
            raise KeyboardInterrupt

    with pytest.raises(FileNotFoundError):
        interrupted()
