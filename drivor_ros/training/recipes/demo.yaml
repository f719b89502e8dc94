# The bundled `demo` checkpoint: a small model that learns to drive in the simulator on two cores.
notice: >-
  This model knows only the simulator. On real cameras its plans mean nothing.
model:
  image_size: [196, 112]
  vit_width: 128
  vit_depth: 4
  vit_heads: 4
  registers: 8
  decoder_width: 64
  decoder_depth: 3
  hidden_width: 128
backbone: full

data:
  simulator:
    first_seed: 10000
    episodes: 560
    relabel:
      - {step: 2500, episodes: 300, driver: careless}
      - {step: 5400, episodes: 100}
      - {step: 7200, episodes: 100}
validation:
  simulator: {first_seed: 1000, episodes: 16}

steps: 9500
batch: 48
device_batch: 12
precision: bf16
optimiser: soap
rate: 3.0e-3
weight_decay: 0.05
warm_up: 0.0111
cool_down: 0.6
grid_mask: 0.0
dropout: false
aids:
  units: true
  winner: 0.0  # it drags the outer candidates to extremes that a small scorer misjudges
  # Far apart at first, which shows the scorer how plans fail.
  first_ladder: {weight: 2.0, at_speed: [0.04, 0.88], at_rest: [0.3, 0.88], by_driver: false}
  first_steps: 4700
  # In any doubt `safe` takes the slowest candidate, and `balanced` often the fastest, so in the
  # end each must be a sound driver: quick to brake at speed, and willing to move off.
  ladder: {weight: 2.0, at_speed: [0.2, 0.45], at_rest: [0.6, 0.8], by_driver: true}
  hints: 1.0
  patch_shares: [0.0, 0.0, 0.0, 0.6, 1.0, 0.7, 0.35, 0.2]  # the fifth row holds all beyond 16 m
  scored: 14
  decoys: 8
save_every: 100
validate_every: 1000
