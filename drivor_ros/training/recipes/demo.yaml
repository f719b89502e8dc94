# A small model like the bundled `demo`, which learns to drive in the simulator on two cores.
notice: >-
  This model knows only the simulator. On real cameras its plans mean nothing.
model:
  image_size: [196, 112]
  vit_width: 128
  vit_depth: 4
  vit_heads: 4
  registers: 8
  decoder_width: 96
  decoder_depth: 3
  hidden_width: 192
backbone: full

data:
  simulator:
    first_seed: 10000
    episodes: 600
    relabel:
      - {step: 1000, episodes: 140, driver: careless}
      - {step: 4200, episodes: 60}
      - {step: 5800, episodes: 72}
      - {step: 7000, episodes: 72}
validation:
  simulator: {first_seed: 1000, episodes: 12}

steps: 8400
batch: 48
device_batch: 24
precision: bf16
optimiser: soap
rate: 3.0e-3
weight_decay: 0.05
warm_up: 0.012
cool_down: 0.6
grid_mask: 0.0
dropout: false
aids:
  units: true
  several_drivers: 0.6
  graded_labels: true
  camera_dropout: 0.14
  hints: 1.0
  patch_shares: [0.0, 0.0, 0.0, 0.6, 1.0, 0.7, 0.35, 0.2]  # the fifth row holds all beyond 16 m
  scored: 16
  decoys: 8
save_every: 100
validate_every: 2100
