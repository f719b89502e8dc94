import torch

from drivor_ros.benchmark.operations import count_work


def test_the_count_can_be_worked_out_on_paper_and_folding_lowers_it(tiny_config):
    plain, folded = (count_work(tiny_config, torch.float16, folded) for folded in (False, True))
    patches, registers, width = 8 * 4, 4, 48
    tokens = patches + registers + 5

    def block(rows):
        return tokens * 3 * width**2 + rows * (2 * tokens * width + 9 * width**2)

    camera = patches * 588 * width + block(tokens) + block(registers) + registers * width * 32
    assert plain.encoder.flop == folded.encoder.flop == 2 * 4 * camera
    assert folded.encoder.other_bytes < 0.8 * plain.encoder.other_bytes
    assert folded.decoders.operations == plain.decoders.operations - 5 * 3
